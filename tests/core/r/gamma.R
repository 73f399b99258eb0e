# R's results for a Gamma response on table.csv, to gamma.json. Run it in this folder.
library(mgcv)
table <- read.csv("table.csv")
table$cost <- exp(table$y / 2)
unit <- (table$z - min(table$z)) / diff(range(table$z))
table$g <- scale(cbind(unit, exp(-outer(unit, 0:3 / 3, "-")^2 / (2 * 0.25^2))), scale = FALSE)
family <- Gamma("log")
tight <- glm.control(1e-14, 100)

# `unconditional` adds the uncertainty of the smoothing parameter, as our bands do.
describe <- function(model) {
  found <- predict(model, table[1:6, ], se.fit = TRUE, unconditional = TRUE)
  list(
    estimates = unname(coef(model)[1:3]), errors = unname(sqrt(diag(vcov(model)))[1:3]),
    eta = c(found$fit), eta_errors = c(found$se.fit),
    deviance = deviance(model), null_deviance = model$null.deviance, aic = AIC(model)
  )
}

figures <- list(
  plain = describe(glm(cost ~ a + b + g, family, table, control = tight)),
  weighted = describe(
    glm(cost ~ a + b + offset(log(exposure)), family, table, weights = w, control = tight)
  ),
  mgcv = describe(gam(cost ~ a + b + s(z), family, table, method = "REML"))
)
jsonlite::write_json(figures, "gamma.json", digits = NA, auto_unbox = TRUE)
