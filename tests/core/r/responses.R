# R's results for counts, amounts, heavy tails, shares and quantiles. Run it in this folder.
# It draws responses for the rows of table.csv into responses.csv, and writes responses.json.
suppressMessages({library(MASS); library(mgcv); library(quantreg); library(sandwich)})
set.seed(17)
table <- read.csv("table.csv")
n <- nrow(table)
eta <- 0.5 * table$a - 0.3 * table$b + 0.4 * (table$kind == "q")
tries <- sample(1:30, n, replace = TRUE)
drawn <- data.frame(
  visits = rnbinom(n, size = 2, mu = exp(1 + eta) * table$exposure),
  cost = signif(rgamma(n, 3 * table$w, 3 * table$w / exp(eta)), 8),
  claim = signif(rTweedie(exp(eta), 1.4, 2), 8),
  wild = signif(eta + 0.5 * rt(n, 3), 8),
  tries = tries, hits = rbinom(n, tries, plogis(eta))
)
write.csv(drawn, "responses.csv", row.names = FALSE)
table <- cbind(table, drawn)
tight <- glm.control(1e-14, 200)

describe <- function(model, ...) list(
  estimates = unname(coef(model)), errors = unname(sqrt(diag(vcov(model)))),
  hc0 = unname(sqrt(diag(vcovHC(model, "HC0")))), deviance = deviance(model), ...
)
negbin <- function(model) describe(
  model, theta = model$theta, log_likelihood = model$twologlik / 2
)
known <- function(model, dispersion) modifyList(
  describe(model), list(errors = unname(coef(summary(model, dispersion = dispersion))[, 2]))
)

# With the power given, glm fits it. The power and φ themselves maximise mgcv's density.
tweedie <- function(power, weights = rep(1, n)) {
  table$precision <- weights
  model <- glm(claim ~ a + b + kind, fix.family.link(Tweedie(power)), table, precision, control = tight)
  density <- function(log_phi) sum(ldTweedie(
    table$claim, fitted(model), rho = log_phi - log(weights),
    theta = rep(log((power - 1.001) / (1.999 - power)), n), a = 1.001, b = 1.999
  )[, 1])
  best <- optimize(density, c(-3, 3), maximum = TRUE, tol = 1e-9)
  describe(model, power = power, dispersion = exp(best$maximum), log_likelihood = best$objective)
}
profiled <- function(...) tweedie(optimize(
  function(power) tweedie(power, ...)$log_likelihood, c(1.1, 1.9), maximum = TRUE, tol = 1e-7
)$maximum, ...)

# The t likelihood, restricted as in mgcv, by a general optimiser.
student <- function() {
  x <- model.matrix(~ a + b + kind, table)
  full <- function(p) sum(dt((table$wild - x %*% p[1:5]) / exp(p[6]), exp(p[7]), log = TRUE) - p[6])
  restricted <- function(p) full(p) + 5 * p[6] - 5 / 2 * log((exp(p[7]) + 1) / (exp(p[7]) + 3))
  control <- list(fnscale = -1, reltol = 1e-15, maxit = 1000, ndeps = rep(1e-5, 7))
  p <- optim(c(qr.solve(x, table$wild), 0, 1), restricted, method = "BFGS", control = control)$par
  scat <- gam(wild ~ a + b + kind, scat(min.df = 1), table, method = "REML")
  list(
    estimates = p[1:5], sigma = exp(p[6]), nu = exp(p[7]), log_likelihood = full(p),
    scat_estimates = unname(coef(scat)), scat_errors = unname(sqrt(diag(vcov(scat))))
  )
}

quantile <- function(tau, weights = rep(1, n)) {
  table$precision <- weights
  model <- rq(wild ~ a + b, tau, table, weights = precision)
  list(
    estimates = unname(coef(model)), errors = unname(coef(summary(model, se = "nid"))[, 2]),
    loss = sum(weights * resid(model) * (tau - (resid(model) < 0))),
    log_likelihood = c(logLik(model))
  )
}

gamma <- glm(cost ~ a + b + kind, Gamma("log"), table, w, control = tight)
shape <- gamma.shape(gamma, it.lim = 100, eps.max = 1e-12)$alpha
shares <- glm(cbind(hits, tries - hits) ~ a + b + kind, binomial, table, control = tight)
figures <- list(
  negbin = negbin(glm.nb(visits ~ a + b + kind + offset(log(exposure)), table, control = tight)),
  negbin_weighted = negbin(glm.nb(visits ~ a + b + kind, table, w, control = tight)),
  negbin_given = known(glm(visits ~ a + b + kind, negative.binomial(4), table, control = tight), 1),
  gamma = describe(gamma, shape = shape, log_likelihood = sum(
    dgamma(table$cost, shape * table$w, shape * table$w / fitted(gamma), log = TRUE)
  )),
  gamma_given = known(gamma, 1 / 5),
  tweedie = profiled(), tweedie_weighted = profiled(table$w), tweedie_given = tweedie(1.7),
  trials = describe(shares, log_likelihood = c(logLik(shares))),
  student = student(),
  quantiles = list(
    "0.1" = quantile(0.1), "0.5" = quantile(0.5), "0.9" = quantile(0.9),
    weighted = quantile(0.75, weights = table$w)
  ),
  log_likelihoods = lapply(list(
    gaussian = lm(y ~ a + b, table), weighted = lm(y ~ a + b, table, weights = w),
    poisson = glm(count ~ a + b, poisson, table), binomial = glm(event ~ a + b, binomial, table),
    ordinal = polr(factor(pmin(count, 2)) ~ a + b, table),
    multinomial = nnet::multinom(kind ~ a + b, table, trace = FALSE, reltol = 1e-14)
  ), function(model) c(logLik(model)))
)
jsonlite::write_json(figures, "responses.json", digits = NA, auto_unbox = TRUE)
