# Writes table.csv and figures.json. Run it from this folder with fixest, lme4, ivreg and mgcv.
suppressMessages({library(fixest); library(lme4); library(ivreg); library(mgcv); library(jsonlite)})
set.seed(18)
firms <- 50
d <- expand.grid(year = 2001:2009, firm = 1:firms)
d <- d[runif(nrow(d)) < 0.8, ]
d <- rbind(d, data.frame(year = c(2003, 2005, 2010), firm = c(51, 52, 52)))  # Singletons, in a chain.
n <- nrow(d)
own <- rnorm(52)[d$firm]
d <- transform(d, state = (firm - 1) %/% 4, shift = sample(letters[1:4], n, TRUE),
               lat = runif(52, 47, 52)[firm], lon = runif(52, 6, 13)[firm], w = runif(n, 0.5, 2),
               x = rnorm(n) + own / 2, a = rnorm(n), i1 = rnorm(n), i2 = rnorm(n), v = rnorm(n))
d <- transform(d, d = i1 + i2 / 2 + x / 3 + own + v, e = i2 - (shift == "b") + rnorm(n),
               slow = 0.15 * i1 + v)
signal <- with(d, x - a / 2 + own + rnorm(10)[year - 2000] + 0.6 * rnorm(52)[firm] * a)
d <- transform(d, y = signal + (1 + abs(a) / 2) * rnorm(n) + v / 2,
               count = rpois(n, exp(signal / 2)) * (firm != 7), event = rbinom(n, 1, plogis(signal)),
               cost = rgamma(n, 4, 4 / exp(signal / 3)))
d$v <- NULL
decimal <- c("lat", "lon", "w", "x", "a", "i1", "i2", "d", "e", "slow", "y", "cost")
d[decimal] <- round(d[decimal], 4)
write.csv(d, "table.csv", row.names = FALSE)

setFixest_notes(FALSE)
setFixest_estimation(fixef.tol = 1e-11)
errors <- function(m, ...) as.list(setNames(se(m, ...), sub("^fit_", "", names(coef(m)))))
absorbed <- function(m) list(
  n = nobs(m), estimates = as.list(setNames(coef(m), sub("^fit_", "", names(coef(m))))),
  predictions = predict(m, d[1:5, ]),
  errors = list(
    classical = errors(m, vcov = "iid"), hc1 = errors(m, vcov = "hetero"),
    firm = errors(m, cluster = ~firm), state = errors(m, cluster = ~state),
    shift = errors(m, cluster = ~shift), firm_year = errors(m, cluster = ~firm + year),
    # fixest's Earth has a radius of 6,376 km.
    conley = errors(m, vcov = conley(80 * 6376 / 6371.0088, distance = "spherical") ~ lat + lon)))
tight <- function(...) feglm(..., data = d, glm.tol = 1e-12, glm.iter = 200)
fixest <- lapply(list(
  none = feols(y ~ x + a, d), one = feols(y ~ x + a | firm, d),
  two = feols(y ~ x + a | firm + year, d, weights = ~w),
  three = feols(y ~ x + a | firm + year + shift, d),
  joined = feols(y ~ x + a | firm + state^year, d),
  poisson = tight(count ~ x + a + offset(log(w)) | firm + year, family = poisson()),
  binomial = tight(event ~ x + a | state + year, family = binomial()),
  instrumented = feols(y ~ x | firm + year | d ~ i1 + i2, d)), absorbed)
dummies <- lm(y ~ x + a + factor(firm), d[d$firm != 51, ])
leverage <- lapply(c(hc2 = "HC2", hc3 = "HC3"),
                   function(type) sqrt(diag(sandwich::vcovHC(dummies, type)))[2:3])
leverage$interval <- predict(dummies, d[1:5, ], interval = "prediction")[, 2:3]

control <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-12))
mixed <- function(m) {
  parts <- as.data.frame(VarCorr(m))
  list(estimates = as.list(fixef(m)), errors = sqrt(diag(as.matrix(vcov(m)))),
       sds = sort(parts$sdcor[parts$grp != "Residual"]), sigma = sigma(m),
       predictions = predict(m, d[1:5, ]))
}
lme4 <- lapply(list(
  intercept = lmer(y ~ x + a + (1 | firm), d, control = control),
  slope = lmer(y ~ x + a + (a || firm), d, weights = w, control = control),
  crossed = lmer(y ~ x + a + (1 | firm) + (1 | year), d, control = control),
  beside_absorbed = lmer(y ~ x + a + factor(year) + (1 | firm), d[d$year < 2010, ], control = control)),
  mixed)
laplace <- function(formula, family) {
  m <- gam(formula, family, transform(d, firm = factor(firm)), method = "REML",
           control = gam.control(epsilon = 1e-12, newton = list(conv.tol = 1e-10)))
  list(estimates = coef(m)[1:3], errors = sqrt(diag(vcov(m)))[1:3],
       sd = sqrt(m$smooth[[1]]$S.scale / m$sp[[1]]))
}
mgcv <- list(poisson = laplace(count ~ x + a + s(firm, bs = "re"), poisson()),
             binomial = laplace(event ~ x + a + s(firm, bs = "re"), binomial()))

two_stage <- function(m) {
  hc1 <- function(m, ...) sandwich::vcovHC(m, type = "HC1")
  tests <- function(...) summary(m, ...)$diagnostics[, "statistic"]
  list(estimates = as.list(coef(m)), classical = as.list(sqrt(diag(vcov(m)))),
       hc1 = as.list(sqrt(diag(hc1(m)))), tests = tests(), hc1_tests = tests(vcov. = hc1))
}
ivreg <- lapply(list(
  exact = ivreg(y ~ x | d | i1, data = d), over = ivreg(y ~ x | d | i1 + i2, data = d),
  two = ivreg(y ~ x | d + e | i1 + i2 + shift, data = d),
  weighted = ivreg(y ~ x | d | i1 + i2, data = d, weights = w)), two_stage)
# The Anderson-Rubin interval: the b at which the instruments' F test on y - b*d has p = 0.05.
p <- function(b) anova(lm(I(y - b * slow) ~ x, d), lm(I(y - b * slow) ~ x + i1, d))[2, "Pr(>F)"]
middle <- coef(ivreg(y ~ x | slow | i1, data = d))[["slow"]]
end <- function(far) uniroot(function(b) p(b) - 0.05, sort(c(middle, far)), tol = 1e-12)$root
anderson_rubin <- c(end(-1e4), end(1e4))

write_json(mget(c("fixest", "leverage", "lme4", "mgcv", "ivreg", "anderson_rubin")),
           "figures.json", auto_unbox = TRUE, digits = 12)
