"""Bases for a curve. A new one is a module with the functions of `Kind`, and a line below."""

from typing import Protocol

from plm.arrays import Floats
from plm.smoothing.bases import bspline, rbf


class Kind(Protocol):
    def equispaced(self, k: int, cyclic: bool, penalised: bool) -> Floats: ...
    def shares(self, k: int) -> Floats: ...
    def widths(self, centers: Floats, cyclic: bool, penalised: bool) -> Floats: ...
    def evaluate(self, places: Floats, centers: Floats, widths: Floats, cyclic: bool) -> Floats: ...
    def prior(self, columns: Floats, cyclic: bool) -> Floats: ...


BASES: dict[str, Kind] = {"rbf": rbf, "bspline": bspline}
