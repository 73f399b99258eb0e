"""A model's file: a versioned dict of built-ins and numeric arrays, written by joblib."""

import hashlib
import io
import pickle
from dataclasses import dataclass
from typing import Any

import joblib
from joblib.numpy_pickle import NumpyUnpickler
from pydantic import ValidationError

import plm
from app.logs import log, trace
from plm.errors import FitError, StateError

FORMAT = 2

_ARRAY_PARTS = {
    ("joblib.numpy_pickle", "NumpyArrayWrapper"),
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
}


@dataclass(frozen=True)
class Archive:
    """A model, with its document and its training diagnostics as JSON."""

    model: plm.Model
    document: bytes
    diagnostics: bytes


class _ArrayUnpickler(NumpyUnpickler):  # type: ignore[misc]
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ARRAY_PARTS:
            raise pickle.UnpicklingError(f"{module}.{name} is not part of an array")
        return super().find_class(module, name)


def pack(archive: Archive) -> bytes:
    """The file's content, which is loaded once here so that a 201 never names a damaged model."""
    content = io.BytesIO()
    try:
        parts = {
            "format": FORMAT,
            "state": archive.model.to_state(),
            "document": archive.document,
            "diagnostics": archive.diagnostics,
        }
        joblib.dump(parts, content, protocol=5)
        _load(packed := content.getvalue())
    except (StateError, ValidationError) as error:
        log("error", "model not storable", trace=trace(error))
        raise FitError(
            "model_not_storable",
            "The model was fitted, but would not load again, so nothing was stored. Look for "
            "extremely small or large values, and rescale their columns.",
        ) from None
    return packed


def unpack(content: bytes, sha256: str) -> Archive:
    if hashlib.sha256(content).hexdigest() != sha256:
        raise StateError("model_damaged", "Its file does not match the catalog's checksum.")
    return _load(content)


def _load(content: bytes) -> Archive:
    try:
        parts = _ArrayUnpickler("", io.BytesIO(content), ensure_native_byte_order=True).load()
    except pickle.UnpicklingError:
        raise StateError("model_damaged", "Its file holds more than plain values.") from None
    if parts["format"] > FORMAT:
        raise StateError("model_too_new", "Its file was written by a later release.")
    return Archive(plm.Model.from_state(parts["state"]), parts["document"], parts["diagnostics"])
