"""A fitted model: its predictions, curves, document and plain state."""
