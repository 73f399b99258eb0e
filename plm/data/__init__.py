"""From a caller's table to passes over chunks of complete, numeric rows."""
