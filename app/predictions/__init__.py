"""Predictions, and curves at a caller's own points."""
