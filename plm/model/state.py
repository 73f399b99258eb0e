"""A model as plain data. Every released format must stay readable here."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from plm.codec import decode, encode
from plm.data.schema import LARGEST
from plm.design.cloud import Cloud
from plm.design.coding import linear_terms, split_terms
from plm.design.smooths import SmoothTerm
from plm.errors import PlmError, StateError, quoted
from plm.language.spec import Spec, specify
from plm.language.terms import Smooth
from plm.model.curves import curves_of, predictor_labels
from plm.model.fitted import Fitted
from plm.results import ModelDocument

FORMAT = 1
_MOST_CELLS = 4096


@dataclass(frozen=True)
class _State:
    format: int
    formula: str
    options: dict[str, Any]
    fitted: Fitted
    document: ModelDocument


def to_state(spec: Spec, fitted: Fitted, document: ModelDocument) -> dict[str, Any]:
    return encode(_State(FORMAT, str(spec.formula), spec.settings, fitted, document))  # type: ignore[no-any-return]


def from_state(state: Any) -> tuple[Spec, Fitted, ModelDocument]:
    version = state.get("format") if isinstance(state, Mapping) else None
    if type(version) is not int or version != FORMAT:
        raise StateError(
            "unknown_format",
            f"The model has format {quoted(version)}; this release reads format {FORMAT}.",
        )
    try:
        found: _State = decode(_State, dict(state))
        spec = specify(found.formula, **found.options)
        with np.errstate(all="ignore"):
            for part, sound in _checks(spec, found.fitted, found.document):
                if not sound:
                    raise ValueError(f"its {part} do not fit the rest")
    except (PlmError, ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        raise StateError("invalid_model", f"The model is damaged: {str(error)[:200]}.") from None
    return spec, found.fitted, found.document


def _checks(spec: Spec, fitted: Fitted, document: ModelDocument) -> Iterator[tuple[str, object]]:
    """Each check may rely on those before it."""
    schema, coding, predictor = fitted.schema, fitted.coding, fitted.predictor
    design, linear = predictor.design, predictor.design.linear
    modelled = [spec.response, *spec.predictors, *filter(None, (spec.weights, spec.time))]
    yield (
        "columns",
        schema.needs(modelled) and all(v.is_plain for v in modelled if schema.is_category(v)),
    )
    yield (
        "levels",
        all(schema.is_category(v) == (v.need == "category") for v in modelled if v.need != "any"),
    )
    yield (
        "terms",
        (linear.products, linear.factors) == split_terms(linear_terms(spec, schema), schema),
    )
    count = len(linear.products)
    yield "origins", linear.origin.shape == (count,) and abs(fitted.origin) < LARGEST
    yield "scalings", linear.whitener is None or linear.whitener.shape == (count, count)
    yield "offsets", design.offsets == tuple(offset.key for offset in spec.formula.offsets)
    yield (
        "names",
        coding.kept.shape == (len(coding.names),)
        and len(coding.terms) == count + len(linear.factors),
    )
    yield (
        "levels",
        coding.seen.shape == (linear.size,)
        and coding.seen[linear.numeric].all()
        and coding.seen[0],
    )
    yield "coefficients", ((coding.kept >= 0) & (coding.kept < linear.size)).all()
    for term, smooth in zip(design.smooths, spec.formula.smooths, strict=True):
        yield from _smooth_checks(term, smooth, fitted)

    classes = len(schema.levels.get(spec.response.key, ()))
    yield (
        "classes",
        classes == 2
        if spec.options.family == "binomial"
        else classes != 1 and bool(classes) == spec.is_classifier,
    )
    yield "predictors", len(predictor.layouts) == len(predictor_labels(spec, fitted))
    sizes = [design.smooths[term].space.size for term, _ in design.curves]
    for layout in predictor.layouts:
        yield "coefficients", np.array_equal(layout.kept, coding.kept)
        yield (
            "bases",
            [basis.columns.shape[:-1] for basis in layout.bases] == [(size,) for size in sizes],
        )
        yield "bases", all(0 <= basis.shrunk <= basis.size for basis in layout.bases)
    extra = classes - 2 if spec.options.family == "ordinal" else 0
    yield "parameters", predictor.theta.shape == (predictor.spans[-1].stop + extra,)
    yield "cut-points", (np.diff(predictor.extra, prepend=0) > 0).all()
    yield (
        "parameters",
        all((np.abs(table) < LARGEST**3).all() for tables in predictor.tables for table in tables),
    )
    if uncertainty := fitted.uncertainty:
        yield (
            "covariances",
            uncertainty.root.shape[:-1] == predictor.theta.shape
            and (np.abs(uncertainty.root) < LARGEST**2).all(),
        )
        shapes = [[each.shape[:-1] for each in own] for own in uncertainty.allowances]
        yield "bands", shapes == [[(size,) for size in sizes]] * len(predictor.layouts)
        yield (
            "variances",
            uncertainty.variance >= 0
            and uncertainty.mean_weight > 0
            and (uncertainty.df is None or uncertainty.df > 0),
        )
    yield (
        "smooths",
        [smooth.name for smooth in document.smooths]
        == [curve.name for curve in curves_of(spec, fitted)],
    )
    yield "options", (document.formula, document.family) == (str(spec.formula), spec.options.family)
    for smooth_document in document.smooths:
        yield (
            "grids",
            len({len(each) for each in vars(smooth_document.grid).values() if each is not None})
            == 1,
        )


def _smooth_checks(
    term: SmoothTerm, smooth: Smooth, fitted: Fitted
) -> Iterator[tuple[str, object]]:
    space, count = term.space, len(smooth.variables)
    yield "variables", term.variables == tuple(variable.key for variable in smooth.variables)
    yield (
        "variables",
        term.by == (smooth.by.key if smooth.by else None) and len(space.axes) == count,
    )
    for axis in space.axes:
        yield "ranges", -LARGEST < axis.low < axis.high - LARGEST**-2 < LARGEST
        yield (
            "ranges",
            axis.focus is None or (1 <= axis.focus.strength < LARGEST and -1 <= axis.focus.at <= 2),
        )
    yield "ranges", term.reach.shape == (2, count, len(term.names)) and len(term.names) > 0
    for axis, reach in zip(space.axes, term.reach.transpose(1, 0, 2), strict=True):
        yield "ranges", ((reach >= axis.low) & (reach <= axis.high)).all()
    if (levels := fitted.schema.levels.get(term.by or "")) is None:
        yield "curves", term.slots is None and len(term.names) == 1
    else:
        yield (
            "curves",
            term.slots is not None
            and term.slots.shape == (len(levels),)
            and term.slots.max() < len(term.names),
        )
    if isinstance(space, Cloud):
        yield (
            "centres",
            count > 1
            and space.centers.shape == (*space.widths.shape, count)
            and space.widths.ndim == 1,
        )
        yield "centres", (space.widths > 1e-9).all() and (np.abs(space.centers) < 2).all()
        yield (
            "supports",
            space.near_data.size and space.near_data.shape == (len(space.near_data),) * count,
        )
        yield "lattices", 1 <= space.cells <= _MOST_CELLS and not space.tabulated
        yield "rules", term.extrapolation in ("hold", "error")
    else:
        yield (
            "meshes",
            1 <= space.cells <= _MOST_CELLS and space.cyclic == (term.extrapolation == "wrap"),
        )
