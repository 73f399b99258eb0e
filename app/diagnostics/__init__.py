"""How well a model fits, and whether its assumptions hold."""
