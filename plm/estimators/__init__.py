"""Finding the parameters: least squares, Newton, penalised, descent and discriminant."""
