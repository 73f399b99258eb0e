"""What the model's document says of one smooth."""

import numpy as np

from plm.arrays import Floats
from plm.errors import quoted
from plm.model.curves import FittedCurve
from plm.results import FunctionAxis, Note, SmoothDocument, SmoothFunction, Trial, figure
from plm.smoothing.curve import Choice
from plm.smoothing.methods import method_of


def smooth_document(curve: FittedCurve, choice: Choice, edfs: Floats) -> SmoothDocument:
    leader, grid, shape = choice.leader, curve.term.grid, curve.spec.shape(curve.smooth)
    offset, slopes, gamma = _formula_of(curve, leader.raw, with_line=method_of(curve.spec).adapts)
    trials = [
        Trial(candidate.k, figure(score), candidate.placement, candidate.sigma, weight)
        for candidate, score, weight in zip(
            choice.candidates, choice.scores.tolist(), choice.weights.tolist(), strict=True
        )
    ]
    places = leader.centers.T if leader.k else np.zeros((len(grid.axes), 0))
    return SmoothDocument(
        name=curve.name,
        variables=[variable.name for variable in curve.smooth.variables],
        basis=shape.basis or grid.basis,
        k=leader.k,
        placement=leader.placement,
        centers=curve.in_caller_units(
            [axis.value(z) for axis, z in zip(grid.axes, places, strict=True)]
        ),
        sigma=leader.sigma,
        widths=leader.widths.tolist(),
        gamma=gamma,
        offset=offset,
        slopes=slopes,
        edf=float(curve.share_of(edfs).sum()),
        grid=curve.with_bands(curve.grid_points(shape.grid_size), 0.95),
        selection=[
            trial
            for index, trial in enumerate(trials)
            if index not in choice.rejected and (trial.score is not None or trial.weight)
        ],
        rejected=[trials[index] for index in sorted(choice.rejected)],
        function=_function_of(curve),
    )


def _function_of(curve: FittedCurve) -> SmoothFunction:
    grid, axes = curve.term.grid, []
    for axis, division, reach in zip(grid.axes, grid.divisions, curve.reach.T, strict=True):
        strength, at = (axis.focus.strength, axis.focus.at) if axis.focus else (None, None)
        axes.append(FunctionAxis(axis.low, axis.high, strength, at, *division, reach.tolist()))
    parts = (part.tolist() for part in grid.parts_of(curve.coefficients))
    return SmoothFunction(grid.form, axes, *parts)


def _formula_of(
    curve: FittedCurve, functions: Floats, with_line: bool
) -> tuple[float, list[float], list[float]]:
    """The offset, slopes and γ of ĝ(z) = offset + slopes·z + Σ γⱼφⱼ(z), by least squares."""
    grid = curve.term.grid
    straight = np.column_stack([grid.constant, grid.lines])[:, : None if with_line else 0]
    axes = [grid.axes[i] for i in grid.sloped]
    weights = np.linalg.lstsq(np.hstack([straight, functions]), curve.coefficients, rcond=1e-13)[0]
    level, gamma = np.split(weights, [straight.shape[1]])
    slopes = [
        unit / (axis.high - axis.low) for unit, axis in zip(level[1:].tolist(), axes, strict=False)
    ]
    offset = level[:1].sum() - sum(
        slope * axis.low for slope, axis in zip(slopes, axes, strict=False)
    )
    return float(offset), slopes, gamma.tolist()


def smooth_warnings(curve: FittedCurve, choice: Choice) -> list[Note]:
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
