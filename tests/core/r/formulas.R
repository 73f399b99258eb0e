# Writes formulas.csv and formulas.json. Run it in this folder.
set.seed(7)
n <- 120
moment <- as.POSIXct("2022-01-01", tz = "UTC") + round(runif(n, 0, 3 * 365 * 86400))
d <- data.frame(
  x = round(rlnorm(n), 4), a = round(rnorm(n, 50, 3), 3), b = round(rnorm(n), 3),
  kind = sample(c("p", "q", "r"), n, TRUE), gears = sample(3:5, n, TRUE)
)
d$y <- round(log(d$x) + d$b^2 + (d$kind == "q") + d$a / 10 + rnorm(n), 4)
d$y[c(3, 40)] <- NA
d$b[7] <- NA
write.csv(
  cbind(d, t = format(moment, "%Y-%m-%dT%H:%M:%SZ")), "formulas.csv",
  row.names = FALSE, quote = FALSE, na = ""
)

clock <- function(code) function(t) as.numeric(format(t, code, tz = "America/New_York"))
hour <- clock("%H")
weekday <- clock("%u")
month <- clock("%m")
year <- clock("%Y")
timed <- cbind(d, t = moment)

formulas <- c(
  "y ~ log10(x) + log2(a) + abs(b)",
  "y ~ poly(x, 5) + scale(b)",
  "y ~ poly(a, degree = 2) * kind",
  "y ~ poly(log(x), 2):poly(a, 2)",
  "y ~ poly(x, 3, raw = TRUE) + poly(scale(a), 2)",
  "y ~ scale(a, scale = FALSE) + scale(x, center = FALSE) - 1",
  "scale(y) ~ factor(gears) + scale(b)",
  "y ~ I(x > 1) + I(kind == 'q') + I(a <= 50 & kind != 'p' | b > 1)",
  "y ~ I(x > 1):b + I((a - 50) * (a > 50))",
  "y ~ I(kind %in% c('p', 'r')) + I(!gears %in% c(3, 5)) - 1",
  "y ~ (x + a + kind)^2",
  "y ~ (x + a + b + gears)^3 - x:a:b",
  "log(x) ~ . - a",
  "y ~ (. - kind - gears)^2",
  "y ~ hour(t) + factor(weekday(t)) + month(t) + factor(year(t))"
)
figures <- lapply(formulas, function(text) {
  fit <- lm(as.formula(text), if (grepl("(t)", text, fixed = TRUE)) timed else d)
  list(
    formula = text, names = names(coef(fit)), estimates = unname(coef(fit)),
    errors = unname(sqrt(diag(vcov(fit)))), predictions = unname(fitted(fit)[c("1", "2", "4")])
  )
})
writeLines(jsonlite::toJSON(figures, digits = I(13), auto_unbox = TRUE), "formulas.json")
