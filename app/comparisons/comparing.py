"""Comparing, as it runs in the pool."""

from dataclasses import dataclass
from typing import Any

import plm
from app.intake import Payload, TableForm
from app.replies import to_json
from app.storage import Stores
from plm import limits
from plm.errors import SpecError
from plm.options import option


@dataclass(frozen=True, kw_only=True)
class CandidateOptions:
    candidates: tuple[dict[str, Any], ...] | None = option(
        "Each overrides some options, and may have a `name`. By default linear, RBF, B-spline "
        "and `reml`.",
        max_length=limits.CANDIDATES,
    )


COMPARE = TableForm(plm.Options, CandidateOptions, plm.FoldOptions)


def compare(stores: Stores, payload: Payload) -> bytes:
    submission = COMPARE.parse(payload)
    choices = submission.choices
    candidates = choices.plain(CandidateOptions).get("candidates")
    if candidates is not None and not (
        isinstance(candidates, list) and all(isinstance(item, dict) for item in candidates)
    ):
        raise SpecError(
            "invalid_option", '`candidates` must be a list of objects, such as [{"k": 5}].'
        )
    plan = plm.plan_comparison(
        candidates=candidates, **choices.plain(plm.Options), **choices.plain(plm.FoldOptions)
    )
    return to_json(plm.compare(submission.table(plan.needs), plan))
