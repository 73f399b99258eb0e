"""A model to and from built-ins and flat numeric arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import ValidationError

from plm.errors import PlmError, StateError, quoted
from plm.inference.fitted import Fitted
from plm.results import ModelDocument
from plm.spec.spec import Spec, specify
from plm.storage.checks import checks
from plm.storage.migrations import MIGRATIONS
from plm.storage.schema import FORMAT, StoredFit, StoredModel


def to_state(spec: Spec, fitted: Fitted, document: ModelDocument) -> dict[str, Any]:
    defaults = {name: field.default for name, field in type(spec.options).model_fields.items()}
    stored = StoredModel.model_construct(
        format=FORMAT,
        formula=str(spec.formula),
        options={name: value for name, value in defaults.items() if value is not None}
        | spec.settings,
        fitted=StoredFit.model_validate(fitted),
        document=document,
    )
    return stored.model_dump(by_alias=True)


def from_state(state: Any) -> tuple[Spec, Fitted, ModelDocument]:
    version = state.get("format") if isinstance(state, Mapping) else None
    if type(version) is not int or not (version == FORMAT or version in MIGRATIONS):
        raise StateError(
            "unknown_format",
            f"The model has format {quoted(version)}; this release reads formats 1 to {FORMAT}.",
        )
    try:
        for earlier in range(version, FORMAT):
            state = MIGRATIONS[earlier](_copied(state))
        stored = StoredModel.model_validate(dict(state), from_attributes=False)
        spec, fitted = specify(stored.formula, **stored.options), stored.fitted.build()
        with np.errstate(all="ignore"):
            for part, sound in checks(spec, fitted, stored.document):
                if not sound:
                    raise ValueError(f"its {part} do not fit the rest")
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        raise _damaged(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except (PlmError, *_MALFORMED) as error:
        raise _damaged(str(error)) from None
    return spec, fitted, stored.document


_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


def _damaged(problem: str) -> StateError:
    return StateError("invalid_model", f"The model is damaged: {problem[:200]}.")


def _copied(value: Any) -> Any:
    """A copy that a migration may change. Runs of numbers are shared."""
    if isinstance(value, Mapping):
        return {key: _copied(item) for key, item in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], Mapping):
        return [_copied(item) for item in value]
    return value
