"""Comparing, as it runs in the pool."""

from typing import Any

import plm
from app.intake import Payload, Submission, TableForm
from app.intake.fingerprint import fingerprint
from app.jobs.intake import RequestSummary
from app.replies import merged, to_json
from app.storage import Stores
from app.streaming import DatasetChoice, Progress, with_dataset
from plm import limits
from plm.spec.declared import Declared, Items, option


class CandidateOptions(Declared):
    candidates: Items[dict[str, Any]] | None = option(
        "Each overrides some options, and may have a `name`. By default linear, RBF, B-spline "
        "and `reml`.",
        # The core enforces this limit, with a code of its own.
        json_schema_extra={"maxItems": limits.CANDIDATES},
    )


COMPARE = TableForm(plm.Options, CandidateOptions, plm.FoldOptions, DatasetChoice)


def compare(stores: Stores, payload: Payload, progress: Progress | None = None) -> bytes:
    progress = progress or Progress()
    submission = with_dataset(stores, COMPARE.parse(payload), progress)
    plan = _plan(submission)
    for spec in plan.candidates.values():
        progress.expect(spec, plan.folding.folds)
    with submission.rows(plan.needs) as rows:
        return merged(to_json(plm.compare(rows, plan)), to_json({"read_as": submission.read_as}))


def check(stores: Stores, payload: Payload) -> RequestSummary:
    """What can be checked before the comparison becomes a job."""
    submission = with_dataset(stores, COMPARE.parse(payload))
    submission.check(_plan(submission).needs)
    request_hash = fingerprint(submission.choices, submission.data_sha256(), route="compare")
    return RequestSummary(submission.choices[DatasetChoice].dataset_id, request_hash)


def _plan(submission: Submission) -> plm.ComparisonPlan:
    choices = submission.choices
    candidates = choices[CandidateOptions].candidates
    return plm.plan_comparison(
        candidates=candidates, **choices.plain(plm.Options), **choices.plain(plm.FoldOptions)
    ).for_columns(submission.names)
