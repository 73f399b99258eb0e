"""The folds of `cv` and of a comparison."""

from collections.abc import Callable, Sequence

import numpy as np

from plm.data.dealing import (
    Assignment,
    Consecutive,
    WholeGroups,
    check_enough,
    consecutive,
    first_usable,
    shuffled,
)
from plm.data.folds import Folds
from plm.data.rows import Rows
from plm.data.schema import Schema
from plm.spec.options import FoldOptions
from plm.spec.spec import Spec
from plm.spec.terms import Variable


def make_folds(
    rows: Rows,
    specs: Sequence[Spec],
    schema: Schema,
    options: FoldOptions,
    group: Variable | None = None,
) -> Folds:
    """As `options` say. By default: whole clusters, or else blocks of time, or else rows.

    Rows that share noise would otherwise give each other's answers away.
    """
    first, folds, seed = specs[0], options.folds, specs[0].options.seed
    if group:
        check_enough(count := len(schema.levels[group.key]), folds, "groups")
        return Folds(rows, WholeGroups(folds, count, seed, group.key))
    if options.rolling or (options.shuffle is False and first.time):
        return Folds(rows, consecutive(first, rows, folds + options.rolling))
    choices: list[Callable[[], Assignment]] = []
    if cluster := next((spec.cluster for spec in specs if spec.cluster), None):
        choices.append(lambda: _of_clusters(cluster.key, schema, options, seed))
    if options.shuffle is None and any(spec.is_ordered for spec in specs):
        choices.append(lambda: consecutive(first, rows, folds))
    if assign := first_usable(choices, rows, specs, schema):
        return Folds(rows, assign)
    if options.shuffle is False:
        return Folds(rows, consecutive(first, rows, folds))
    return Folds(rows, shuffled(first, rows, folds, seed))


def _of_clusters(key: str, schema: Schema, options: FoldOptions, seed: int) -> Assignment:
    """With fewer clusters than folds, each cluster is a fold."""
    count = len(schema.levels[key])
    folds = min(options.folds, count)
    if options.shuffle is False:
        return Consecutive(folds, tuple((np.arange(1, folds) * count / folds).tolist()), key)
    return WholeGroups(folds, count, seed, key)
