"""Everything that a fit knows before it searches: the design, its summary and the null model."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from plm import limits
from plm.arrays import Floats
from plm.cross_products.gram import Gram
from plm.cross_products.sums import count_sums
from plm.data.rows import Frame, Rows
from plm.data.schema import Schema
from plm.errors import DataError, LimitError, listed, quoted
from plm.estimators.conditioning import check_identified, needs_whitening, whitened
from plm.estimators.working import Likelihood, WorkingModel, weighted_sum
from plm.families import FAMILIES
from plm.smoothing.curve import Curve
from plm.smoothing.plan import Planner
from plm.spec.spec import Spec
from plm.terms.coding import Coding, code, linear_terms, split_terms
from plm.terms.design import Design
from plm.terms.extents import Extent, extent
from plm.terms.layout import Basis, Layout, Predictor
from plm.terms.linear import Linear


@dataclass(frozen=True)
class Setup:
    spec: Spec
    schema: Schema
    likelihood: Likelihood
    n: int
    numbers: Extent
    """Of each product of numbers, and last of the response."""
    coding: Coding
    design: Design
    curves: list[Curve]
    resolutions: tuple[int, ...]

    @property
    def rows(self) -> Rows:
        return self.likelihood.rows

    @cached_property
    def null(self) -> WorkingModel:
        """The approximation at the model with an intercept alone."""
        return self.likelihood.working(self.null_predictor)

    @cached_property
    def prior(self) -> Gram:
        """The summary with the caller's weights."""
        quadratic = self.likelihood.family.is_quadratic
        return self.null.grams[0, 0] if quadratic else self.likelihood.prior(self.design)

    @cached_property
    def references(self) -> tuple[Basis, ...]:
        """Each curve's basis that was fixed before the search, with its free columns first."""
        return tuple(
            Basis(curve.centre(curve.with_free(curve.reference), own))
            for curve, own in zip(self.curves, self.prior.own, strict=True)
        )

    @cached_property
    def null_predictor(self) -> Predictor:
        intercepts, extra = self.likelihood.family.start(self._response_totals())
        layout = Layout(self.coding.kept, tuple(Basis(curve.free[:, :0]) for curve in self.curves))
        theta = np.zeros((len(intercepts), layout.size))
        if self.coding.has_intercept:
            theta[:, 0] = intercepts
        return Predictor(self.design, (layout,) * len(intercepts), np.append(theta, extra))

    def _response_totals(self) -> Floats:
        spec, key, weight = self.spec, self.likelihood.response, self.likelihood.weight
        if self.likelihood.family.is_quadratic:
            # The mean of all folds, so that they can share their summaries.
            n, whole = (
                extent(self.rows.whole, (*self.design.linear.products, (key,)))
                if self.rows.whole is not self.rows
                else (self.n, self.numbers)
            )
            return whole.mean(n)[-1:]
        classes, design = self.schema.levels.get(key), self.design

        def totals(frame: Frame) -> Floats:
            y, weights = frame.values[key], frame.optional(weight)
            if classes:
                return np.bincount(y, weights, len(classes)).astype(float)
            return weighted_sum(np.array([y, np.exp(design.offset(frame) + 0 * y)]), weights)  # type: ignore[no-any-return]

        found = self.rows.total(totals)
        if classes:
            _check_classes(spec, classes, found, self.rows.whole is self.rows)
            return np.maximum(found, 1e-3 * found.sum() / self.n)  # type: ignore[no-any-return]
        if not 0 < found[0] / found[1] < np.inf:
            raise DataError(
                "invalid_response",
                f"Column {quoted(spec.response.name)} is always 0, or the offset is out of range. "
                "An offset is on the log scale: write offset(log(exposure)).",
            )
        return found[:1] / found[1]  # type: ignore[no-any-return]

    def at(self, resolutions: tuple[int, ...]) -> "Setup":
        """The same problem, with each smooth's space at the given resolution."""
        planner = Planner(self.spec, self.schema, self.rows, self.coding)
        plans = [
            planner.plan(*pair) for pair in zip(self.spec.formula.smooths, resolutions, strict=True)
        ]
        design = replace(self.design, smooths=tuple(term for term, _ in plans))
        curves = [curve for _, found in plans for curve in found]
        if len(curves) > limits.CURVES:
            raise LimitError(
                "too_many_smooths",
                f"The model has {len(curves)} curves; the limit is {limits.CURVES}.",
            )
        many = self.spec.options.family in ("multinomial", "lda")
        predictors = len(self.schema.levels[self.likelihood.response]) - 1 if many else 1
        copies = predictors**2 * (10 if self.spec.options.criterion == "cv" else 1)
        if copies * count_sums(design) > limits.SUMMARY_CELLS / 4:
            design = design.untabulated
        if copies * count_sums(design) > limits.SUMMARY_CELLS:
            raise LimitError(
                "model_too_large",
                f"The model's summary would hold more than {limits.SUMMARY_CELLS:,} numbers. "
                "Use fewer smooths, levels, classes or folds, or a smaller `k`.",
            )
        return replace(self, design=design, curves=curves, resolutions=resolutions)


