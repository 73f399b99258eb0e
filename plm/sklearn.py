"""scikit-learn estimators. Importing this module needs scikit-learn; `import plm` does not."""

import warnings
from collections.abc import Container, Mapping
from dataclasses import replace
from typing import Any, Self

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from plm.api import fit
from plm.arrays import Array, Floats, Ints
from plm.columns import Column, Text, as_column
from plm.errors import PlmError, PlmWarning, SpecError
from plm.results import Prediction
from plm.signatures import add_descriptions, add_keywords
from plm.spec.declared import check_names
from plm.spec.options import Options
from plm.spec.spec import specify

_FIELDS = {
    name: field
    for name, field in Options.model_fields.items()
    # X and y say what these would.
    if name not in ("formula", "y", "x")
}
_SEPARATED = (
    "Some features predict the class perfectly, so a weak prior keeps the estimates finite. "
    "Use the predictions, but not the standard errors."
)


class Refusal(PlmError, ValueError):
    """scikit-learn expects bad input to raise a `ValueError`."""


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(self, z: Any = None, *, family: str | None = None, **options: Any) -> None:
        check_names(options, _FIELDS)
        for name, field in _FIELDS.items():
            setattr(self, name, options.get(name, field.default))
        self.z, self.family = z, family

    def _columns(self, X: Any, fitting: bool) -> dict[str, Any]:
        """A data frame keeps its types, so that text is a category. An array's are x0, x1…"""
        if not nw.dependencies.is_into_dataframe(X):
            X = validate_data(self, X, reset=fitting, ensure_min_samples=1 + fitting)
            columns = list(X.T)
        else:
            validate_data(self, X, reset=fitting, skip_check_array=True)
            columns = [column.to_native() for column in nw.from_native(X).iter_columns()]
        return dict(zip(self._names(), columns, strict=True))

    def _names(self) -> list[str]:
        numbered = [f"x{position}" for position in range(self.n_features_in_)]
        return list(getattr(self, "feature_names_in_", numbered))

    def _by_name(self, z: Any) -> Any:
        """`z` with each position in it replaced by that column's name."""
        if isinstance(z, int | np.integer):
            if not -self.n_features_in_ <= z < self.n_features_in_:
                raise SpecError(
                    "invalid_option", f"`z` is {z}, but X has {self.n_features_in_} feature(s)."
                )
            return self._names()[z]
        if isinstance(z, Mapping):
            return {**z, **{key: self._by_name(z[key]) for key in ("name", "by") if key in z}}
        return [*map(self._by_name, z)] if isinstance(z, list | tuple | np.ndarray) else z

    def _target(self, y: Any) -> Array:
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        target: Array = check_array(
            column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y"
        )
        return target

    def _fit(self, columns: dict[str, Any], y: Column, **settled: Any) -> Self:
        response = _unused("y", columns)
        try:
            options = self.get_params() | {"y": response, "z": self._by_name(self.z)} | settled
            if options["alpha"] is not None and options["penalty"] == "none":
                options["penalty"] = "ridge"
            # Some options are refused unless there is a linear term, so one stands in for them.
            used = specify(**options, x=_unused("x", columns)).needs
            linear = [name for name in columns if name not in used]
            self.model_ = fit({**columns, response: y}, **options, x=linear)
        except PlmError as error:
            raise Refusal(error.code, error.message) from None
        descent = self.model_.document.descent
        self.n_iter_ = descent.iterations if descent else 1
        return self

    def _predict(self, X: Any) -> Prediction:
        check_is_fitted(self, "model_")
        try:
            prediction = self.model_.predict(self._columns(X, fitting=False))
        except PlmError as error:
            raise Refusal(error.code, error.message) from None
        for skipped in prediction.skipped:
            raise Refusal("skipped_row", f"Row {skipped.row} has no prediction: {skipped.reason}")
        return prediction


class PLMRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A partially linear model for a numeric target.

    `z` names the smooth columns, or gives their positions. All others are linear, but for those
    that an option such as `weights` names. `alpha` alone means a ridge penalty. The fitted
    `plm.Model` is `model_`.
    """

    def fit(self, X: Any, y: Any) -> Self:
        target = self._target(y).astype(np.float64)
        return self._fit(self._columns(X, fitting=True), target)

    def predict(self, X: Any) -> Floats:
        return self._predict(X).predictions


class PLMClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A partially linear model for labels: by default logistic for two, and else multinomial.

    `z` names the smooth columns, or gives their positions. All others are linear, but for those
    that an option such as `weights` names. `alpha` alone means a ridge penalty. The fitted
    `plm.Model` is `model_`.
    """

    def fit(self, X: Any, y: Any) -> Self:
        columns, target = self._columns(X, fitting=True), self._target(y)
        check_classification_targets(target)
        self.classes_, codes = np.unique(target, return_inverse=True)
        if len(self.classes_) < 2:
            raise Refusal("one_class", "y has only one class. A classifier needs at least two.")
        labels = Text(codes, [str(label) for label in self.classes_])
        settled = {
            "family": self.family or ("binomial" if len(self.classes_) == 2 else "multinomial"),
            "levels": self._levels(),
        }
        try:
            return self._fit(columns, labels, **settled)
        except Refusal as refusal:
            if refusal.code != "separation":
                raise
        warnings.warn(_SEPARATED, PlmWarning, stacklevel=2)
        rows, labels, weights = _with_pseudo_rows(labels, len(columns))
        columns = {name: _take(as_column(name, each), rows) for name, each in columns.items()}
        name = self.weights or _unused("weight", columns)
        columns[name] = weights * columns.get(name, 1)
        return self._fit(columns, labels, **settled, weights=name)

    def _levels(self) -> list[str]:
        return [str(label) for label in (self.classes_ if self.levels is None else self.levels)]

    def predict_proba(self, X: Any) -> Floats:
        columns = (self._predict(X).probabilities or {}).values()
        by_level = dict(zip(self._levels(), columns, strict=True))
        return np.column_stack([by_level[str(label)] for label in self.classes_])

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])


def _with_pseudo_rows(labels: Text, features: int) -> tuple[Ints, Text, Floats]:
    """Each row once for each of the K classes: which row it is, its label, and its weight.

    The weight is 1 for the row's own class, plus (features + 1) / nK for every class. That is a
    prior worth one observation for each parameter, under which all estimates are finite.
    """
    n, count = len(labels), len(labels.labels)
    rows, codes = np.divmod(np.arange(n * count), count)
    weights = (labels.codes[rows] == codes) + (features + 1) / (n * count)
    return rows, Text(codes, labels.labels), weights


def _take(column: Column, rows: Ints) -> Column:
    return replace(column, codes=column.codes[rows]) if isinstance(column, Text) else column[rows]


def _unused(name: str, names: Container[str]) -> str:
    return _unused(name + "_", names) if name in names else name


add_keywords(_Estimator.__init__, _FIELDS)
add_descriptions(PLMRegressor, _FIELDS)
add_descriptions(PLMClassifier, _FIELDS)
