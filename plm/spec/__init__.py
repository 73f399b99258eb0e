"""From a formula or from `y`, `x` and `z` to one checked specification."""
