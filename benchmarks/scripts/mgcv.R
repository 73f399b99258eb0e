# Runs a list of mgcv fits. A job has `train` and `formula`, and may have:
#   fitter     "gam" (REML, the default), "bam" (fREML), "discrete" or "scam"
#   family     an R family, such as "poisson()"
#   cycle      list(name, low, high) for a cyclic smooth
#   weights    a column of weights
#   rho        the AR(1) correlation, for "bam"
#   scale      "link" to predict the linear predictor, less any term named in `exclude`
#   test       rows to predict
#   repeats    how often to time the fit; the best time, and the best CPU time, are returned
#   inference  also return standard errors, the smooth's band and its p-value
suppressMessages(library(mgcv))
paths <- commandArgs(trailingOnly = TRUE)
source(file.path(Sys.getenv("SCRIPTS"), "read_table.R"))

fit_once <- function(job, train) {
  formulas <- lapply(strsplit(job$formula, ";")[[1]], as.formula)
  formula <- if (length(formulas) == 1) formulas[[1]] else formulas
  family <- eval(str2lang(if (is.null(job$family)) "gaussian()" else job$family))
  knots <- if (!is.null(job$cycle)) setNames(list(unlist(job$cycle[2:3])), job$cycle[[1]])
  train$.weights <- if (is.null(job$weights)) 1 else train[[job$weights]]
  if (is.null(job$fitter) || job$fitter == "gam") {
    gam(formula, family, train, weights = .weights, knots = knots, method = "REML")
  } else if (job$fitter == "scam") {
    scam::scam(formula, family, train)
  } else {
    bam(formula, family, train, weights = .weights, knots = knots, rho = job$rho %||% 0,
        discrete = job$fitter == "discrete")
  }
}

run <- function(job) {
  train <- read_table(job$train)
  result <- list(seconds = Inf, cpu = Inf)
  for (i in seq_len(if (is.null(job$repeats)) 1 else job$repeats)) {
    start <- Sys.time()
    used <- sum(proc.time()[1:2])
    model <- suppressWarnings(fit_once(job, train))
    result$seconds <- min(result$seconds, as.numeric(Sys.time() - start, units = "secs"))
    result$cpu <- min(result$cpu, sum(proc.time()[1:2]) - used)
  }
  if (is.null(job$test)) return(result)
  test <- read_table(job$test)
  result$predictions <- unname(predict(model, test, type = job$scale %||% "response", exclude = job$exclude))
  if (isTRUE(job$inference)) {
    terms <- predict(model, test, type = "terms", se.fit = TRUE)
    last <- ncol(terms$fit)
    result$g <- unname(terms$fit[, last])
    result$g_se <- unname(terms$se.fit[, last])
    result$se <- as.vector(predict(model, test, se.fit = TRUE)$se.fit)
    result$beta <- c(coef(model)[[2]], sqrt(model$Vp[2, 2]))
    result$variance <- model$sig2
    result$p_value <- summary(model)$s.pv
  }
  result
}

results <- lapply(jsonlite::read_json(paths[1]), run)
jsonlite::write_json(results, paths[2], auto_unbox = TRUE, digits = NA)
