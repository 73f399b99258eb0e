"""Every option, declared once. Validation, OpenAPI and the manual's table all follow from here.

`None` means "not given": the description says what happens then.
"""

import re
from functools import cache
from typing import TYPE_CHECKING, Annotated, Literal, Self
from zoneinfo import available_timezones

from pydantic import Field, model_validator

from plm import limits
from plm.errors import SpecError, suggestion
from plm.families import FAMILIES
from plm.spec.declared import Declared, Items, as_list, option

if TYPE_CHECKING:
    FamilyName = str
else:
    FamilyName = Literal[tuple(FAMILIES)]

Positive = Annotated[float, Field(gt=0)]
zone_names = cache(available_timezones)


class CellOptions(Declared):
    """What a table's cells mean. Each is needed only where the table does not settle it."""

    missing: str | float | Items[str | float] | None = option(
        "The texts or numbers that mean missing, in place of `NA`, `null` and the like. An empty "
        "cell always does. A model remembers them."
    )
    skip_rows: int | Literal["totals", "none"] | Items[int | Literal["totals", "none"]] | None = (
        option(
            "Rows to leave out, counted from 0 as in messages. `totals` stands for the rows that "
            "sum up others, and `none` keeps every row."
        )
    )
    label_case: Literal["ignore", "keep"] | None = option(
        "Whether two labels that differ only in case are one category (`ignore`) or two."
    )
    timezone: str | None = option("The zone of times that have none, such as `Europe/Berlin`.")

    @model_validator(mode="after")
    def _check_cells(self) -> Self:
        if self.timezone is not None and self.timezone not in zone_names():
            hint = suggestion(self.timezone, sorted(zone_names()))
            raise SpecError("invalid_option", f"`timezone` must be the name of a zone. {hint}")
        if self.skips_totals and self.keeps_totals:
            raise SpecError(
                "conflicting_options", "`skip_rows` takes `totals` or `none`, not both."
            )
        codes = as_list(self.missing)
        if any(re.fullmatch(r"\d{1,50},\d+", str(code)) for code in codes):
            raise SpecError(
                "invalid_option",
                "A comma in `missing` could part two codes or be a decimal mark. Write a list, "
                "such as [98, 99], or a decimal point.",
            )
        if len(codes) > limits.MISSING_CODES or any(len(str(code)) > 100 for code in codes):
            raise SpecError(
                "invalid_option",
                f"`missing` must have at most {limits.MISSING_CODES} items of 100 characters.",
            )
        return self

    @property
    def listed_rows(self) -> list[int]:
        return sorted({row for row in as_list(self.skip_rows) if isinstance(row, int)})

    @property
    def skips_totals(self) -> bool:
        return "totals" in as_list(self.skip_rows)

    @property
    def keeps_totals(self) -> bool:
        return "none" in as_list(self.skip_rows)

    @property
    def missing_cells(self) -> list[str]:
        """`missing` as texts. `NA,?` is two, as a query would write them, and -9,9 is one."""
        texts = [str(cell).strip() for cell in as_list(self.missing)]
        lists = (text for text in texts if not re.fullmatch(r"-\d+,\d+|.*, .*", text))
        return list(dict.fromkeys([*texts, *(part for text in lists for part in text.split(","))]))

    def skipped_rows(self, count: int) -> list[int]:
        """`skip_rows`, checked against a table of `count` rows."""
        chosen = self.listed_rows
        if chosen and not 0 <= chosen[0] <= chosen[-1] < count:
            raise SpecError(
                "invalid_option", f"`skip_rows` must lie between 0 and {count - 1}, the last row."
            )
        return chosen


