"""With effects of groups: the default clusters, and what their correlation means for the search."""

from dataclasses import replace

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
from plm.terms.layout import Layout

_LEAST_CLUSTERS = 20
_SLIGHT = 1.1
_SAMPLED_ROWS, _SAMPLED_CLUSTERS = 30_000, 300


def with_default_cluster(spec: Spec, schema: Schema) -> Spec:
    """Under `cov=auto`, the category of the effects that has the most levels, if it has enough."""
    categories = [each for grouping in spec.formula.groupings for each in grouping.categories]
    units = max(categories, key=lambda each: len(schema.levels[each.key]), default=None)
    if spec.cluster or spec.options.cov != "auto" or not units:
        return spec
    if len(schema.levels[units.key]) < _LEAST_CLUSTERS:
        return spec
    return replace(spec, options=spec.options.model_copy(update={"cluster": units.name}))


def design_effect(problem: Problem, found: Estimate, spec: Spec, schema: Schema) -> float:
    """The clustered variance of the scores of the curves' bends, over that of independent rows.

    The bends are those of bases fixed before the search (Rao and Scott, 1984).
    """
    cluster, working = with_default_cluster(spec, schema).cluster, found.solution.working
    assert isinstance(working, GroupedWorkingModel)
    layout = Layout(problem.coding.kept, problem.references)
    bends = [
        at
        for span, curve in zip(layout.spans, problem.curves, strict=True)
        for at in range(span.start + curve.free.shape[1], span.stop)
    ]
    if not (cluster and bends):
        return 1.0
    order = np.append(np.setdiff1d(np.arange(layout.size), bends), bends)
    root = Cholesky(working.grams[0, 0].reduce(layout)[order[:, None], order], 1e-9).inverse_root()
    directions = root[np.argsort(order), -len(bends) :]
    tables = [working.net_tables(layout.tables(problem.design, directions))]
    key, count = cluster.key, len(schema.levels[cluster.key])
    stride = max(1, min(problem.n // _SAMPLED_ROWS, count // _SAMPLED_CLUSTERS))
    residuals = problem.residuals(found.predictor)

    def each(frame: Frame) -> tuple[Floats, float] | None:
        frame = frame.take(np.flatnonzero(frame.values[key] % stride == 0))
        if not len(frame):
            return None
        chunk = residuals.on(frame)
        chunk.blocks += residuals.predictor.group_blocks(frame)
        scores = chunk.scores(tables, directions[:0])
        entries = np.ones(len(frame)), frame.values[key] // stride, np.arange(len(frame) + 1)
        adder = csc_array(entries, shape=(count // stride + 1, len(frame)))
        return np.asarray(adder @ scores), float(np.vdot(scores, scores))

    sums, squares = problem.rows.total(each) or (np.zeros(1), 0.0)
    # The effects take their share from each row's residual, and none from these sums.
    left = 1 - working.group_edf / problem.n
    effect = left * float(np.vdot(sums, sums)) / max(squares, 1e-300)
    return effect if effect > _SLIGHT else 1.0
