"""`cov=auto` with effects of groups, or with several kinds of cluster."""

import math
from functools import cached_property

import numpy as np

from plm.arrays import Floats, Ints
from plm.data.schema import Schema
from plm.inference.covariances.automatic import MODEL_FLOOR, Jackknife, automatic, is_variance_free
from plm.inference.covariances.base import Classical, Covariance, Scores
from plm.inference.covariances.by_row import Hc2
from plm.inference.covariances.clustered import Clustered
from plm.inference.covariances.modelled import raised
from plm.inference.covariances.newey_west import NeweyWest
from plm.linalg import row_squares
from plm.noise.residuals import Tables
from plm.spec.spec import Spec


def safest(scores: Scores, spec: Spec, schema: Schema) -> Covariance:
    if len(spec.clusters) > 1 and spec.family.has_likelihood and not spec.is_penalised:
        return SafeMultiway(scores, spec, schema)
    if not spec.formula.groupings:
        return automatic(scores, spec, schema)
    if spec.cluster:
        return GroupedJackknife(scores, spec, schema)
    if spec.time:
        return NeweyWest(scores, spec, schema)
    is_free = scores.residuals.family.may_be_overdispersed or scores.residuals.weight
    return (FewGroups if is_free else Classical)(scores, spec, schema)


def uses_score_squares(spec: Spec) -> bool:
    """Whether the pass that sums the errors had better sum the scores' squares too."""
    is_plain = spec.family.has_residuals and not (spec.is_penalised or spec.formula.groupings)
    return spec.chooses_covariance and is_plain and is_variance_free(spec)


class FewGroups(Hc2):
    """A slope that rests on the differences between a few random groups has as few degrees of
    freedom. All coefficients get those of the worst slope, or of the intercept if it is alone.
    """

    is_automatic = True

    @cached_property
    def df(self) -> float:
        information, residuals = self.scores.information, self.scores.residuals
        count, root = len(residuals.predictor.layouts[0].kept), information.root
        slopes = root[int(count > 1 and 0 in residuals.predictor.layouts[0].kept) : count]
        directions = root @ slopes.T / np.sqrt(row_squares(slopes))
        priors = residuals.priors(residuals.projected(residuals.predictor.tables_of(directions)))
        # Satterthwaite's rule, where a factor's edf is its spare levels times its share.
        inverse = np.full(len(slopes), 1 / super().df)
        for number, (rows, _) in priors.items():
            inverse += row_squares(rows.T) / max(information.group_edfs[number], 1.0)
        return float(1 / inverse.max()) if priors and len(slopes) else super().df


class SafeMultiway(Clustered):
    """Never below the jackknife of any one kind of cluster, as the plain difference can be."""

    is_automatic = True
    unseen = Jackknife.unseen

    def root(self) -> Floats:
        root = super().root()
        for cluster in self.spec.clusters:
            floor = safest(self.scores, self.spec.clustered_by(cluster.name), self.schema).root()
            root = raised(root, floor, np.arange(len(root)), lift=True)
        return root


class GroupedJackknife(Jackknife):
    """A cluster is left out with the effects that lie within it."""

    def root(self) -> Floats:
        floor = self.scores.information.root * math.sqrt(MODEL_FLOOR * self.scores.variance)
        return raised(self._root_with(self._left_out), floor, np.arange(len(floor)), lift=True)

    def _left_out(self, tables: Tables, extra: Floats) -> Floats:
        """The other effects are not refitted, so their share of the residuals is made up for."""
        edfs, left = self.scores.information.group_edfs, self.scores.df_residual
        shared = sum(edf for number, edf in enumerate(edfs) if number not in self.clustered_groups)
        return super()._left_out(tables, extra) * (1 + shared / left)

    def _leverages(self, tables: Tables) -> Floats:
        total = super()._leverages(tables)
        for clusters, rows in self._priors(tables):
            total += np.bincount(clusters, row_squares(rows), self.levels)
        return total

    def _information_times(self, tables: Tables, directions: Floats) -> Floats:
        total = super()._information_times(tables, directions)
        for clusters, rows in self._priors(tables):
            moves = np.einsum("lr,lr->l", rows, directions[clusters])
            np.add.at(total, clusters, rows * moves[:, None])
        return total

    def _priors(self, tables: Tables) -> list[tuple[Ints, Floats]]:
        return [
            (self.clustered_groups[number][self.key], rows)
            for number, (rows, _) in self.scores.residuals.priors(tables).items()
            if number in self.clustered_groups
        ]
