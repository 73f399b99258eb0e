"""Weighted cross-products of the design: the one reduction of the rows that a fit needs."""