def set_up(spec: Spec, schema: Schema, rows: Rows) -> Setup:
    weight = spec.weights.key if spec.weights else None
    likelihood = Likelihood(rows, FAMILIES[spec.options.family], spec.response.key, weight)
    terms = linear_terms(spec, schema)
    products, factors = split_terms(terms, schema)
    n, numbers = extent(rows, (*products, (spec.response.key,)))
    penalised = spec.options.penalty != "none"
    _check_rows(
        n,
        rows,
        max(2, _smooth_parameters(spec) + spec.has_intercept + len(terms) * (not penalised)),
    )

    whole_n, whole = (
        (n, numbers)
        if rows.whole is rows
        else extent(rows.whole, (*products, (spec.response.key,)))
    )
    linear = Linear(products, factors, whole.mean(whole_n)[:-1] * spec.has_intercept)
    coding = code(terms, linear, numbers, spec, schema, rows)
    if not penalised:
        _check_rows(n, rows, len(coding.kept) + _smooth_parameters(spec))
    design = Design(linear, (), tuple(offset.key for offset in spec.formula.offsets))
    setup = Setup(spec, schema, likelihood, n, numbers, coding, design, [], ())
    setup = setup.at((0,) * len(spec.formula.smooths))
    if penalised:
        return setup
    if needs_whitening(setup.prior, linear, coding):
        setup = replace(
            setup, design=replace(setup.design, linear=whitened(likelihood, linear, coding))
        )
    if rows.whole is rows:
        check_identified(setup.prior, setup.design, coding, setup.curves, setup.references)
    return setup


def _smooth_parameters(spec: Spec) -> int:
    """The fewest parameters without a penalty that the smooths can do with."""
    total = 0
    for smooth in spec.formula.smooths:
        shape = spec.shape(smooth)
        stated = shape.k or shape.k_min or 0
        lines = 0 if smooth.period else len(smooth.variables)
        total += {"paper": stated or 2, "select": lines + stated, "reml": lines}[spec.method]
    return total


def _check_rows(n: int, rows: Rows, needed: int) -> None:
    if n >= needed:
        return
    if rows.whole is not rows:
        found = f"A training fold has {n:,} rows"
    elif n < rows.n_input:
        found = f"Only {n:,} of the {rows.n_input:,} rows are complete"
        for name, count in Counter(rows.missing()).most_common(1):
            found += f" ({quoted(name)} is missing in {count:,})"
    else:
        found = f"The data has {n:,} rows"
    raise DataError(
        "too_few_rows",
        f"{found}; the model needs at least {needed:,}, one for each parameter. Send more rows, "
        "use fewer terms or a smaller `k`, or add a `penalty`.",
    )


def _check_classes(spec: Spec, classes: tuple[str, ...], totals: Floats, strict: bool) -> None:
    name = quoted(spec.response.name)
    most = 2 if spec.options.family == "binomial" else limits.CLASSES
    if not 2 <= len(classes) <= most:
        wanted = (
            "exactly 2. For more, use `multinomial` or `ordinal`" if most == 2 else f"2 to {most}"
        )
        raise DataError(
            "invalid_response",
            f"Column {name} has {len(classes)} different labels ({listed(classes)}); "
            f"`family={spec.options.family}` needs {wanted}.",
        )
    if strict and not totals.all():
        raise DataError(
            "invalid_response",
            f"Label {quoted(classes[int(totals.argmin())])} of {name} occurs only in rows that are "
            "dropped. Complete those rows, or remove them.",
        )
