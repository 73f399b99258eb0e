"""The one reduction of the rows: weighted cross-products of the design's blocks and some targets.

The sums of chunks, folds, parts of a stream or machines simply add. Everything after this step
costs the same whatever the number of rows.
"""

from collections.abc import Callable, Iterable
from itertools import combinations, combinations_with_replacement, product

import numpy as np
from scipy.sparse import csc_array

from plm.arrays import Floats
from plm.data.rows import Frame
from plm.terms.blocks import Block, Dense, Local, diagonals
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
    scaled = {i: b.weights if weights is None else b.weights * weights for i, b in local.items()}
    for i, j in combinations(local, 2):
        _add_pair(total[i, j], local[i], scaled[i], local[j])
    entries = sum(len(block.steps) for block in local.values())
    if entries == len(local) and entries * sum(map(len, dense.values())) <= _FEW_PRODUCTS:
        _scatter(total, dense, local, scaled)
    else:
        _add_beside_dense(total, dense, local, scaled)


def _scatter(
    total: BlockSums, dense: dict[int, Floats], local: dict[int, Local], scaled: dict[int, Floats]
) -> None:
    """`_add_beside_dense` column by column, for blocks with one entry in each row."""
    for j, block in local.items():
        pairs = [(total[j, j][0], block.weights[0])]
        for i, values in dense.items():
            pairs += zip(total[i, j] if i < j else total[j, i].T, values, strict=True)
        for sums, column in pairs:
            np.add.at(sums, block.index, scaled[j][0] * column)


def _add_pair(pair: Floats, left: Local, weighted: Floats, right: Local) -> None:
    index, flat = left.index * right.size + right.index, pair.reshape(-1)
    for (a, row), (b, column) in product(enumerate(left.steps), enumerate(right.steps)):
        np.add.at(flat[row * right.size + column :], index, weighted[a] * right.weights[b])


def _add_beside_dense(
    total: BlockSums, dense: dict[int, Floats], local: dict[int, Local], scaled: dict[int, Floats]
) -> None:
    """Each local block against all dense columns and itself, by one sparse product for each step.

    That is about twice as fast as scattering column by column.
    """
    widest = max(len(block.steps) for block in local.values())
    *spans, own = slices([*map(len, dense.values()), widest])
    n = dense[0].shape[1]
    beside = np.zeros((n, own.stop)) if len(local) > 1 else np.empty((n, own.stop))
    for span, values in zip(spans, dense.values(), strict=True):
        beside[:, span] = values.T
    for j, block in local.items():
        beside[:, own.start : own.start + len(block.steps)] = block.weights.T
        cells, offsets = block.size - block.steps[-1], diagonals(block.steps)
        adder = csc_array((scaled[j][0], block.index, np.arange(n + 1)), shape=(cells, n))
        for a, step in enumerate(block.steps):
            adder.data = scaled[j][a]
            sums, reached = (adder @ beside).T, slice(step, step + cells)
            for i, span in zip(dense, spans, strict=True):
                (total[i, j] if i < j else total[j, i].T)[:, reached] += sums[span]
            for b, later in enumerate(block.steps[a:], own.start + a):
                total[j, j][offsets.index(later - step), reached] += sums[b]


def sum_blocks(
    chunks: Iterable[Frame], each: Callable[[Frame], tuple[list[Block], Floats, Floats | None]]
) -> BlockSums:
    total: BlockSums = {}
    for chunk in chunks:
        add_rows(total, *each(chunk))
    return total
