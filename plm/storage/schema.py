"""The stored format of a model, declared apart from the classes that it is built into.

A released format never changes. To store something new, add it here and say in `migrations.py`
what it is for the models of earlier formats.
"""

from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    model_validator,
)

from plm.data.conventions import Conventions
from plm.data.schema import Schema
from plm.families import FAMILIES, Family
from plm.inference.fitted import Fitted
from plm.inference.histograms import Histogram, Histograms
from plm.inference.uncertainty import Uncertainty
from plm.noise.variance import VarianceFactor, VarianceFunction
from plm.results import ModelDocument
from plm.spec.options import zone_names
from plm.terms.axis import Axis, Focus
from plm.terms.coding import Coding, Seen
from plm.terms.design import Design
from plm.terms.groups import GroupEffects, GroupSpread
from plm.terms.lattice import Lattice
from plm.terms.layout import Basis, Layout, Predictor
from plm.terms.linear import Factor, Linear
from plm.terms.smooths import SmoothTerm
from plm.terms.spline_grid import SplineGrid
from plm.terms.tensor import Tensor

FORMAT = 2


def _array_reader(dtype: type, kinds: str) -> PlainValidator:
    def read(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return value
        if not isinstance(value, dict) or value.keys() != {"shape", "values"}:
            raise ValueError("an array needs `shape` and `values`")
        values = np.asarray(value["values"])
        if values.size and (values.dtype.kind not in kinds or not np.isfinite(values).all()):
            raise ValueError("an array holds something other than finite numbers")
        return values.astype(dtype).reshape(list(value["shape"]))

    return PlainValidator(read)


_FLAT = PlainSerializer(lambda array: {"shape": list(array.shape), "values": array.ravel()})
Numbers = Annotated[Any, _array_reader(np.float64, "if"), _FLAT]
Indices = Annotated[Any, _array_reader(np.intp, "i"), _FLAT]
Names = tuple[str, ...]
Count = Annotated[int, Field(strict=True, ge=0, lt=2**31)]
RowCount = Annotated[int, Field(strict=True, ge=0, lt=2**53)]


class Stored(BaseModel):
    """Read from plain data, or from the attributes of what it `builds`."""

    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, from_attributes=True, defer_build=True
    )
    builds: ClassVar[Callable[..., Any]]

    def build(self) -> Any:
        declared = type(self).model_fields
        return type(self).builds(
            **{declared[name].alias or name: _built(value) for name, value in self}
        )


def _built(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_built, value))
    if isinstance(value, dict):
        return {key: _built(item) for key, item in value.items()}
    return value.build() if isinstance(value, Stored) else value


class StoredFamily(Stored):
    name: str
    parameters: dict[str, float | tuple[float, ...] | bool | None]

    @model_validator(mode="before")
    @classmethod
    def _from_family(cls, value: Any) -> Any:
        if not isinstance(value, Family):
            return value
        parameters = {each.name: getattr(value, each.name) for each in fields(value)}
        return {"name": value.name, "parameters": parameters}

    def build(self) -> Family:
        return FAMILIES[self.name].given(**self.parameters)


def _known_zone(name: str) -> str:
    if name and name not in zone_names():
        raise ValueError("a time zone is not known")
    return name


Zone = Annotated[str, AfterValidator(_known_zone)]


class StoredConventions(Stored):
    builds = Conventions
    missing: Names | None
    label_case: Literal["ignore", "keep"] | None
    timezone: Zone | None


class StoredSchema(Stored):
    builds = Schema
    kinds: dict[str, Literal["number", "date", "time"]]
    levels: dict[str, Names]
    conventions: StoredConventions
    zones: dict[str, Zone]
    constants: dict[str, tuple[float, ...]]
    counts_successes: bool
    ranges: dict[str, tuple[float, float]]
    open_ended: Names


class StoredFactor(Stored):
    builds = Factor
    categories: Names
    sizes: tuple[Count, ...]
    numbers: Names


class StoredSeen(Stored):
    builds = Seen
    factor: StoredFactor
    flags: Indices


