"""What all routes share: access, limits on bodies, errors, logs and the API description."""
