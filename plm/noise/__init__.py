"""What the residuals say of the noise: how its variance changes, and how rows are correlated."""
