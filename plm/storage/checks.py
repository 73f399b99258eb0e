"""Whether the parts of a stored or imported model fit together.

Each check gives the name of a part, and something that is true if that part is sound. A check may
rely on those before it.
"""

import numpy as np

from plm.data.schema import LARGEST
from plm.errors import Checks
from plm.inference.fitted import Fitted
from plm.results import ModelDocument
from plm.spec.spec import Spec
from plm.terms.coding import linear_terms, split_terms
from plm.terms.groups import factor_of


def checks(spec: Spec, fitted: Fitted, document: ModelDocument) -> Checks:
    others = spec.members
    del others[spec.middle]
    yield from _one_fit(spec, fitted)
    for member, other in zip(others, fitted.others, strict=True):
        yield "levels", not other.others
        yield from _one_fit(member, other)
    yield from _document(spec, fitted, document)


def _one_fit(spec: Spec, fitted: Fitted) -> Checks:
    yield from _columns(spec, fitted)
    yield from _linear_part(spec, fitted)
    for term, smooth in zip(fitted.predictor.design.smooths, spec.formula.smooths, strict=True):
        yield "variables", term.variables == tuple(variable.key for variable in smooth.variables)
        yield "variables", term.by == (smooth.by.key if smooth.by else None)
        yield from term.checks(fitted.schema.levels.get(term.by or ""))
    yield from _parameters(spec, fitted)
    yield from _uncertainty(spec, fitted)
    yield from _groups(spec, fitted)
    if fitted.histograms:
        yield from fitted.histograms.checks(spec, fitted.schema)


def _columns(spec: Spec, fitted: Fitted) -> Checks:
    schema = fitted.schema
    used = [spec.response, *spec.predictors, *filter(None, (spec.weights, spec.time))]
    yield "columns", schema.needs(used)
    yield "ranges", schema.ranges.keys() <= schema.kinds.keys()
    schema.check_readings(used)
    for learner in (each for variable in used for each in variable.learners):
        yield "constants", learner.accepts(schema.constants[learner.key])
    computed = [v for v in used if v.need == "any" and not v.is_plain]
    yield "levels", all(map(schema.is_category, computed))
    stated = [variable for variable in used if variable.need != "any"]
    yield "levels", all(schema.is_category(v) == (v.need == "category") for v in stated)
    family, given = fitted.family, spec.family
    yield "family", type(family) is type(given)
    yield (
        "family",
        all(v == vars(family)[k] for k, v in vars(given).items() if k not in given.unknown),
    )
    yield "classes", fitted.family.accepts(fitted.classes(spec), fitted.predictor.extra)


def _linear_part(spec: Spec, fitted: Fitted) -> Checks:
    design, coding, schema = fitted.predictor.design, fitted.coding, fitted.schema
    linear, count = design.linear, len(design.linear.products)
    expected = split_terms(linear_terms(spec, schema), schema)
    yield "terms", (linear.products, linear.factors) == expected
    yield "origins", linear.origin.shape == (count,) and abs(fitted.origin) < LARGEST
    yield "scalings", linear.whitener is None or linear.whitener.shape == (count, count)
    yield "offsets", design.offsets == tuple(offset.key for offset in spec.formula.offsets)
    yield "ranges", coding.ranges.keys() <= {variable.key for variable in spec.predictors}
    yield "names", coding.kept.shape == (len(coding.names),)
    yield "names", len(coding.terms) == count + len(linear.factors)
    yield "levels", coding.seen.shape == (linear.size,) and coding.seen[: 1 + count].all()
    yield "coefficients", ((coding.kept >= 0) & (coding.kept < linear.size)).all()


def _shapes(fitted: Fitted) -> list[tuple[int]]:
    """The size of each curve's grid."""
    design = fitted.predictor.design
    return [(design.smooths[term].grid.size,) for term, _ in design.curves]


def _parameters(spec: Spec, fitted: Fitted) -> Checks:
    predictor = fitted.predictor
    yield "predictors", len(predictor.layouts) == len(fitted.predictor_labels(spec))
    for layout in predictor.layouts:
        yield "coefficients", np.array_equal(layout.kept, fitted.coding.kept)
        yield "bases", [basis.columns.shape[:-1] for basis in layout.bases] == _shapes(fitted)
        yield "bases", all(0 <= basis.shrunk <= basis.size for basis in layout.bases)
    yield "parameters", predictor.theta.ndim == 1
    yield "parameters", len(predictor.theta) >= predictor.spans[-1].stop
    for tables in predictor.tables:
        yield "parameters", all((np.abs(table) < LARGEST**3).all() for table in tables)


def _uncertainty(spec: Spec, fitted: Fitted) -> Checks:
    if not (known := fitted.uncertainty):
        return
    yield "covariances", known.root.shape[:-1] == fitted.predictor.theta.shape
    yield "covariances", (np.abs(known.root) < LARGEST**2).all()
    shapes = [[each.shape[:-1] for each in own] for own in known.allowances]
    yield "bands", shapes == [_shapes(fitted)] * len(fitted.predictor.layouts)
    yield "variances", known.variance >= 0 and known.mean_weight > 0
    yield "variances", all(df is None or df > 0 for df in (known.df, known.noise_df))
    yield from known.variance_function.checks([variable.key for variable in spec.predictors])
    if (quantiles := known.quantiles) is not None:
        yield (
            "quantiles",
            quantiles.ndim == 1 and 0 < len(quantiles) < 99 and quantiles @ quantiles < LARGEST,
        )


def _groups(spec: Spec, fitted: Fitted) -> Checks:
    groups, seen, known = fitted.predictor.groups, fitted.coding.absorbed, fitted.uncertainty
    yield "groups", fitted.schema.open_ended == spec.open_ended
    factors = [factor_of(each, fitted.schema) for each in spec.formula.groupings]
    yield "groups", [each.factor for each in groups] == factors
    yield "groups", [each.factor for each in seen] == factors[: len(spec.formula.absorbed)]
    yield "groups", all(each.flags.shape == (each.factor.size,) for each in seen)
    yield "groups", not seen or fitted.coding.has_intercept
    arrays = [each.values for each in groups]
    shapes: list[tuple[int, ...]] = [(factor.size,) for factor in factors]
    yield "groups", not known or (known.groups is None) == (not groups)
    if known and (spread := known.groups):
        arrays += [*spread.roots, *spread.loadings]
        shapes += [(f.size, sum(f.categories == g.categories for g in factors)) for f in factors]
        shapes += [(f.size, known.root.shape[1]) for f in factors if spread.loadings]
    yield "effects", [each.shape for each in arrays] == shapes
    yield "effects", all((np.abs(each) < LARGEST**2).all() for each in arrays)


def _document(spec: Spec, fitted: Fitted, document: ModelDocument) -> Checks:
    curves, classes = fitted.predictor.design.curve_names, fitted.classes(spec)
    labels = [label for each in spec.members for label in each.family.predictor_labels(classes)]
    names = [label + name for label in labels for name in curves]
    yield "smooths", [smooth.name for smooth in document.smooths] == names
    yield "options", (document.formula, document.family) == (str(spec.formula), spec.options.family)
    for smooth in document.smooths:
        lengths = {len(each) for each in vars(smooth.grid).values() if each is not None}
        yield "grids", len(lengths) == 1
