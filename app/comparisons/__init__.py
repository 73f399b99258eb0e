"""Candidate models scored on the same folds."""
