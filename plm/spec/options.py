"""Every option, declared once. Validation, OpenAPI and the manual's table all follow from here.

`None` means "not given": the description says what happens then.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from plm import limits
from plm.errors import SpecError, listed, quoted, suggestion

Declared = TypeVar("Declared")


def option(description: str, default: object = None, **bounds: float) -> Any:
    """A field whose metadata uses pydantic's names: ge, gt, le, lt, min_length, max_length."""
    return field(default=default, metadata={"description": description, **bounds})


@dataclass(frozen=True, kw_only=True)
class ShapeOptions:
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
    m0: float | tuple[float, ...] | None = option(
        "Width m0/√k on z scaled to [0, 1]. A list of up to 20 values is searched."
    )
    sigma: float | None = option("A fixed width on z scaled to [0, 1].", ge=1e-3, le=1e3)
    z_range: tuple[float, ...] | None = option(
        "The low and high z that are scaled to 0 and 1. By default the data's.",
        min_length=2,
        max_length=2,
    )
    grid_size: int | None = option(
        "Points on the grid of ĝ. By default 100 (30 a side for two variables, 10 for three).",
        ge=2,
        le=limits.GRID_SIZE,
    )
    extrapolation: Literal["hold", "linear", "error"] | None = option(
        "Past the range of z: hold ĝ at its end value (the default), follow its tangent, or refuse."
    )


@dataclass(frozen=True, kw_only=True)
class SmoothOptions(ShapeOptions):
    """One smooth term with its own options: an item of `z`, or `s(...)` in a formula."""

    name: str | tuple[str, ...] = field(
        metadata={"description": "The column, or two or three columns for a joint smooth."}
    )
    period: float | None = option(
        "Makes the smooth cyclic. In days for dates, in hours for times of day.", gt=0
    )
    by: str | None = option(
        "A category (one curve for each level) or a number (a coefficient that varies with z)."
    )


