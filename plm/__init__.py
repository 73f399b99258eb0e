"""Partially linear models, y = x'β + g(z) + ε, on numpy and scipy."""

from plm.api import fit, fit_and_diagnose, warm_up
from plm.columns import Text
from plm.data.source import Part, Source
from plm.diagnostics.report import diagnose
from plm.errors import DataError, FitError, LimitError, PlmError, SpecError, StateError
from plm.model.model import Model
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
    "plan_comparison",
    "specify",
    "warm_up",
]
