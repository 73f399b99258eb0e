"""The model's document: its coefficients, smooths, metrics and warnings."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.special import ndtr, stdtr

from plm.arrays import Floats
from plm.errors import quoted
from plm.inference.conclusion import Conclusion
from plm.model.curves import FittedCurve, curves_of, predictor_labels
from plm.model.fitted import Fitted
from plm.results import (
    Coefficient,
    Metrics,
    ModelDocument,
    Note,
    PenaltyPath,
    SmoothDocument,
    Trial,
    figure,
)
from plm.smoothing.curve import Choice
from plm.spec.spec import Spec
from plm.terms.coding import INTERCEPT

_FEW_CLUSTERS = 20


@dataclass(frozen=True)
class Draft:
    """A document whose tables and grids are filled in when it is first asked for."""

    spec: Spec
    fitted: Fitted
    outline: ModelDocument
    choices: list[Choice]
    edfs: Floats
    polished: Floats | None

    def __call__(self) -> ModelDocument:
        curves = curves_of(self.spec, self.fitted)
        smooths = [
            self._smooth(curve, choice) for curve, choice in zip(curves, self.choices, strict=True)
        ]
        notes = [
            note
            for curve, choice in zip(curves, self.choices, strict=True)
            for note in _smooth_warnings(curve, choice)
        ]
        return replace(
            self.outline,
            coefficients=self._coefficients(),
            smooths=smooths,
            warnings=self.outline.warnings + notes,
        )

    def _coefficients(self) -> list[Coefficient]:
        uncertainty = self.fitted.uncertainty
        names, estimates = in_caller_terms(self.spec, self.fitted, self.fitted.predictor.theta)
        if self.polished is not None:
            estimates = self.polished[self.fitted.coding.kept]
        if uncertainty is None or self.spec.options.penalty != "none":
            return [
                Coefficient(name, value)
                for name, value in zip(names, estimates.tolist(), strict=True)
            ]
        errors = np.linalg.norm(
            in_caller_terms(self.spec, self.fitted, uncertainty.root)[1], axis=1
        )
        statistics = np.divide(
            estimates, errors, out=np.full(len(errors), np.nan), where=errors > 0
        )
        tails = (
            ndtr(-np.abs(statistics))
            if uncertainty.df is None
            else stdtr(uncertainty.df, -np.abs(statistics))
        )
        margins = uncertainty.critical(0.95) * errors
        table = np.column_stack(
            [errors, statistics, 2 * tails, estimates - margins, estimates + margins]
        )
        return [
            Coefficient(name, value, *map(figure, row))
            for name, value, row in zip(names, estimates.tolist(), table.tolist(), strict=True)
        ]

    def _smooth(self, curve: FittedCurve, choice: Choice) -> SmoothDocument:
        leader, space, shape = choice.leader, curve.term.space, self.spec.shape(curve.smooth)
        offset, slopes, gamma = _formula_of(
            curve, leader.raw, with_line=self.spec.method != "paper"
        )
        trials = [
            Trial(candidate.k, figure(score), candidate.placement, candidate.sigma, weight)
            for candidate, score, weight in zip(
                choice.candidates, choice.scores.tolist(), choice.weights.tolist(), strict=True
            )
        ]
        places = leader.centers.T if leader.k else np.zeros((len(space.axes), 0))
        return SmoothDocument(
            name=curve.name,
            variables=[variable.name for variable in curve.smooth.variables],
            basis=shape.basis or "rbf",
            k=leader.k,
            placement=leader.placement,
            centers=curve.in_caller_units(
                [axis.value(z) for axis, z in zip(space.axes, places, strict=True)]
            ),
            sigma=leader.sigma,
            widths=leader.widths.tolist(),
            gamma=gamma,
            offset=offset,
            slopes=slopes,
            edf=float(curve.share_of(self.edfs).sum()),
            grid=curve.grid(curve.grid_points(shape.grid_size), 0.95),
            selection=[
                trial
                for index, trial in enumerate(trials)
                if index not in choice.rejected and (trial.score is not None or trial.weight)
            ],
            rejected=[trials[index] for index in sorted(choice.rejected)],
        )


def _formula_of(
    curve: FittedCurve, functions: Floats, with_line: bool
) -> tuple[float, list[float], list[float]]:
    """The offset, slopes and γ of ĝ(z) = offset + slopes·z + Σ γⱼφⱼ(z), by least squares."""
    space = curve.term.space
    straight = np.column_stack([space.constant, space.lines])[:, : None if with_line else 0]
    weights = np.linalg.lstsq(np.hstack([straight, functions]), curve.coefficients, rcond=1e-13)[0]
    level, gamma = np.split(weights, [straight.shape[1]])
    slopes = [
        unit / (axis.high - axis.low)
        for unit, axis in zip(level[1:].tolist(), space.axes, strict=False)
    ]
    offset = level[:1].sum() - sum(
        slope * axis.low for slope, axis in zip(slopes, space.axes, strict=False)
    )
    return float(offset), slopes, gamma.tolist()


def in_caller_terms(spec: Spec, fitted: Fitted, theta: Floats) -> tuple[list[str], Floats]:
    """The reported coefficients' names, and their values at parameters (K, or K × r)."""
    predictor, coding = fitted.predictor, fitted.coding
    design = predictor.design
    names = [label + name for label in predictor_labels(spec, fitted) for name in coding.names]
    values = np.concatenate(
        [
            design.linear.in_caller_units(layout.linear(design, theta[span]))[coding.kept]
            for layout, span in zip(predictor.layouts, predictor.spans, strict=True)
        ]
    )
    if spec.options.family != "ordinal":
        return names, values
    # As in R's polr, the cut-points take the intercept's place.
    classes = fitted.schema.levels[spec.response.key]
    cuts = (
        np.concatenate([np.zeros_like(values[:1]), theta[predictor.spans[-1].stop :]]) - values[0]
    )
    return [
        *names[1:],
        *map("|".join, pairwise(classes)),
    ], np.concatenate([values[1:], cuts])


