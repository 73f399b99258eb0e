"""The experiments of "Gaussian Radial Basis Function Estimation of Partially Linear Model"."""
