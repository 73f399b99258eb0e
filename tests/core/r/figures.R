# Writes table.csv, and R's results on it to figures.json. Run it in this folder: Rscript figures.R
suppressMessages({
  library(sandwich)
  library(lmtest)
  library(car)
  library(MASS)
  library(nnet)
})

set.seed(1)
n <- 240
z <- runif(n)
a <- z + rnorm(n)
b <- 0.5 * a + runif(n)
kind <- sample(c("p", "q", "r"), n, replace = TRUE)
signal <- 0.8 * a - 0.5 * b + 0.6 * (kind == "q") + sin(5 * z)
table <- data.frame(
  a, b, z, kind,
  firm = sample(30, n, replace = TRUE),
  w = runif(n, 0.5, 3),
  exposure = runif(n, 1, 4),
  y = signal + as.numeric(arima.sim(list(ar = 0.4), n)) * (0.5 + z),
  event = rbinom(n, 1, plogis(signal)),
  grade = cut(signal + rlogis(n), c(-Inf, -1, 0.3, 1.5, Inf), c("poor", "fair", "good", "top"))
)
table$count <- rpois(n, table$exposure * exp(signal / 2))
write.csv(table, "table.csv", row.names = FALSE, quote = FALSE)
table <- read.csv("table.csv")
table$grade <- factor(table$grade, c("poor", "fair", "good", "top"))

# The columns of s(z, k=4, sigma=0.25), centred so that the intercept is comparable.
unit <- (table$z - min(table$z)) / diff(range(table$z))
table$g <- scale(cbind(unit, exp(-outer(unit, 0:3 / 3, "-")^2 / (2 * 0.25^2))), scale = FALSE)
weighted_table <- table
weighted_table$g <- scale(table$g, colSums(table$g * table$w) / sum(table$w), FALSE)
linear <- 1:5
smooth <- 6:10
shown <- 1:6

covariances <- function(model, lags = 3) {
  types <- c(hc0 = "HC0", hc1 = "HC1", hc2 = "HC2", hc3 = "HC3")
  c(
    list(classical = vcov(model)),
    lapply(types, function(type) vcovHC(model, type)),
    list(
      cluster = vcovCL(model, table$firm),
      hac = NeweyWest(model, lags, prewhite = FALSE, adjust = TRUE)
    )
  )
}

errors <- function(model) {
  rows <- model.matrix(model)[shown, ]
  lapply(covariances(model), function(v) {
    list(
      beta = sqrt(diag(v))[linear],
      fit = sqrt(rowSums(rows %*% v * rows)),
      g = sqrt(rowSums(rows[, smooth] %*% v[smooth, smooth] * rows[, smooth]))
    )
  })
}

pair <- function(test) c(test$statistic, test$p.value)

least_squares <- function(model) {
  rows <- model.frame(model)[shown, ]
  report <- summary(model)
  list(
    coefficients = coef(report)[linear, ],
    intervals = confint(model)[linear, ],
    r2 = report$r.squared,
    adj_r2 = report$adj.r.squared,
    f = report$fstatistic[[1]],
    errors = errors(model),
    confidence = predict(model, rows, interval = "confidence"),
    prediction = predict(model, rows, interval = "prediction", weights = weights(model)[shown] %||% 1),
    leverage = hatvalues(model),
    cooks_distance = cooks.distance(model)
  )
}

generalised <- function(model) {
  list(
    coefficients = coef(summary(model))[linear, ],
    deviance = deviance(model),
    null_deviance = model$null.deviance,
    aic = AIC(model) / n,
    fitted = fitted(model)[shown],
    pearson = sum(residuals(model, "pearson")^2) / df.residual(model),
    errors = errors(model),
    cooks_distance = cooks.distance(model)
  )
}

plain <- lm(y ~ a + b + kind + g, table)
exact <- glm.control(1e-15, 100)
settle <- function(model) update(model, start = coef(model))
ordinal <- polr(grade ~ a + b + kind, table, Hess = TRUE, control = list(reltol = 1e-15))
classes <- multinom(grade ~ a + b, table, Hess = TRUE, reltol = 1e-15, maxit = 1000, trace = FALSE)
interaction <- lm(y ~ a * kind + log(exposure) + I(b^2), table)

figures <- list(
  plain = least_squares(plain),
  weighted = least_squares(lm(y ~ a + b + kind + g, weighted_table, weights = w)),
  tests = list(
    durbin_watson = dwtest(plain)$statistic,
    breusch_godfrey = pair(bgtest(plain)),
    breusch_pagan = pair(bptest(plain)),
    reset = pair(resettest(plain))
  ),
  vif = vif(lm(y ~ a + b + z, table)),
  condition_number = kappa(scale(table[c("a", "b", "z")]), exact = TRUE),
  interaction = as.list(coef(interaction)),
  binomial = generalised(settle(glm(event ~ a + b + kind + g, binomial, table, control = exact))),
  poisson = generalised(settle(
    glm(count ~ a + b + kind + g + offset(log(exposure)), poisson, table, control = exact)
  )),
  ordinal = list(
    coefficients = coef(summary(ordinal))[, 1:2],
    deviance = deviance(ordinal),
    probabilities = fitted(ordinal)[shown, ]
  ),
  multinomial = list(
    coefficients = cbind(as.vector(t(coef(classes))), sqrt(diag(vcov(classes)))),
    deviance = deviance(classes),
    probabilities = fitted(classes)[shown, ]
  ),
  lda = list(probabilities = predict(lda(grade ~ a + b + kind, table))$posterior[shown, ])
)
jsonlite::write_json(figures, "figures.json", auto_unbox = TRUE, digits = I(15))
