"""The one reduction of the rows: weighted cross-products of the design's blocks and some targets.

Summaries of chunks, folds, parts of a stream or machines simply add. Everything after this step
costs the same whatever the number of rows.
"""

from collections.abc import Callable, Iterable
from itertools import combinations_with_replacement, product

import numpy as np

from plm import limits
from plm.arrays import Floats
from plm.data.rows import Frame
from plm.design.blocks import Block, Dense, Local
from plm.design.design import Design
from plm.errors import LimitError

Summary = dict[tuple[int, int], Floats]
"""B'WC for each pair of blocks, the targets last. A local block with itself keeps its band only."""

_WIDE = 10
"""From this many dense columns on, one sparse product beats a scatter for each."""


def check_size(design: Design, copies: int) -> None:
    sizes = np.array(design.block_sizes, dtype=float)
    dense = sum(term.size**2 for term in design.smooths if len(term.variables) > 1)
    if (
        copies * ((sizes.sum() ** 2 - sizes @ sizes) / 2 + sizes[0] ** 2 + dense)
        > limits.SUMMARY_CELLS
    ):
        raise LimitError(
            "model_too_large",
            f"The model's summary would hold more than {limits.SUMMARY_CELLS:,} numbers. "
            "Use fewer smooths, levels, classes or folds, or a smaller `k`.",
        )


def add_rows(
    summary: Summary, blocks: list[Block], targets: Floats, weights: Floats | None
) -> None:
    """Add one chunk, in place. `targets` is targets × n."""
    blocks = [*blocks, Dense(targets)]
    plain = [block.values if isinstance(block, Dense) else block.weights for block in blocks]
    weighted = plain if weights is None else [values * weights for values in plain]
    for i, j in combinations_with_replacement(range(len(blocks)), 2):
        left, right = blocks[i], blocks[j]
        if (i, j) not in summary:
            banded = i == j and isinstance(left, Local)
            summary[i, j] = np.zeros((len(plain[i]) if banded else left.size, right.size))
        total = summary[i, j]
        if isinstance(left, Local) and isinstance(right, Local):
            _add_local(total, left, right, weighted[i], i == j)
        elif isinstance(right, Local):
            known = int(i == 0 and right.sums_to_one)
            _add_mixed(total[known:], weighted[i][known:], right)
        elif isinstance(left, Local):
            _add_mixed(total.T, weighted[j], left)
        else:
            total += weighted[i] @ plain[j].T
    for j, block in enumerate(blocks):
        if isinstance(block, Local) and block.sums_to_one:
            # The design starts with a column of ones, which is the sum of this block's columns.
            summary[0, j][0] = _row_sums(summary[j, j])


def _row_sums(band: Floats) -> Floats:
    sums: Floats = band.sum(axis=0)
    for step in range(1, len(band)):
        sums[step:] += band[step, :-step]
    return sums


def _add_local(total: Floats, left: Local, right: Local, weighted: Floats, same: bool) -> None:
    if same:
        for a, b in combinations_with_replacement(range(len(weighted)), 2):
            np.add.at(total[b - a, a:], left.index, weighted[a] * right.weights[b])
        return
    index, flat = left.index * right.size + right.index, total.reshape(-1)
    for a, b in product(range(len(weighted)), range(len(right.weights))):
        np.add.at(flat[a * right.size + b :], index, weighted[a] * right.weights[b])


def _add_mixed(total: Floats, columns: Floats, local: Local) -> None:
    if len(columns) >= _WIDE and len(local.weights) > 1:
        total += (local.sparse.T @ columns.T).T
        return
    for column, sums in zip(columns, total, strict=True):
        for step, weights in enumerate(local.weights):
            np.add.at(sums[step:], local.index, weights * column)


def summarise(
    chunks: Iterable[Frame], each: Callable[[Frame], tuple[list[Block], Floats, Floats | None]]
) -> Summary:
    summary: Summary = {}
    for chunk in chunks:
        add_rows(summary, *each(chunk))
    return summary