class ShapeOptions(Declared):
    """Options that a model sets for all its smooths, and that a smooth may set for itself."""

    basis: Literal["rbf", "bspline"] | None = option(
        "Gaussian radial basis functions (the default) or cubic B-splines."
    )
    centers: Literal["auto", "equispaced", "quantile", "kmeans", "random"] | None = option(
        "Where centres or knots go. `auto`, the default, lets the search choose."
    )
    k: int | None = option(
        "A fixed number of centres (of interior knots, for B-splines).", ge=1, le=limits.CENTERS
    )
    k_min: int | None = option("The smallest k searched.", ge=0, le=limits.CENTERS)
    k_max: int | None = option("The largest k searched.", ge=1, le=limits.CENTERS)
    m0: float | Items[float] | None = option(
        "Width m0/√k on z scaled to [0, 1]. A list of up to 20 values is searched."
    )
    sigma: float | None = option("A fixed width on z scaled to [0, 1].", ge=1e-3, le=1e3)
    z_range: Items[float] | None = option(
        "The low and high z that are scaled to 0 and 1. By default the data's.",
        min_length=2,
        max_length=2,
    )
    grid_size: int | None = option(
        "Evenly spaced points on each side of the grid of ĝ. By default 100 (30 for two variables, "
        "10 for three), or more where ĝ needs them, and closer where z is dense.",
        ge=2,
        le=limits.GRID_SIZE,
    )
    extrapolation: Literal["hold", "linear", "error"] | None = option(
        "Past the range of z: hold ĝ at its end value (the default), follow its tangent, or refuse."
    )


SHAPE_OPTIONS = frozenset(ShapeOptions.model_fields)


class SmoothOptions(ShapeOptions):
    """One smooth term with its own options: an item of `z`, or `s(...)` in a formula."""

    missing_code = "invalid_option"
    described = "an object with the column in `name`"

    name: str | Items[str] = Field(
        description="The column, or two or three columns for a joint smooth."
    )
    period: Positive | Items[Positive | None] | None = option(
        "Makes the smooth cyclic. In days for dates, in hours for times of day. A joint smooth "
        "takes a list, with null for a variable that is not cyclic."
    )
    monotone: Literal["increasing", "decreasing"] | None = option(
        "Keeps a curve from falling, or from rising, on the whole axis and past its ends."
    )
    by: str | None = option(
        "A category (one curve for each level) or a number (a coefficient that varies with z)."
    )


