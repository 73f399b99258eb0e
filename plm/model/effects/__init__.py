"""Average marginal effects and contrasts, with errors by the delta method."""
