"""Choosing each curve's basis from the summary, at a cost that is free of the number of rows."""