class Options(CellOptions, ShapeOptions):
    """What to fit, and how."""

    formula: str | None = option("The model, such as `y ~ a + s(t)`, in place of `y`, `x` and `z`.")
    y: str | None = option("The response column.")
    x: str | Items[str] | None = option("The columns that enter linearly.")
    z: str | SmoothOptions | Items[str | SmoothOptions] | None = option(
        "The smooth's column, or a list of columns or of objects with a smooth's own options."
    )
    absorb: str | Items[str] | None = option(
        "Columns whose levels get fixed effects that are not listed, as after `|` in a formula."
    )
    endogenous: str | Items[str] | None = option("Linear terms that `instruments` identify.")
    instruments: str | Items[str] | None = option("The instruments for `endogenous`.")
    method: Literal["select", "reml", "paper"] | None = option(
        "How smooths are estimated. By default `select`, and `reml` for other families, a "
        "monotone curve, an interaction, or effects of groups with no stated `k`."
    )
    criterion: Literal["aic", "aicc", "bic", "gcv", "cv"] | None = option(
        "What `select` and `paper` minimise. By default `aic`."
    )
    weights: str | None = option("A column of precision weights.")
    offset: str | None = option("A column added to the linear predictor, such as log exposure.")
    cov: Literal["auto", "classical", "hc0", "hc1", "hc2", "hc3", "cluster", "hac", "conley"] = (
        option(
            "The covariance behind every standard error, band and test. `auto` allows for unequal "
            "variance, and for clusters or serial correlation where they are given or found.",
            "auto",
        )
    )
    cluster: str | Items[str] | None = option(
        "The column that names each row's cluster, or up to four for multiway clusters. For "
        "`cov=auto` or `cov=cluster`."
    )
    coordinates: Items[str] | None = option(
        "The columns of latitude and longitude, in degrees, for `cov=conley`.",
        min_length=2,
        max_length=2,
    )
    cutoff: float | None = option(
        "The distance in km within which errors may be correlated, for `cov=conley`.", gt=0
    )
    time: str | None = option(
        "The column of time, which folds and serial correlation follow. Without it, `cov=hac` "
        "takes the rows in their order."
    )
    lags: int | None = option(
        "Newey–West lags, for `cov=hac`. By default chosen from the residuals.",
        ge=0,
        le=limits.LAGS,
    )
    cv: int | None = option(
        "Folds for an out-of-sample `cv_mae`, or the loss that suits the family.",
        ge=2,
        le=limits.FOLDS,
    )
    keep_sample: bool = option(
        "Keeps up to 1,000 rows' residuals, for scatter plots. Their responses can be worked out.",
        False,
    )
    seed: int = option("The seed of anything random.", 0, ge=0, le=2**32 - 1)
    family: FamilyName = option("The distribution of the response.", "gaussian")
    theta: float | None = option(
        "For `negbin`: θ in the variance μ + μ²/θ. By default estimated.", ge=1e-4, le=1e9
    )
    shape: float | None = option(
        "For `gamma`: the shape, which is 1/dispersion. By default estimated.", ge=1e-4, le=1e9
    )
    power: float | None = option(
        "For `tweedie`: p in the variance φμᵖ. By default estimated.", ge=1.01, le=1.99
    )
    nu: float | None = option(
        "For `student`: the degrees of freedom ν. By default estimated.", ge=1, le=1e6
    )
    quantile: float | Items[float] | None = option(
        "For `family=quantile`: the level, or a list of levels. By default 0.5."
    )
    trials: str | None = option(
        "For `binomial`: the column of each row's number of trials. The response then counts the "
        "successes, or is their share."
    )
    levels: Items[str | float | bool] | None = option(
        "A classifier's labels in order: lowest first, or the reference class first.",
        min_length=2,
        max_length=limits.CLASSES,
    )
    penalty: Literal["none", "ridge", "lasso", "elasticnet"] = option(
        "A penalty on the linear coefficients.", "none"
    )
    alpha: float | None = option("The penalty's weight. By default cross-validated.", gt=0, le=1e30)
    l1_ratio: float | None = option(
        "The lasso's share of an elastic net. By default 0.5.", ge=0, le=1
    )
    scale: Literal["standard", "minmax", "none"] | None = option(
        "How columns are scaled for a penalty or gradient descent. By default `standard`."
    )
    solver: Literal["direct", "gd"] = option("Direct solution or batch gradient descent.", "direct")
    learning_rate: float | None = option(
        "The step of gradient descent. By default one that always converges.", gt=0
    )
    max_iter: int | None = option(
        "The most steps of gradient descent. By default 1,000,000.", ge=1, le=limits.ITERATIONS
    )


class PredictOptions(Declared):
    """What to return beside the predictions."""

    interval: Literal["confidence", "prediction"] | None = option(
        "Adds `lower` and `upper`: for the mean, or for a new observation."
    )
    level: float | None = option("The interval's coverage. By default 0.95.", gt=0, lt=1)
    terms: bool = option("Adds each term's contribution to the linear predictor.", False)
    original_scale: bool = option(
        "For a response such as `log(y)` or `sqrt(y)`: the mean of y itself, and its interval.",
        False,
    )


class FoldOptions(Declared):
    """How a comparison splits the rows."""

    folds: int = option("The number of folds.", 10, ge=2, le=limits.FOLDS)
    shuffle: bool | None = option(
        "Shuffled folds, or consecutive rows. By default shuffled, unless `time` is given."
    )
    group: str | None = option(
        "A column whose groups each stay whole within one fold. By default `cluster`."
    )
    rolling: bool = option("Score each block of time by a fit on the blocks before it.", False)
