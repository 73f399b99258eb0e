"""The page for people: static files that call the public API."""
