# Runs a list of fits for the study of responses. A job has `train` and `formula`, and either
# `quantile` (qgam) or `family` (mgcv), and may have `test`, and `fitter = "discrete"`.
# It returns the CPU seconds, the predictions, and the family's θ or power.
suppressMessages({library(mgcv); library(qgam)})
paths <- commandArgs(trailingOnly = TRUE)
source(file.path(Sys.getenv("SCRIPTS"), "read_table.R"))

fit <- function(job, train) {
  formula <- as.formula(job$formula)
  if (!is.null(job$quantile)) {
    return(qgam(formula, train, job$quantile, control = list(progress = FALSE)))
  }
  family <- eval(str2lang(job$family))
  if (identical(job$fitter, "discrete")) return(bam(formula, family, train, discrete = TRUE))
  gam(formula, family, train, method = "REML")
}

run <- function(job) {
  train <- read_table(job$train)
  seconds <- system.time(model <- suppressWarnings(fit(job, train)))
  result <- list(seconds = seconds[["user.self"]] + seconds[["sys.self"]])
  if (!is.null(model$family$getTheta)) result$theta <- model$family$getTheta(TRUE)[[1]]
  if (!is.null(job$test)) {
    result$predictions <- as.vector(predict(model, read_table(job$test), type = "response"))
  }
  result
}

results <- lapply(jsonlite::read_json(paths[1]), run)
jsonlite::write_json(results, paths[2], auto_unbox = TRUE, digits = NA)
