"""Whether the parts of a stored or imported model fit together.

Each check gives the name of a part, and something that is true if that part is sound. A check may
rely on those before it.
"""

from collections.abc import Iterator

import numpy as np

from plm.data.schema import LARGEST
from plm.model.curves import curves_of, predictor_labels
from plm.model.fitted import Fitted
from plm.results import ModelDocument
from plm.spec.spec import Spec
from plm.spec.terms import Smooth
from plm.terms.coding import linear_terms, split_terms
from plm.terms.lattice import Lattice
from plm.terms.smooths import SmoothTerm
from plm.terms.spline_grid import MOST_CELLS

Checks = Iterator[tuple[str, object]]


def checks(spec: Spec, fitted: Fitted, document: ModelDocument) -> Checks:
    yield from _columns(spec, fitted)
    yield from _linear_part(spec, fitted)
    for term, smooth in zip(fitted.predictor.design.smooths, spec.formula.smooths, strict=True):
        yield from _smooth(term, smooth, fitted)
        yield from _space(term)
    yield from _parameters(spec, fitted)
    yield from _uncertainty(fitted)
    yield from _document(spec, fitted, document)


def _columns(spec: Spec, fitted: Fitted) -> Checks:
    schema = fitted.schema
    used = [spec.response, *spec.predictors, *filter(None, (spec.weights, spec.time))]
    yield "columns", schema.needs(used) and all(v.is_plain for v in used if schema.is_category(v))
    stated = [variable for variable in used if variable.need != "any"]
    yield "levels", all(schema.is_category(v) == (v.need == "category") for v in stated)
    classes = len(schema.levels.get(spec.response.key, ()))
    yield "classes", classes != 1 and bool(classes) == spec.is_classifier
    yield "classes", classes == 2 or spec.options.family != "binomial"


def _linear_part(spec: Spec, fitted: Fitted) -> Checks:
    design, coding, schema = fitted.predictor.design, fitted.coding, fitted.schema
    linear, count = design.linear, len(design.linear.products)
    expected = split_terms(linear_terms(spec, schema), schema)
    yield "terms", (linear.products, linear.factors) == expected
    yield "origins", linear.origin.shape == (count,) and abs(fitted.origin) < LARGEST
    yield "scalings", linear.whitener is None or linear.whitener.shape == (count, count)
    yield "offsets", design.offsets == tuple(offset.key for offset in spec.formula.offsets)
    yield "names", coding.kept.shape == (len(coding.names),)
    yield "names", len(coding.terms) == count + len(linear.factors)
    yield "levels", coding.seen.shape == (linear.size,) and coding.seen[: 1 + count].all()
    yield "coefficients", ((coding.kept >= 0) & (coding.kept < linear.size)).all()


def _smooth(term: SmoothTerm, smooth: Smooth, fitted: Fitted) -> Checks:
    yield "variables", term.variables == tuple(variable.key for variable in smooth.variables)
    yield "variables", term.by == (smooth.by.key if smooth.by else None)
    yield "ranges", term.reach.shape == (2, len(term.variables), len(term.names)) and term.names
    for axis, reach in zip(term.space.axes, term.reach.transpose(1, 0, 2), strict=True):
        yield "ranges", -LARGEST < axis.low < axis.high - LARGEST**-2 < LARGEST
        yield "ranges", ((reach >= axis.low) & (reach <= axis.high)).all()
        if focus := axis.focus:
            yield "ranges", 1 <= focus.strength < LARGEST and -1 <= focus.at <= 2
    levels = fitted.schema.levels.get(term.by or "")
    if term.slots is None or levels is None:
        yield "curves", term.slots is None and levels is None and len(term.names) == 1
    else:
        yield "curves", term.slots.shape == (len(levels),) and term.slots.max() < len(term.names)


def _space(term: SmoothTerm) -> Checks:
    space, count = term.space, len(term.variables)
    yield "meshes", 1 <= space.cells <= MOST_CELLS
    if not isinstance(space, Lattice):
        yield "rules", space.cyclic == (term.extrapolation == "wrap")
        return
    yield "rules", term.extrapolation in ("hold", "error") and count > 1 and not space.tabulated
    yield "centres", space.widths.ndim == 1 and space.centers.shape == (len(space.widths), count)
    yield "centres", (space.widths > 1e-9).all() and (np.abs(space.centers) < 2).all()
    near = space.near_data
    yield "supports", near.size and near.shape == (len(near),) * count


def _shapes(fitted: Fitted) -> list[tuple[int]]:
    """The size of each curve's space."""
    design = fitted.predictor.design
    return [(design.smooths[term].space.size,) for term, _ in design.curves]


def _parameters(spec: Spec, fitted: Fitted) -> Checks:
    predictor = fitted.predictor
    yield "predictors", len(predictor.layouts) == len(predictor_labels(spec, fitted))
    for layout in predictor.layouts:
        yield "coefficients", np.array_equal(layout.kept, fitted.coding.kept)
        yield "bases", [basis.columns.shape[:-1] for basis in layout.bases] == _shapes(fitted)
        yield "bases", all(0 <= basis.shrunk <= basis.size for basis in layout.bases)
    is_ordinal = spec.options.family == "ordinal"
    extra = len(fitted.schema.levels[spec.response.key]) - 2 if is_ordinal else 0
    yield "parameters", predictor.theta.shape == (predictor.spans[-1].stop + extra,)
    yield "cut-points", (np.diff(predictor.extra, prepend=0) > 0).all()
    for tables in predictor.tables:
        yield "parameters", all((np.abs(table) < LARGEST**3).all() for table in tables)


def _uncertainty(fitted: Fitted) -> Checks:
    if not (known := fitted.uncertainty):
        return
    yield "covariances", known.root.shape[:-1] == fitted.predictor.theta.shape
    yield "covariances", (np.abs(known.root) < LARGEST**2).all()
    shapes = [[each.shape[:-1] for each in own] for own in known.allowances]
    yield "bands", shapes == [_shapes(fitted)] * len(fitted.predictor.layouts)
    yield "variances", known.variance >= 0 and known.mean_weight > 0
    yield "variances", known.df is None or known.df > 0


def _document(spec: Spec, fitted: Fitted, document: ModelDocument) -> Checks:
    names = [curve.name for curve in curves_of(spec, fitted)]
    yield "smooths", [smooth.name for smooth in document.smooths] == names
    yield "options", (document.formula, document.family) == (str(spec.formula), spec.options.family)
    for smooth in document.smooths:
        lengths = {len(each) for each in vars(smooth.grid).values() if each is not None}
        yield "grids", len(lengths) == 1
