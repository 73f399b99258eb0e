# The best processor time of each job's `formula` in feols, clustered by `cluster`. The spline's
# columns are made beforehand, and are not timed.
suppressMessages(library(fixest))
setFixest_nthreads(1)
paths <- commandArgs(trailingOnly = TRUE)

run <- function(job) {
  stored <- job$train
  values <- readBin(stored$path, "double", stored$rows * length(stored$names))
  table <- setNames(as.data.frame(matrix(values, stored$rows)), unlist(stored$names))
  for (name in unlist(job$ids)) table[[name]] <- as.integer(table[[name]])
  once <- function(i) sum(system.time(feols(as.formula(job$formula), table, cluster = job$cluster))[1:2])
  list(seconds = min(sapply(seq_len(job$repeats), once)))
}

jsonlite::write_json(lapply(jsonlite::read_json(paths[1]), run), paths[2], auto_unbox = TRUE, digits = NA)
