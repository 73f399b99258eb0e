"""Finding the parameters, once the bases are chosen."""
