"""Fitting, listing, reading, deleting, exporting and importing models."""
