"""The routes that show a model to people."""
