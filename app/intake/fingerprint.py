"""What tells a repeated request from another that has the same `Idempotency-Key`."""

import hashlib
from typing import Any

import orjson

from app.intake.form import Choices
from plm.spec.declared import Declared, given

# Catalogs hold hashes of these names, in this order and with these defaults, so they never change.
_SHAPE = "basis centers k k_min k_max m0 sigma z_range grid_size extrapolation"
_SMOOTH = [f"{_SHAPE} name period by"]
_REQUEST = [
    f"{_SHAPE} formula y x z method criterion weights offset cov cluster time lags cv seed family "
    "levels penalty alpha l1_ratio scale solver learning_rate max_iter",
    "tags alias",
    "dataset_id",
    "sheet separator decimal date_order encoding",
]
_DEFAULTS = {
    "cov": "classical",
    "seed": 0,
    "family": "gaussian",
    "penalty": "none",
    "solver": "direct",
}


def fingerprint(choices: Choices, data_sha256: str, **others: str) -> str:
    """The same however the options were sent, and whatever options a release has added."""
    values = {key: item for kind in choices.by_kind for key, item in given(choices[kind]).items()}
    groups = _laid_out(values | others, _REQUEST)
    return hashlib.sha256(orjson.dumps([data_sha256, groups], _smooth)).hexdigest()


def _laid_out(values: dict[str, Any], groups: list[str]) -> list[dict[str, Any]]:
    """The groups filled in, and then any value that has no place in them or would not show."""
    filled = [{key: (_DEFAULTS | values).get(key) for key in group.split()} for group in groups]
    shown = {key for group in filled for key in group if group[key] != _DEFAULTS.get(key)}
    rest = {key: values[key] for key in sorted(values.keys() - shown)}
    return [*filled, rest] if rest else filled


def _smooth(options: Declared) -> object:
    first, *rest = _laid_out(given(options), _SMOOTH)
    return [first, *rest] if rest else first