@dataclass(frozen=True, kw_only=True)
class Options(ShapeOptions):
    """What to fit, and how."""

    formula: str | None = option("The model, such as `y ~ a + s(t)`, in place of `y`, `x` and `z`.")
    y: str | None = option("The response column.")
    x: str | tuple[str, ...] | None = option("The columns that enter linearly.")
    z: str | SmoothOptions | tuple[str | SmoothOptions, ...] | None = option(  # noqa: RUF009
        "The smooth's column, or a list of columns or of objects with a smooth's own options."
    )
    method: Literal["select", "reml", "paper"] | None = option(
        "How smooths are estimated. By default `select`, and `reml` for other families."
    )
    criterion: Literal["aic", "aicc", "bic", "gcv", "cv"] | None = option(
        "What `select` and `paper` minimise. By default `aic`."
    )
    weights: str | None = option("A column of precision weights.")
    offset: str | None = option("A column added to the linear predictor, such as log exposure.")
    cov: Literal["classical", "hc0", "hc1", "hc2", "hc3", "cluster", "hac"] = option(
        "The covariance behind every standard error, band and test.", "classical"
    )
    cluster: str | None = option("The column that names each row's cluster, for `cov=cluster`.")
    time: str | None = option("The column that orders the rows. By default their position.")
    lags: int | None = option(
        "Newey–West lags, for `cov=hac`. By default chosen from the residuals.",
        ge=0,
        le=limits.LAGS,
    )
    cv: int | None = option("Folds for an out-of-sample `cv_mae`.", ge=2, le=limits.FOLDS)
    seed: int = option("The seed of anything random.", 0, ge=0, le=2**32 - 1)
    family: Literal["gaussian", "binomial", "poisson", "ordinal", "multinomial", "lda"] = option(
        "The distribution of the response.", "gaussian"
    )
    levels: tuple[str | float | bool, ...] | None = option(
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


@dataclass(frozen=True, kw_only=True)
class PredictOptions:
    """What to return beside the predictions."""

    interval: Literal["confidence", "prediction"] | None = option(
        "Adds `lower` and `upper`: for the mean, or for a new observation."
    )
    level: float | None = option("The interval's coverage. By default 0.95.", gt=0, lt=1)
    terms: bool = option("Adds each term's contribution to the linear predictor.", False)


@dataclass(frozen=True, kw_only=True)
class FoldOptions:
    """How a comparison splits the rows."""

    folds: int = option("The number of folds.", 10, ge=2, le=limits.FOLDS)
    shuffle: bool | None = option("Shuffled folds (the default), or consecutive rows.")
    group: str | None = option("A column whose groups each stay whole within one fold.")
    rolling: bool = option("Score each block of time by a fit on the blocks before it.", False)


def declare(kind: type[Declared], values: Mapping[str, object]) -> Declared:
    """Check plain values against one of the classes above, and build it."""
    declared = _declarations(kind)  # type: ignore[arg-type]
    checked = {}
    for name, value in values.items():
        if name not in declared:
            raise SpecError(
                "unknown_option",
                f"Unknown option {quoted(name)}. {suggestion(str(name), declared)}",
            )
        if value is None:
            continue
        annotation, bounds = declared[name]
        try:
            checked[name] = _convert(value, annotation)
        except (TypeError, OverflowError):
            raise SpecError(
                "invalid_option", f"`{name}` must be {_describe(annotation)}, not {quoted(value)}."
            ) from None
        _check_bounds(name, checked[name], bounds)
    return kind(**checked)


def given(options: Any) -> dict[str, Any]:
    """The options that differ from their defaults."""
    return {
        name: value
        for name, value in vars(options).items()
        if value != options.__dataclass_fields__[name].default
    }


@cache
def _declarations(kind: Any) -> dict[str, tuple[Any, Mapping[str, Any]]]:
    hints = get_type_hints(kind)
    return {item.name: (hints[item.name], item.metadata) for item in fields(kind)}


def _convert(value: Any, annotation: Any) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        for alternative in arguments:
            try:
                return _convert(value, alternative)
            except TypeError:
                continue
    elif origin is Literal:
        if isinstance(value, str) and value in arguments:
            return value
    elif origin is tuple:
        if isinstance(value, Iterable) and not isinstance(value, str | Mapping):
            return tuple(_convert(item, arguments[0]) for item in value)
    elif annotation is SmoothOptions and isinstance(value, Mapping):
        return declare(SmoothOptions, value)
    elif annotation in (int, float):
        wanted = Integral if annotation is int else Real
        if isinstance(value, wanted) and not isinstance(value, bool) and math.isfinite(value):
            return annotation(value)
    elif isinstance(value, annotation):
        return value
    raise TypeError(annotation)


def _describe(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return " or ".join(_describe(item) for item in arguments if item is not NoneType)
    if origin is Literal:
        return f"one of {listed(arguments)}"
    if origin is tuple:
        return f"a list, each item {_describe(arguments[0])}"
    words = {int: "a whole number", float: "a finite number", str: "text", bool: "true or false"}
    return words.get(annotation, "an object with the column in `name`")


_BOUNDS: dict[str, tuple[str, Any]] = {
    "ge": ("be at least {}", lambda value, bound: value >= bound),
    "gt": ("be above {}", lambda value, bound: value > bound),
    "le": ("be at most {}", lambda value, bound: value <= bound),
    "lt": ("be below {}", lambda value, bound: value < bound),
    "min_length": ("have at least {} items", lambda value, bound: len(value) >= bound),
    "max_length": ("have at most {} items", lambda value, bound: len(value) <= bound),
}


def _check_bounds(name: str, value: object, bounds: Mapping[str, Any]) -> None:
    for key, (words, holds) in _BOUNDS.items():
        if key in bounds and not holds(value, bounds[key]):
            raise SpecError(
                "invalid_option", f"`{name}` must {words.format(bounds[key])}, not {quoted(value)}."
            )
