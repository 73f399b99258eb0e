"""Questions to a stored model: effects, hypotheses and the covariance."""
