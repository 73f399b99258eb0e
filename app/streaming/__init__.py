"""A dataset's rows on their way to the core: whole if they are few, and else in chunks.

pyarrow and Dask are imported when a dataset first needs them.
"""

from app.streaming.progress import Progress
from app.streaming.submission import DatasetChoice, with_dataset

__all__ = ["DatasetChoice", "Progress", "with_dataset"]