def draft(conclusion: Conclusion, fitted: Fitted, metrics: Metrics) -> Draft:
    estimate, setup = conclusion.estimate, conclusion.estimate.setup
    spec, sandwich = setup.spec, conclusion.sandwich
    lags = {"lags": sandwich.lags} if sandwich and spec.options.cov == "hac" else {}
    classes = fitted.schema.levels.get(spec.response.key)
    outline = ModelDocument(
        formula=str(spec.formula),
        response=spec.response.name,
        method=spec.method,
        family=spec.options.family,
        cov=spec.options.cov,
        options={**spec.settings, **lags},
        n=setup.n,
        n_dropped=setup.rows.n_input - setup.n,
        edf=float(conclusion.edfs.sum()),
        df_residual=conclusion.df_residual,
        levels=list(classes) if classes else None,
        reference_levels=fitted.coding.references,
        coefficients=[],
        smooths=[],
        metrics=metrics,
        path=_path(conclusion, fitted),
        descent=estimate.descent,
        warnings=_warnings(conclusion),
    )
    choices = [choice for each in estimate.choices for choice in each]
    return Draft(spec, fitted, outline, choices, conclusion.edfs, conclusion.polished)


def _path(conclusion: Conclusion, fitted: Fitted) -> PenaltyPath | None:
    net, path = conclusion.estimate.net, conclusion.estimate.path
    if net is None:
        return None
    if path is None:
        return PenaltyPath(net.alpha, net.l1_ratio, [], [], {})
    names, values = in_caller_terms(conclusion.estimate.setup.spec, fitted, path.thetas.T)
    along = {
        name: row for name, row in zip(names, values.tolist(), strict=True) if name != INTERCEPT
    }
    return PenaltyPath(net.alpha, net.l1_ratio, path.alphas.tolist(), path.errors.tolist(), along)


def _warnings(conclusion: Conclusion) -> list[Note]:
    setup, sandwich, notes = conclusion.estimate.setup, conclusion.sandwich, []
    if dropped := setup.rows.n_input - setup.n:
        message = (
            f"{dropped:,} of {setup.rows.n_input:,} rows were dropped, for a missing value or a "
            "weight of 0."
        )
        notes.append(Note("rows_dropped", message))
    if not conclusion.variance > 0:
        notes.append(Note("exact_fit", "The model fits every row exactly, so it has no tests."))
    if sandwich and setup.spec.cluster and sandwich.clusters < _FEW_CLUSTERS:
        message = (
            f"With only {sandwich.clusters} clusters, the intervals are likely to be too narrow."
        )
        notes.append(Note("few_clusters", message))
    return notes


def _smooth_warnings(curve: FittedCurve, choice: Choice) -> list[Note]:
    shape, name, notes = curve.spec.shape(curve.smooth), quoted(curve.name), []
    if choice.leader.k < (shape.k or shape.k_min or 0):
        message = (
            f"{name} has too few distinct values for the k asked for, and uses {choice.leader.k}."
        )
        notes.append(Note("k_capped", message))
    if choice.truncated:
        message = (
            f"The basis functions of {name} are nearly alike on these rows, so it was fitted at "
            f"their numerical rank, with {choice.basis.size} parameters. Use a smaller `k` or a "
            "smaller width."
        )
        notes.append(Note("rank_deficient", message))
    if choice.unguarded:
        message = (
            f"The rows do not pin {name} down over the whole range of z. Use a smaller `k`, or "
            "`method=reml`."
        )
        notes.append(Note("unstable_smooth", message))
    return notes
