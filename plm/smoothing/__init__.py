"""Choosing each curve's basis from the cross-products, at a cost free of the number of rows."""
