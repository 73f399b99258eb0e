"""The model's document: its coefficients, smooths, metrics and warnings."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from plm.arrays import Floats, Ints
from plm.estimators.alternation import Estimate
from plm.estimators.problem import Problem
from plm.inference.fitted import Fitted
from plm.inference.infer import Inference
from plm.model.coefficients import coefficients, in_caller_terms
from plm.model.curves import curves_of
from plm.model.panel_document import with_panel
from plm.model.smooth_document import smooth_document, smooth_warnings
from plm.noise.variance import FITTED
from plm.results import Metrics, ModelDocument, Noise, Note, PenaltyPath
from plm.smoothing.curve import Choice
from plm.spec.spec import Spec
from plm.terms.coding import INTERCEPT


@dataclass(frozen=True)
class LazyDocument:
    """A document whose tables and grids are filled in when it is first asked for."""

    spec: Spec
    fitted: Fitted
    outline: ModelDocument
    choices: list[Choice]
    edfs: Floats
    polished: Floats | None
    unseen: Ints
    levels: tuple["LazyDocument", ...] = ()
    """Of several quantile levels, this outline is the middle one's, and the tables are of all."""

    def __call__(self) -> ModelDocument:
        smooths = [
            smooth_document(curve, choice, part.edfs)
            for part in self.levels or (self,)
            for curve, choice in zip(curves_of(part.spec, part.fitted), part.choices, strict=True)
        ]
        return replace(self.without_smooths, smooths=smooths)

    @cached_property
    def without_smooths(self) -> ModelDocument:
        """Their grids and bands take a third as long as a small fit."""
        with np.errstate(all="ignore"):
            table = [
                each
                for part in self.levels or (self,)
                for each in coefficients(part.spec, part.fitted, part.polished, part.unseen)
            ]
        return replace(self.outline, coefficients=table, warnings=self.warnings())

    def warnings(self) -> list[Note]:
        if self.levels:
            return list(dict.fromkeys(chain(*(level.warnings() for level in self.levels))))
        pairs = zip(curves_of(self.spec, self.fitted), self.choices, strict=True)
        return [*self.outline.warnings, *chain(*(smooth_warnings(*pair) for pair in pairs))]


def describe(
    spec: Spec,
    fitted: Fitted,
    problem: Problem,
    found: Estimate,
    inference: Inference,
    metrics: Metrics,
) -> LazyDocument:
    scores = inference.scores
    outline = ModelDocument(
        formula=str(spec.formula),
        response=spec.response.name,
        method=spec.method,
        family=spec.family.name,
        family_parameters=fitted.family.parameters,
        cov=spec.options.cov,
        options=spec.settings,
        n=scores.n,
        n_dropped=scores.rows.n_data - scores.n,
        edf=scores.information.edf,
        df_residual=scores.df_residual,
        levels=list(fitted.classes(spec)) or None,
        reference_levels=fitted.coding.references,
        coefficients=[],
        smooths=[],
        metrics=metrics,
        path=_path(spec, fitted, found),
        descent=found.descent,
        noise=_noise(spec, inference),
        warnings=_warnings(problem, scores.scale) + inference.covariance.warnings,
    )
    choices = list(chain(*found.choices))
    outline, edfs = with_panel(outline, spec, fitted, found, inference), scores.information.edfs
    return LazyDocument(
        spec, fitted, outline, choices, edfs, found.polished, inference.covariance.unseen
    )


def _noise(spec: Spec, inference: Inference) -> Noise:
    scores, covariance = inference.scores, inference.covariance
    found = Noise(covariance.name, **covariance.details)  # type: ignore[arg-type]
    if found.clusters and not spec.cluster and covariance.spec.cluster:
        found = replace(found, along=covariance.spec.cluster.name)
    if not (noise := scores.noise):
        return found
    names = {FITTED: FITTED} | {variable.key: variable.name for variable in spec.predictors}
    dispersion = scores.variance / scores.residuals.family.unit_weight(inference.errors.mean_weight)
    found = replace(
        found,
        dispersion=dispersion if dispersion > 1 and not spec.family.has_scale else None,
        variance_follows=[names[factor.key] for factor in noise.variance.factors],
        reweighted=noise.is_applied,
    )
    if not (shared := noise.correlation):
        return found
    rho = shared.share * shared.rho if shared.groups.are_times else None
    icc = shared.share if shared.groups.are_shared else None
    return replace(found, along=shared.groups.name, rho=rho, icc=icc)


def _path(spec: Spec, fitted: Fitted, found: Estimate) -> PenaltyPath | None:
    net, path = found.net, found.path
    if net is None:
        return None
    if path is None:
        return PenaltyPath(net.alpha, net.l1_ratio, [], [], {})
    names, values = in_caller_terms(spec, fitted, path.thetas.T)
    along = {
        name: row for name, row in zip(names, values.tolist(), strict=True) if name != INTERCEPT
    }
    return PenaltyPath(net.alpha, net.l1_ratio, path.alphas.tolist(), path.errors.tolist(), along)


def _warnings(problem: Problem, scale: float) -> list[Note]:
    notes, n_input = [*problem.notes], problem.rows.n_data
    if problem.n_trimmed:
        message = (
            f"{problem.n_trimmed:,} of {n_input:,} rows were dropped, because an absorbed effect "
            "would fit them exactly: each is alone in its level, or in one that never varies."
        )
        notes.append(Note("singletons_dropped", message))
    if dropped := n_input - problem.n - problem.n_trimmed:
        message = (
            f"{dropped:,} of {n_input:,} rows were dropped, for a missing value or a weight of 0."
        )
        notes.append(Note("rows_dropped", message))
    if not scale > 0:
        notes.append(Note("exact_fit", "The model fits every row exactly, so it has no tests."))
    return notes
