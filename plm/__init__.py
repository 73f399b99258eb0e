"""Partially linear models, y = x'β + g(z) + ε, on numpy and scipy."""

from plm.columns import Text
from plm.errors import DataError, FitError, LimitError, PlmError, SpecError, StateError
from plm.language.spec import Spec, specify
from plm.options import FoldOptions, Options, PredictOptions, SmoothOptions
from plm.source import Part, Source
