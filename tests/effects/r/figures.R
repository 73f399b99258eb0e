# Writes R's effects and tests to figures.json. Run it in this folder: Rscript figures.R
suppressMessages({
  library(marginaleffects)
  library(sandwich)
  library(car)
  library(MASS)
  library(nnet)
  library(fixest)
  library(ivreg)
  library(lme4)
})
options(marginaleffects_safe = FALSE)

d <- read.csv("../../core/r/table.csv")
d$grade <- factor(d$grade, c("poor", "fair", "good", "top"))
d$half <- ifelse(d$firm > 15, "late", "early")
d$treated <- as.numeric(d$exposure > 2.5)
d$share <- pmin(d$count, 6) / 6
d$trials <- 6
d$varied <- d$y + sin(d$firm) + 0.6 * d$a * cos(2 * d$firm)
exact <- glm.control(1e-14, 200)

# The columns of s(z, k=4, sigma=0.25).
low <- min(d$z)
width <- diff(range(d$z))
g <- function(z) {
  unit <- (z - low) / width
  unname(cbind(unit, exp(-outer(unit, 0:3 / 3, "-")^2 / (2 * 0.25^2))))
}

figures <- function(found) {
  found <- as.data.frame(found)
  found[intersect(c("group", "half", "contrast", "estimate", "std.error"), names(found))]
}

# Central differences throughout, since the default forward ones err in the fifth digit.
effects <- function(model, vcov = TRUE, numbers = c("a", "b"), ...) {
  common <- list(model, newdata = d, vcov = vcov, numderiv = list("fdcenter", eps = 1e-4), ...)
  slopes <- function(...) figures(do.call(avg_slopes, c(common, list(eps = 1e-4, ...))))
  contrasts <- function(...) figures(do.call(avg_comparisons, c(common, list(...))))
  c(
    sapply(numbers, function(name) slopes(variables = name), simplify = FALSE),
    list(
      by = slopes(variables = "a", by = "half"),
      weighted = slopes(variables = "a", wts = "w"),
      kind = contrasts(variables = "kind"),
      kind_by = contrasts(variables = "kind", by = "half"),
      values = contrasts(variables = list(a = c(-0.5, 1)))
    )
  )
}

rich <- lm(y ~ a * kind + I(a^2) + a:b + log(w) * treated + g(z), d)
logit <- glm(event ~ a * b + kind + g(z), binomial, d, control = exact)
counts <- glm(count ~ a * kind + b + offset(log(exposure)), poisson, d, control = exact)
ordered <- polr(grade ~ a * b + kind, d, Hess = TRUE, control = list(reltol = 1e-16, maxit = 5000))
classes <- multinom(grade ~ a * b + kind, d, reltol = 1e-16, maxit = 5000, trace = FALSE)
dummies <- glm(count ~ a * kind + b + factor(firm), poisson, d, control = exact)
mixed <- lmer(
  varied ~ a * kind + b + (1 | firm) + (0 + a | firm), d,
  control = lmerControl("bobyqa", optCtrl = list(rhoend = 1e-12))
)

wald <- function(model, hypothesis, vcov, test) {
  found <- linearHypothesis(model, hypothesis, vcov. = vcov, test = test)
  list(statistic = found[2, test], p_value = found[2, ncol(found)])
}
plain <- lm(y ~ a * kind + b, d)

jsonlite::write_json(list(
  effects = list(
    rich = effects(rich, numbers = c("a", "b", "w", "z", "treated")),
    robust = effects(rich, vcovHC(rich, "HC3")),
    logit = effects(logit, numbers = c("a", "z")),
    poisson = effects(counts, vcovCL(counts, ~firm), c("a", "exposure")),
    negbin = effects(glm.nb(count ~ a * kind + b, d, control = glm.control(1e-12, 200))),
    gamma = effects(glm(w ~ a * kind + b, Gamma("log"), d, control = exact)),
    shares = effects(glm(share ~ a * kind + b, binomial, d, weights = trials, control = exact)),
    ordinal = effects(ordered),
    multinomial = effects(classes),
    absorbed = effects(feols(y ~ a * kind + b | firm, d, vcov = ~firm)),
    absorbed_poisson = effects(dummies),
    instruments = effects(ivreg(y ~ a * kind + b | a * kind + z + w, data = d)),
    random = effects(mixed)
  ),
  covariance = list(
    classical = vcov(plain), cluster = vcovCL(plain, ~firm), ordinal = vcov(ordered),
    multinomial = vcov(classes)
  ),
  tests = list(
    one = wald(plain, "a - 2*b = 1", vcov(plain), "F"),
    joint = wald(plain, c("kindq = kindr", "a:kindq = 0"), vcovHC(plain, "HC3"), "F"),
    counts = wald(counts, c("a + a:kindq = 0.5", "b = 0"), vcov(counts), "Chisq")
  )
), "figures.json", digits = 12, auto_unbox = TRUE)
