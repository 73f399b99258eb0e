"""Putting the diagnostics together, for the training rows or for others."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from plm.cross_products.gram import Gram
from plm.data.loading import load, names_in
from plm.data.rows import Frame, Rows
from plm.data.source import Source, Table
from plm.data.subsample import sample_rows
from plm.diagnostics.assumptions import Assumptions, run_tests
from plm.diagnostics.classification import classification
from plm.diagnostics.collinearity import concurvity, inflation, shares_left
from plm.diagnostics.drift import drift
from plm.diagnostics.findings import findings
from plm.diagnostics.influence import influence
from plm.diagnostics.noise import NoiseFacts, cautious_covariance
from plm.diagnostics.panel import on_instruments, projected_influence, without_invalid_tests
from plm.diagnostics.residual_sums import ResidualSums, scan
from plm.diagnostics.sample import plotted_residuals
from plm.diagnostics.smooth_tests import smooth_checks
from plm.diagnostics.stability import stability
from plm.errors import DataError, quoted
from plm.estimators.alternation import Estimate
from plm.estimators.problem import Problem
from plm.estimators.working import Likelihood
from plm.families.error_sums import ErrorSums
from plm.inference.infer import Inference
from plm.model.curves import curves_of
from plm.model.model import Model
from plm.noise.residuals import Residuals, Tables
from plm.results import Anova, Diagnostics, Influence, Metrics, SmoothChecks, Test, figure
from plm.terms.layout import Basis, Layout

_TRAINING_ONLY = "This is computed on the training rows only."


@np.errstate(all="ignore")
def on_training_rows(
    model: Model, problem: Problem, estimate: Estimate, inference: Inference, sample: Frame
) -> Diagnostics:
    scores, information = inference.scores, inference.scores.information
    checks = _RowChecks(
        model,
        problem.rows,
        sample,
        scores.residuals,
        inference.errors,
        problem.references,
        scores.df_residual,
    )
    found = checks.scan(None if estimate.net else estimate.predictor.tables_of(information.root))
    assumptions = checks.assumptions(found, refit=bool(estimate.net))
    curves = curves_of(model.spec, model.fitted)
    cautious = cautious_covariance(problem, estimate, inference.covariance)
    report = replace(
        checks.report(
            assumptions, problem.cross_products, inference.total.squares, inference.f_test
        ),
        metrics=model.metrics,
        smooths=smooth_checks(problem, estimate, inference.covariance, cautious, curves),
        influence=influence(found.extremes if found else None, information.edf, scores.variance),
        stability=stability(model, estimate),
    )
    if estimate.first_stage or estimate.predictor.groups:
        report = replace(report, influence=projected_influence(inference.covariance.scores))
    noise = NoiseFacts.of(model).with_found(model, cautious.scores.noise)
    return _with_findings(report, model, noise, assumptions)


@np.errstate(all="ignore")
def diagnose(model: Model, data: Table | Source) -> Diagnostics:
    """The model judged on other rows. Those that it cannot predict are dropped and counted.

    Without a response, there is only `drift`.
    """
    moved = drift(model.spec, model.fitted, data)
    if not moved.drift.n:
        raise DataError("too_few_rows", "The data has 0 rows.")
    names = names_in(data)
    has_response = all(name in names for name in model.spec.response.columns)
    report = _on_labelled_rows(model, data) if has_response else None
    report = report or _unlabelled(model, moved.n_scored, moved.drift.n)
    return replace(report, drift=moved.drift, findings=moved.findings + report.findings)


def _unlabelled(model: Model, n: int, n_input: int) -> Diagnostics:
    reason = (
        f"No row that the model can predict has the response, {quoted(model.spec.response.name)}."
    )
    absent = Test(reason=reason)
    return Diagnostics(
        n=n,
        n_dropped=n_input - n,
        metrics=Metrics(),
        anova=Anova(None, None, None, absent),
        tests=dict.fromkeys(run_tests(None, model.fitted.family), absent),
        vif={},
        condition_number=None,
        share_left={},
        smooths=[],
        influence=Influence(reason=_TRAINING_ONLY),
        stability={},
        classification=None,
        sample=None,
        findings=[],
    )


def _on_labelled_rows(model: Model, data: Table | Source) -> Diagnostics | None:
    rows, likelihood = _open(model, data)
    predictor = model.fitted.predictor
    errors = likelihood.error_sums(predictor, model.fitted.origin)
    if errors is None:
        return None
    sample = sample_rows(model.spec, model.fitted.schema, rows, errors.n)
    residuals = Residuals(predictor, likelihood.family, likelihood.response, likelihood.weight)
    bases = [Basis(basis.columns) for basis in predictor.layouts[0].bases]
    checks = _RowChecks(
        model, rows, sample, residuals, errors, bases, errors.n - model._outline.edf
    )
    found, elsewhere = checks.scan(None), Test(reason=_TRAINING_ONLY)
    gram = (
        found.gram
        if found and likelihood.family.is_least_squares
        else likelihood.cross_products(predictor.design)
    )
    assumptions = checks.assumptions(found, refit=True)
    smooths = [
        SmoothChecks(
            curve.name,
            elsewhere,
            elsewhere,
            elsewhere,
            concurvity(gram, predictor.layouts[curve.number], curve),
        )
        for curve in curves_of(model.spec, model.fitted)
    ]
    report = replace(
        checks.report(assumptions, gram, errors.total_squares, elsewhere), smooths=smooths
    )
    return _with_findings(report, model, NoiseFacts.of(model), assumptions)


def _open(model: Model, data: Table | Source) -> tuple[Rows, Likelihood]:
    spec, fitted = model.spec, model.fitted
    names = names_in(data)
    weights, time = (v.name if v and v.name in names else None for v in (spec.weights, spec.time))
    columns = {"weights": weights, "time": time, "cluster": None, "coordinates": None}
    formula = replace(spec.formula, instruments=())
    present = replace(spec, formula=formula, options=spec.options.model_copy(update=columns))
    _, complete = load(data, [present], present.variables, fitted.schema)

    def known(part: Frame) -> Frame:
        unseen = fitted.coding.unseen(fitted.predictor.design.linear, part.values)
        return part if unseen is None else part.take(np.flatnonzero(~unseen))

    rows = replace(complete, map=lambda task: complete.map(lambda part: task(known(part))))
    weight = present.weights.key if present.weights else None
    return rows, Likelihood(rows, fitted.family, spec.response.key, weight)


@dataclass(frozen=True)
class _RowChecks:
    """The checks that are made alike on the training rows and on others."""

    model: Model
    rows: Rows
    sample: Frame
    """The rows that the plots describe."""
    residuals: Residuals
    errors: ErrorSums
    plain_bases: Sequence[Basis]
    """For each curve, a basis with no penalty."""
    df_residual: float

    def scan(self, root: Tables | None) -> ResidualSums | None:
        errors = self.errors
        if not self.residuals.family.has_residuals or not errors.loss > 0:
            return None
        centre = self.model.fitted.origin + errors.level / errors.weight
        spread = math.sqrt(max(errors.total_squares, errors.squares) / errors.weight)
        return scan(self.rows, self.residuals, root, centre, spread)

    def assumptions(self, found: ResidualSums | None, refit: bool) -> Assumptions | None:
        layout = self.residuals.predictor.layouts[0]
        bases = [
            plain if own.shrunk else own
            for own, plain in zip(layout.bases, self.plain_bases, strict=True)
        ]
        with_constant = Layout(np.union1d([0], layout.kept), tuple(bases))
        df = self.errors.n - layout.size if refit and not layout.ridge.any() else self.df_residual
        return Assumptions(found, layout, with_constant, refit, df) if found else None

    def report(
        self, assumptions: Assumptions | None, gram: Gram, total: float, f: Test
    ) -> Diagnostics:
        spec, fitted, errors, rows = self.model.spec, self.model.fitted, self.errors, self.rows
        family, linear = self.residuals.family, fitted.predictor.design.linear
        anova = Anova(
            None,
            None,
            None,
            Test(reason=f"Sums of squares do not apply to `family={spec.options.family}`."),
        )
        if family.is_least_squares:
            sst, sse = total / errors.mean_weight, errors.squares / errors.mean_weight
            anova = Anova(figure(sst), figure(sst - sse), figure(sse), f)
        vif, condition = inflation(gram, linear, fitted.coding)
        classes = fitted.classes(spec)
        bins, sample = plotted_residuals(
            spec, fitted, self.sample, self.residuals, errors.mean_weight
        )
        return Diagnostics(
            n=errors.n,
            n_dropped=rows.n_data - errors.n,
            metrics=family.metrics(errors),
            anova=anova,
            tests=run_tests(assumptions, family),
            vif=vif,
            condition_number=condition,
            share_left=shares_left(gram, linear, fitted.coding, self.plain_bases),
            smooths=[],
            influence=Influence(reason=_TRAINING_ONLY),
            stability={},
            classification=classification(rows, self.residuals, classes, errors.n)
            if classes
            else None,
            sample=sample,
            bins=bins,
            findings=[],
        )


def _with_findings(
    report: Diagnostics, model: Model, noise: NoiseFacts, assumptions: Assumptions | None
) -> Diagnostics:
    report = without_invalid_tests(report, model._outline)
    found = findings(report, model.spec, noise, assumptions.shape if assumptions else (0.0, 0.0))
    return replace(report, findings=[*on_instruments(model._outline), *found])
