"""Diagnostics with effects of groups or with instruments."""

from collections.abc import Iterator
from dataclasses import replace

from plm.data.rows import Frame
from plm.diagnostics.influence import Extremes, InfluenceTracker, influence
from plm.errors import listed
from plm.inference.covariances import Scores
from plm.results import Diagnostics, Influence, ModelDocument, Note, Test

_WEAK = 10
_INVALID = 0.01
_NEED_PLAIN_RESIDUALS = ("durbin_watson", "breusch_godfrey", "reset")


def without_invalid_tests(report: Diagnostics, model: ModelDocument) -> Diagnostics:
    if not (model.absorbed or model.random_effects or model.instruments):
        return report
    absent = Test(reason="This test does not hold with effects of groups, or with instruments.")
    return replace(report, tests=report.tests | dict.fromkeys(_NEED_PLAIN_RESIDUALS, absent))


def projected_influence(scores: Scores) -> Influence:
    """From rows that are net of their groups' effects, and instrumented."""
    residuals, information = scores.residuals, scores.information
    tracker = InfluenceTracker(residuals, residuals.lengths(information.root))

    def step(chunks: Iterator[Frame]) -> Extremes | None:
        found = None
        for frame in chunks:
            chunk = residuals.on(frame)
            found = tracker.update(found, frame, chunk, chunk.pearson**2)
        return found

    found = scores.rows.reduce(step) if scores.scale > 0 else None
    return influence(found, information.edf, scores.variance)


def on_instruments(model: ModelDocument) -> Iterator[Note]:
    if not (found := model.instruments):
        return
    strengths = {each.name: each.effective_f for each in found.first_stage}
    if weak := {name: f for name, f in strengths.items() if f is not None and f < _WEAK}:
        remedy = "Look for stronger ones"
        if found.anderson_rubin is not None:
            remedy = "Use the Anderson–Rubin set in `instruments`, which holds all the same"
        yield Note(
            "weak_instruments",
            f"The instruments hardly move {listed(weak)} (effective F = {min(weak.values()):.1f}, "
            f"below {_WEAK}), so the estimate is biased and its interval may miss. {remedy}.",
        )
    if (p_value := found.overidentification.p_value) is not None and p_value < _INVALID:
        yield Note(
            "invalid_instruments",
            f"The instruments disagree about the coefficients (p = {p_value:.2g}). Some may act on "
            "the response directly, and belong among the terms.",
        )
