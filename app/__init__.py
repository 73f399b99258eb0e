"""The HTTP service around the `plm` core."""
