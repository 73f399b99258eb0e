"""Checks of a model's assumptions, and findings that say what to do."""
