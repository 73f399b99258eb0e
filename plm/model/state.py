"""A model as plain data. Every released format must stay readable here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from plm.codec import decode, encode
from plm.errors import PlmError, StateError, quoted
from plm.model.fitted import Fitted
from plm.model.soundness import checks
from plm.results import ModelDocument
from plm.spec.spec import Spec, specify

FORMAT = 1


@dataclass(frozen=True)
class _State:
    format: int
    formula: str
    options: dict[str, Any]
    fitted: Fitted
    document: ModelDocument


def to_state(spec: Spec, fitted: Fitted, document: ModelDocument) -> dict[str, Any]:
    return encode(_State(FORMAT, str(spec.formula), spec.settings, fitted, document))  # type: ignore[no-any-return]


def from_state(state: Any) -> tuple[Spec, Fitted, ModelDocument]:
    version = state.get("format") if isinstance(state, Mapping) else None
    if type(version) is not int or version != FORMAT:
        raise StateError(
            "unknown_format",
            f"The model has format {quoted(version)}; this release reads format {FORMAT}.",
        )
    try:
        found: _State = decode(_State, dict(state))
        spec = specify(found.formula, **found.options)
        with np.errstate(all="ignore"):
            for part, sound in checks(spec, found.fitted, found.document):
                if not sound:
                    raise ValueError(f"its {part} do not fit the rest")
    except (PlmError, ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        raise StateError("invalid_model", f"The model is damaged: {str(error)[:200]}.") from None
    return spec, found.fitted, found.document
