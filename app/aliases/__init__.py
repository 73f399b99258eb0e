"""Names for models, to promote and roll back."""
