"""Keeping a dataset's files within PLM_DATASET_PREFIXES."""

import os
from collections.abc import Sequence
from pathlib import Path

from app.errors import Forbidden
from app.storage.files import local_path


def check_allowed(prefix: str, path: str, prefixes: Sequence[str]) -> None:
    """A symbolic link may lead anywhere under the prefixes, and nowhere else."""
    if prefix not in prefixes:
        raise Forbidden(
            "source_not_allowed",
            "The dataset's files lie under a prefix that is no longer allowed.",
        )
    if folder := local_path(prefix):
        target = Path(os.path.realpath(folder / path))
        roots = filter(None, map(local_path, prefixes))
        if not any(target.is_relative_to(os.path.realpath(root)) for root in roots):
            raise Forbidden(
                "source_not_allowed",
                "A symbolic link leads out of PLM_DATASET_PREFIXES. Upload the table, or ask the "
                "operator to allow the place that the link leads to.",
            )
