"""A request that names a dataset in place of a table."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from app import tables
from app.intake import Submission
from app.storage import Stores
from app.storage.datasets import Dataset
from app.streaming.progress import Progress
from app.tables.names import locate
from plm.columns import Need
from plm.data.conventions import Conventions
from plm.errors import SpecError
from plm.spec.declared import Declared, given, option
from plm.spec.options import CellOptions

if TYPE_CHECKING:
    from app.streaming.source import ParquetSource


class DatasetChoice(Declared):
    dataset_id: str | None = option("A dataset to use in place of `data`.")


def with_dataset(
    stores: Stores, submission: Submission, progress: Progress | None = None
) -> Submission:
    """The submission itself, or one whose table is the dataset that it names."""
    dataset_id = submission.choices[DatasetChoice].dataset_id
    if dataset_id is None:
        return submission
    if submission.data is not None:
        raise SpecError("conflicting_options", "Give `data` or `dataset_id`, not both.")
    for name in given(submission.choices[tables.ReadOptions]):
        if name in CellOptions.model_fields and not (
            name == "skip_rows" and submission.choices[tables.ReadOptions].skips_totals
        ):
            continue
        raise SpecError(
            "conflicting_options",
            f"`{name}` applies when a file is read. Give it to `POST /datasets` with the upload.",
        )
    dataset = stores.datasets.get(dataset_id)
    return DatasetSubmission(submission.choices, dataset, stores, progress or Progress())


@dataclass(slots=True)
class DatasetSubmission(Submission):
    data: Dataset
    stores: Stores
    progress: Progress

    def table(
        self,
        needs: Mapping[str, Need],
        optional_needs: Mapping[str, Need] | None = None,
        every_row: bool = False,
    ) -> dict[str, Any]:
        return self._source(needs, optional_needs or {}).whole()

    @contextmanager
    def rows(
        self, needs: Mapping[str, Need], optional_needs: Mapping[str, Need] | None = None
    ) -> Iterator[Any]:
        source = self._source(needs, optional_needs or {})
        if source.is_one_chunk:
            yield source.whole()
            return
        with ExitStack() as stack:
            stack.callback(source.close)
            if address := self.stores.settings.dask_scheduler:
                from app.streaming.cluster import connected

                source.mapper = stack.enter_context(connected(address))
            yield source

    def names(self) -> list[str]:
        return list(self.data.columns)

    def check(self, needs: Mapping[str, Need]) -> None:
        locate(self.data.columns, needs, ())

    def data_sha256(self) -> str:
        return self.data.sha256

    def _source(
        self, needs: Mapping[str, Need], optional_needs: Mapping[str, Need]
    ) -> "ParquetSource":
        from app.streaming.source import ParquetSource

        projection = {**optional_needs, **needs}
        positions = locate(self.data.columns, needs, optional_needs)
        columns = {
            name: (self.data.columns[at], projection[name]) for name, at in positions.items()
        }
        files = self.stores.datasets.files(self.data.id)
        source = ParquetSource(self.stores.settings, files, columns, self.progress)
        options = self.choices[tables.ReadOptions]
        source.conventions = source.stored_conventions().then(Conventions.of(options))
        source.left_out = dict.fromkeys(options.skipped_rows(self.data.rows), "In `skip_rows`.")
        return source
