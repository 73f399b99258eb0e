"""From parameters to errors of fit, covariances, coefficients' tests and bands."""
