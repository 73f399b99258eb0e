# A table as peers.py stores it: columns of doubles, with text as codes into its levels.
read_table <- function(stored) {
  values <- readBin(stored$path, "double", stored$rows * length(stored$names))
  table <- setNames(as.data.frame(matrix(values, stored$rows)), unlist(stored$names))
  for (name in names(stored$levels)) {
    table[[name]] <- factor(unlist(stored$levels[[name]])[table[[name]] + 1])
  }
  table
}