class StoredCoding(Stored):
    builds = Coding
    kept: Indices
    names: Names
    terms: Names
    seen: Indices
    spans_constant: bool
    references: dict[str, str]
    ranges: dict[str, tuple[float, float]]
    absorbed: tuple[StoredSeen, ...]


class StoredLinear(Stored):
    builds = Linear
    products: tuple[Names, ...]
    factors: tuple[StoredFactor, ...]
    origin: Numbers
    whitener: Numbers | None


class StoredFocus(Stored):
    builds = Focus
    strength: float
    at: float


class StoredAxis(Stored):
    builds = Axis
    low: float
    high: float
    focus: StoredFocus | None


class StoredSplineGrid(Stored):
    builds = SplineGrid
    axis: StoredAxis
    cells: Count
    cyclic: bool


class StoredLattice(Stored):
    builds = Lattice
    axes: tuple[StoredAxis, ...]
    centers: Numbers
    widths: Numbers
    near_data: Indices
    cells: Count
    tabulated: bool


class StoredTensor(Stored):
    builds = Tensor
    margins: tuple[StoredSplineGrid, ...]
    near_data: Indices
    sloped: tuple[Count, ...]


class StoredSmooth(Stored):
    builds = SmoothTerm
    names: Names
    variables: Names
    grid: StoredSplineGrid | StoredLattice | StoredTensor
    reach: Numbers
    extrapolation: Literal["hold", "linear", "error", "wrap"]
    by: str | None
    slots: Indices | None
    unseen: tuple[tuple[Count, float, float], ...]
    direction: Literal[-1, 0, 1]
    widens: bool
    grid_side: Count | None


class StoredDesign(Stored):
    builds = Design
    linear: StoredLinear
    smooths: tuple[StoredSmooth, ...]
    offsets: Names


class StoredBasis(Stored):
    builds = Basis
    columns: Numbers
    shrunk: Count


class StoredLayout(Stored):
    builds = Layout
    kept: Indices
    bases: tuple[StoredBasis, ...]


class StoredGroupEffects(Stored):
    builds = GroupEffects
    factor: StoredFactor
    values: Numbers


class StoredGroupSpread(Stored):
    builds = GroupSpread
    roots: tuple[Numbers, ...]
    overlap: float
    loadings: tuple[Numbers, ...]


class StoredPredictor(Stored):
    builds = Predictor
    design: StoredDesign
    layouts: tuple[StoredLayout, ...]
    theta: Numbers
    groups: tuple[StoredGroupEffects, ...]


class StoredVarianceFactor(Stored):
    builds = VarianceFactor
    key: str
    knots: Numbers
    logs: Numbers


class StoredVarianceFunction(Stored):
    builds = VarianceFunction
    factors: tuple[StoredVarianceFactor, ...]
    level: float


class StoredUncertainty(Stored):
    builds = Uncertainty
    root: Numbers
    allowances: tuple[tuple[Numbers, ...], ...]
    variance: float
    mean_weight: float
    df: float | None
    variance_function: StoredVarianceFunction
    quantiles: Numbers | None
    groups: StoredGroupSpread | None
    noise_df: float | None


class StoredHistogram(Stored):
    builds = Histogram
    edges: Numbers | None
    counts: Indices


class StoredHistograms(Stored):
    builds = Histograms
    columns: dict[str, StoredHistogram]
    predictions: StoredHistogram
    missing: dict[str, RowCount]
    n_input: RowCount


class StoredFit(Stored):
    builds = Fitted
    family: StoredFamily
    columns: StoredSchema = Field(alias="schema")
    coding: StoredCoding
    predictor: StoredPredictor
    uncertainty: StoredUncertainty | None
    origin: float
    histograms: StoredHistograms | None
    others: tuple["StoredFit", ...]


class StoredModel(Stored):
    format: Count
    formula: str
    options: dict[str, Any]
    """Those with a default are spelled out too, so that a later default changes nothing."""
    fitted: StoredFit
    document: ModelDocument
    """As the API publishes it. Fields are only ever added to it, with defaults."""
