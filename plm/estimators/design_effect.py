"""With effects of groups: the clusters in which noise is correlated, and what that costs."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from plm.arrays import Floats
from plm.data.rows import Frame
from plm.data.schema import Schema
from plm.estimators.alternation import Estimate
from plm.estimators.grouped import GroupedWorkingModel
from plm.estimators.problem import Problem
from plm.linalg import Cholesky
from plm.spec.spec import Spec
from plm.spec.terms import Variable
from plm.terms.layout import Layout

_MANY, _FEWEST = 20, 5
"""So many clusters cost little power. Fewer are used only on evidence."""
_EVIDENCE = 2.0
"""In standard deviations of a design effect."""
_SLIGHT = 1.1
_MOST_SLOPES, _WAVES = 20, 6
_SAMPLED_ROWS, _SAMPLED_CLUSTERS = 30_000, 300


@dataclass(frozen=True)
class Clustering:
    default: str | None = None
    """The column that `cov=auto` clusters by, where the caller named none."""
    inflation: float = 1.0
    """The design effect on the curves."""


def clustering(problem: Problem, found: Estimate, spec: Spec, schema: Schema) -> Clustering:
    """The units of a panel need not have more levels than its periods, so the residuals decide.

    Without clear evidence for another, the clusters are the category with the most levels.
    """
    counts = {each: len(schema.levels[each.key]) for each in _candidates(spec, schema)}
    largest = max(counts, key=counts.__getitem__, default=None)
    is_settled = largest is None or (len(counts) == 1 and counts[largest] >= _MANY)
    if not problem.curves and (spec.clusters or is_settled):
        return Clustering(largest.name if largest and not spec.clusters else None)
    scores, sizes = _Scores(problem, found), {v.key: len(schema.levels[v.key]) for v in spec.ids}
    effects = {each: scores.design_effects(each.key, sizes) for each in counts}
    if spec.clusters or not largest:
        return Clustering(None, max((each[1] for each in effects.values()), default=1.0))
    evidence = {
        each: max(effects[each]) / (1 + _EVIDENCE * math.sqrt(2 / count))
        for each, count in counts.items()
    }
    best = max(evidence, key=evidence.__getitem__)
    if evidence[best] > 1:
        return Clustering(best.name, effects[best][1])
    return (
        Clustering(largest.name, effects[largest][1]) if counts[largest] >= _MANY else Clustering()
    )


def _candidates(spec: Spec, schema: Schema) -> list[Variable]:
    if spec.clusters or not spec.chooses_covariance:
        return spec.clusters
    # Along `time`, Newey and West's errors serve few units better.
    least = _MANY if spec.time else _FEWEST
    return [
        each
        for each in spec.ids
        if len(schema.levels[each.key]) >= least and each.name != spec.options.time
    ]


class _Scores:
    """Along the first slopes, and along the bends of bases that were fixed before the search."""

    def __init__(self, problem: Problem, found: Estimate) -> None:
        working, layout = found.solution.working, Layout(problem.coding.kept, problem.references)
        assert isinstance(working, GroupedWorkingModel)
        bends = [
            at
            for span, curve in zip(layout.spans, problem.curves, strict=True)
            for at in range(span.start + curve.free.shape[1], span.stop)
        ]
        slopes = [*range(int(problem.coding.has_intercept), len(layout.kept))][:_MOST_SLOPES]
        matrix = working.grams[0, 0].reduce(layout)
        directions = np.hstack([_partialled(matrix, slopes), _partialled(matrix, bends)])
        self._tables = [working.net_tables(layout.tables(problem.design, directions))]
        self._problem, self._residuals = problem, problem.residuals(found.predictor)
        # The effects take their share from each row's residual, and none from a cluster's sum.
        self._slopes, self._left = len(slopes), 1 - working.group_edf / problem.n

    def design_effects(self, key: str, sizes: dict[str, int]) -> tuple[float, float, float]:
        """The clustered variance over that of independent rows: for the slopes, for the bends, and
        for slow waves along another category, which show serial correlation if that is the time.
        """
        count, other = (
            sizes[key],
            max(sizes.keys() - {key}, key=lambda k: (sizes[k], k), default=None),
        )
        waves = np.zeros((0, 0))
        if other:
            places = (np.arange(sizes[other]) + 0.5) / sizes[other]
            waves = np.cos(
                np.pi * np.outer(places, np.arange(1, 1 + min(_WAVES, len(places) // 4)))
            )
        residuals, tables, width = self._residuals, self._tables, self._tables[0][0].shape[1]
        stride = max(1, min(self._problem.n // _SAMPLED_ROWS, count // _SAMPLED_CLUSTERS))

        def each(frame: Frame) -> tuple[Floats, Floats] | None:
            frame = frame.take(np.flatnonzero(frame.values[key] % stride == 0))
            if not len(frame):
                return None
            chunk = residuals.on(frame)
            chunk.blocks += residuals.predictor.group_blocks(frame)
            scores = chunk.scores(tables, np.zeros((0, width)))
            if other:
                scores = np.hstack([scores, waves[frame.values[other]] * chunk.pearson[:, None]])
            entries = np.ones(len(frame)), frame.values[key] // stride, np.arange(len(frame) + 1)
            adder = csc_array(entries, shape=(count // stride + 1, len(frame)))
            return np.asarray(adder @ scores), np.einsum("nr,nr->r", scores, scores)

        if not (width and (found := self._problem.rows.total(each))):
            return 1.0, 1.0, 1.0
        sums, squares = found
        slopes, bends, serial = (
            float(self._left * (sums[:, span] ** 2).sum() / max(squares[span].sum(), 1e-300))
            for span in (slice(self._slopes), slice(self._slopes, width), slice(width, None))
        )
        return slopes, bends if bends > _SLIGHT else 1.0, serial


def _partialled(matrix: Floats, columns: list[int]) -> Floats:
    """Orthonormal combinations that span these columns, less what the others explain."""
    order = np.array([*np.setdiff1d(np.arange(len(matrix)), columns), *columns], dtype=np.intp)
    root = Cholesky(matrix[order[:, None], order], 1e-9).inverse_root()
    return root[np.argsort(order), len(matrix) - len(columns) :]
