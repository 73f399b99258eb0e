"""A fitted model for people: a text table, pictures and one HTML page."""

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
"""Nothing runs and nothing is fetched. The report states it too, so it holds for a saved copy."""
