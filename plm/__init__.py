"""Partially linear models, y = x'β + g(z) + ε, on numpy and scipy."""

from plm.api import fit, fit_and_diagnose, load, warm_up
from plm.columns import Text
from plm.data.source import Part, Source
from plm.diagnostics.report import diagnose
from plm.errors import DataError, FitError, LimitError, PlmError, PlmWarning, SpecError, StateError
from plm.model.model import Model, table
from plm.resampling.comparison import ComparisonPlan, compare, plan_comparison
from plm.spec.options import FoldOptions, Options, PredictOptions, SmoothOptions
from plm.spec.spec import Spec, specify

__all__ = [
    "ComparisonPlan",
    "DataError",
    "FitError",
    "FoldOptions",
    "LimitError",
    "Model",
    "Options",
    "Part",
    "PlmError",
    "PlmWarning",
    "PredictOptions",
    "SmoothOptions",
    "Source",
    "Spec",
    "SpecError",
    "StateError",
    "Text",
    "compare",
    "diagnose",
    "fit",
    "fit_and_diagnose",
    "load",
    "plan_comparison",
    "specify",
    "table",
    "warm_up",
]
