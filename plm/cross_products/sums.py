"""The one reduction of the rows: weighted cross-products of the design's blocks and some targets.

The sums of chunks, folds, parts of a stream or machines simply add. Everything after this step
costs the same whatever the number of rows.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import combinations_with_replacement, product

import numpy as np
from scipy.sparse import csc_array

from plm.arrays import Floats, Ints
from plm.data.rows import Frame
from plm.terms.blocks import Block, Dense, Local, Steps, diagonals
from plm.terms.design import Design, slices

BlockSums = dict[tuple[int, int], Floats]
"""B'WC for each pair of blocks, the targets last. A local block with itself keeps its band only."""
_FEW_PRODUCTS = 8
"""Up to so many, copying the columns for a sparse product costs more than it saves."""


def count_sums(design: Design) -> float:
    """About how many numbers the sums hold."""
    sizes = np.array(design.block_sizes, dtype=float)
    surfaces = sum(term.size**2 for term in design.smooths if len(term.variables) > 1)
    return float((sizes.sum() ** 2 - sizes @ sizes) / 2 + sizes[0] ** 2 + surfaces)


def add_rows(
    total: BlockSums, blocks: list[Block], targets: Floats, weights: Floats | None
) -> None:
    """Add one chunk, in place. `targets` is targets × n."""
    blocks = [*blocks, Dense(targets)]
    dense = {i: block.values for i, block in enumerate(blocks) if isinstance(block, Dense)}
    local = {i: block for i, block in enumerate(blocks) if isinstance(block, Local)}
    if not total:
        for i, j in combinations_with_replacement(range(len(blocks)), 2):
            rows = len(diagonals(local[i].steps)) if i == j and i in local else blocks[i].size
            total[i, j] = np.zeros((rows, blocks[j].size))
    for i, values in dense.items():
        weighted = values if weights is None else values * weights
        for j, other in dense.items():
            if j >= i:
                total[i, j] += weighted @ other.T
    if not local:
        return
    for i, left in list(local.items())[:-1]:
        weighted = left.weights if weights is None else left.weights * weights
        for j in (j for j in local if j > i):
            _add_pair(total[i, j], left, weighted, local[j])
    entries = sum(len(block.steps) for block in local.values())
    if entries == len(local) and entries * sum(map(len, dense.values())) <= _FEW_PRODUCTS:
        _scatter(total, dense, local, weights)
    else:
        _add_beside_dense(total, dense, local, weights)


def _scatter(
    total: BlockSums, dense: dict[int, Floats], local: dict[int, Local], weights: Floats | None
) -> None:
    """`_add_beside_dense` column by column, for blocks with one entry in each row."""
    for j, block in local.items():
        weighted = block.weights[0] if weights is None else block.weights[0] * weights
        pairs = [(total[j, j][0], block.weights[0])]
        for i, values in dense.items():
            pairs += zip(total[i, j] if i < j else total[j, i].T, values, strict=True)
        for sums, column in pairs:
            np.add.at(sums, block.index, weighted * column)


def _add_pair(pair: Floats, left: Local, weighted: Floats, right: Local) -> None:
    index, flat = left.index * right.size + right.index, pair.reshape(-1)
    for (a, row), (b, column) in product(enumerate(left.steps), enumerate(right.steps)):
        np.add.at(flat[row * right.size + column :], index, weighted[a] * right.weights[b])


def _add_beside_dense(
    total: BlockSums, dense: dict[int, Floats], local: dict[int, Local], weights: Floats | None
) -> None:
    """Each local block against all dense columns, of which the first is ones, and against itself.

    A sparse product for each multiplier is about twice as fast as scattering column by column.
    """
    partners = {j: block.partners for j, block in local.items()}
    *spans, own = slices([*map(len, dense.values()), max(map(len, partners.values()))])
    n = dense[0].shape[1]
    beside = np.zeros((n, own.stop)) if len(local) > 1 else np.empty((n, own.stop))
    for span, values in zip(spans, dense.values(), strict=True):
        beside[:, span] = values.T
    for j, block in local.items():
        used, cells = own.start + len(partners[j]), block.size - block.steps[-1]
        beside[:, own.start : used] = partners[j].T
        adder = csc_array((np.empty(n), block.index, np.arange(n + 1)), shape=(cells, n))
        moments = np.empty((len(block.steps), used, cells))
        for sums, multiplier in zip(moments, block.multipliers, strict=True):
            adder.data = multiplier if weights is None else multiplier * weights
            sums[:] = (adder @ beside).T[:used]
        found = block.from_moments(moments[:, : own.start], moments[:, own.start :])
        for step, rows, sums, band in zip(
            block.steps, _band_rows(block.steps), *found, strict=True
        ):
            reached = slice(step, step + cells)
            total[j, j][rows, reached] += band
            for i, span in zip(dense, spans, strict=True):
                (total[i, j] if i < j else total[j, i].T)[:, reached] += sums[span]


@lru_cache(maxsize=32)
def _band_rows(steps: Steps) -> list[Ints]:
    """For each step, the diagonals on which it meets itself and the later ones."""
    return [
        np.searchsorted(diagonals(steps), np.subtract(steps[at:], step))
        for at, step in enumerate(steps)
    ]


def sum_blocks(
    chunks: Iterable[Frame], each: Callable[[Frame], tuple[list[Block], Floats, Floats | None]]
) -> BlockSums:
    total: BlockSums = {}
    for chunk in chunks:
        add_rows(total, *each(chunk))
    return total
