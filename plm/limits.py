"""Sizes past which a request is refused before any large work starts."""

FORMULA_LENGTH = 50_000
FORMULA_NESTING = 20
TERMS = 5_000
DEGREE = 20
"""Of `poly()`, and of `(a + b)^n`."""
LEVELS = 2_000
"""Levels of one category."""
CLASSES = 30
"""Levels of a classifier's response."""
PARAMETERS = 6_000
CURVES = 60
"""Smooths in one model; a smooth `by` a category counts once for each level."""
CENTERS = 1_000
GRID_SIZE = 2_000
CURVE_POINTS = 100_000
FOLDS = 100
CANDIDATES = 20
LAGS = 2_000
ITERATIONS = 1_000_000
SUMMARY_CELLS = 80_000_000
"""Numbers in the summary of the rows, or in the sums over clusters."""
CELL_LENGTH = 1_000
"""Characters in a cell of a column that the model uses."""
MISSING_CODES = 100
QUANTILES = 19
GROUPS = 1_000_000
"""Levels of one absorbed or random effect."""
GROUPINGS = 10
CROSSED_LEVELS = 3_000
"""Levels beside the largest grouping's whose equations are factorised, as random effects need."""
ENDOGENOUS, INSTRUMENTS = 20, 500
"""Columns, so a category counts for its levels."""
NEIGHBOURS = 2_000_000_000
"""Pairs of places within Conley's cutoff."""
COVARIANCE_SIDE = 2_500
RESTRICTIONS = 2_000
CHANGES = 200
"""Slopes and contrasts in one request for effects. Each takes a pass over the rows."""
GROUPING_COLUMNS = 5
EFFECTS = 10_000
EFFECT_CELLS = 20_000_000
"""Numbers in the effects' gradients."""
TABLE_MODELS = 20
