"""A bounded sample of the rows that depends neither on their order nor on the table's parts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from plm.arrays import Ints
from plm.data.rows import Frame, Rows
from plm.data.schema import Schema
from plm.spec.spec import Spec

Hashes = NDArray[np.uint64]

SAMPLED_ROWS = 10_000
"""With so many rows, the share of any range is known to about 0.01."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_QUICK_COLUMNS = 3


def sample_rows(spec: Spec, schema: Schema, rows: Rows, n: int, size: int = SAMPLED_ROWS) -> Frame:
    smoothed = [variable for smooth in spec.formula.smooths for variable in smooth.variables]
    variables = dict.fromkeys([spec.response, *smoothed, *spec.predictors])
    keys = [variable.key for variable in sorted(variables, key=schema.is_category)]
    return subsample(rows, n, size, keys)


def subsample(rows: Rows, n: int, size: int, first: Sequence[str]) -> Frame:
    """`size` of the n rows, chosen by a hash of their values, or else all of them.

    It is quickest where the first three keys of `first` tell most rows apart.
    """
    if n <= size:
        return _joined(rows.total(lambda frame: [frame]))
    found = _lowest(rows, n, size, first[:_QUICK_COLUMNS])
    return found or evenly_spaced(rows, n, size)


def row_hashes(frame: Frame, keys: Sequence[str] = ()) -> Hashes:
    hashes = np.full(len(frame), _MIXER)
    for key in keys or sorted(frame.values):
        values = frame.values[key]
        hashes += values.view(np.uint64) if values.itemsize == 8 else values.astype(np.uint64)
        # Round numbers differ only in their high bits, which a product alone would lose.
        hashes ^= hashes >> _HALF
        hashes *= _MIXER
    return hashes


def _lowest(rows: Rows, n: int, size: int, keys: Sequence[str]) -> Frame | None:
    """The rows with the lowest hashes, in one pass.

    Rows with equal values are in or out together, which would distort the sample if they were
    common. That shows as repeated hashes or as an unlikely count, and gives `None`.
    """
    slack = int(4 * math.sqrt(size))
    limit = np.uint64(min(2**64 - 1, 2**64 * (size + slack) // n))
    most = size + 2 * slack

    def below(part: Frame) -> tuple[int, list[Frame]]:
        chosen = [
            _rows_at(chunk, row_hashes(chunk, keys) <= limit) for chunk in part.chunks(40_000)
        ]
        count = sum(map(len, chosen))
        return count, chosen if count <= most else []

    total, frames = 0, list[Frame]()
    for count, chosen in rows.map(below):
        total += count
        frames += chosen if total <= most else []
    if not size <= total <= most:
        return None
    frame = _joined(frames)
    hashes = row_hashes(frame, keys)
    distinct, repeats = np.unique(hashes, return_counts=True)
    if repeats @ repeats > 3 * total:
        return None
    return _rows_at(frame, hashes <= distinct[repeats.cumsum().searchsorted(size, "right") - 1])


@dataclass(frozen=True)
class _Repeated:
    """Rows that each stand for some equal ones. They add up, in bounded memory."""

    frames: list[Frame]
    repeats: Ints
    room: int = 100_000

    def __add__(self, other: "_Repeated") -> "_Repeated":
        repeats = np.append(self.repeats, other.repeats)
        both = _Repeated(self.frames + other.frames, repeats, max(self.room, other.room))
        return both if len(repeats) <= both.room else both.distinct()

    def distinct(self) -> "_Repeated":
        """Each row once, in order of hash."""
        frame = _joined(self.frames)
        _, first, owners = np.unique(row_hashes(frame), return_index=True, return_inverse=True)
        repeats = np.bincount(owners, self.repeats).astype(np.intp)
        return _Repeated([frame.take(first)], repeats, max(self.room, 2 * len(first)))


def evenly_spaced(rows: Rows, n: int, size: int) -> Frame:
    """Every (n/size)th row in order of hash, so that a repeated row gets its due share.

    One pass counts the rows in buckets of hashes, and a second fetches the buckets that matter.
    """
    bits = min(max(n.bit_length() - 4, 12), 20)

    def buckets(hashes: Hashes) -> Ints:
        return (hashes >> np.uint64(64 - bits)).view(np.int64)

    def count(chunks: Iterator[Frame]) -> Ints:
        counts = np.zeros(2**bits, dtype=np.intp)
        for chunk in chunks:
            np.add.at(counts, buckets(row_hashes(chunk)), 1)
        return counts

    counts = rows.reduce(count)
    ranks = (2 * np.arange(size) + 1) * n // (2 * size)
    owners = counts.cumsum().searchsorted(ranks, "right")
    wanted = np.bincount(owners, minlength=len(counts)) > 0

    def fetch(chunk: Frame) -> _Repeated:
        # With each row's number in the low bits, a plain sort does the work of a slower argsort.
        low = np.uint64(2 ** len(chunk).bit_length() - 1)
        numbered = np.sort(row_hashes(chunk) & ~low | np.arange(len(chunk), dtype=np.uint64))
        starts = np.flatnonzero(np.append(True, numbered[1:] ^ numbered[:-1] > low))
        kept = wanted[buckets(numbered[starts])]
        first = (numbered[starts[kept]] & low).astype(np.intp)
        return _Repeated([chunk.take(first)], np.diff(starts, append=len(chunk))[kept])

    found = rows.total(fetch).distinct()
    left_out = np.where(wanted, 0, counts).cumsum()[owners]
    return found.frames[0].take(found.repeats.cumsum().searchsorted(ranks - left_out, "right"))


def _rows_at(frame: Frame, chosen: NDArray[np.bool_]) -> Frame:
    return frame.take(np.flatnonzero(chosen))


def _joined(frames: Sequence[Frame]) -> Frame:
    if len(frames) == 1:
        return frames[0]
    values = {
        key: np.concatenate([each.values[key] for each in frames]) for key in frames[0].values
    }
    return Frame(values, np.concatenate([each.places for each in frames]))
