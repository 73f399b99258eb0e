from dataclasses import dataclass

from app.intake import TableForm
from app.storage.datasets import Dataset
from plm.spec.declared import Declared, option


class SourceOptions(Declared):
    source: str | None = option(
        "In place of `data`: a Parquet file, or a folder of them, under a prefix that the "
        "operator has allowed.",
        max_length=1000,
    )


UPLOAD = TableForm(SourceOptions)


@dataclass(frozen=True)
class DatasetPage:
    """Newest first. `next` is the `cursor` of the following page, and null on the last."""

    items: list[Dataset]
    next: str | None
