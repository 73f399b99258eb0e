"""Cross-products with group effects solved out, beside dense generalised least squares."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import plm
from plm.cross_products.gram import Gram
from plm.cross_products.groups import GroupSums, NetGram
from plm.cross_products.sums import sum_blocks
from plm.data.loading import load
from plm.terms.layout import combine
from tests.core.support import rich


@pytest.mark.parametrize("diagonal", [True, False])
def test_the_net_cross_products_are_those_of_gls(diagonal):
    table = rich(200)
    model = plm.fit(table, "y ~ x + kind + s(z, by=kind) + s(u, a)", k=4)
    design, (layout,) = model.fitted.predictor.design, model.fitted.predictor.layouts
    (frame,) = load(table, [model.spec], model.spec.variables)[1].map(lambda part: part)
    blocks, y, w, firm = design.blocks(frame), table["y"][None], table["w"], table["firm"]
    gram = Gram(design, sum_blocks([frame], lambda _: (blocks, y, w)))
    inverse = 1 / (np.bincount(firm, w, 40) + 1 / 0.7)
    solve = inverse if diagonal else lambda columns: inverse[:, None] * columns
    net = NetGram(design, gram, GroupSums.of(firm, 40, blocks, y, w), solve)

    columns = combine(blocks, layout.tables(design, np.eye(layout.size)))
    precision = np.linalg.inv(np.diag(1 / w) + 0.7 * (firm[:, None] == firm))
    assert_allclose(net.reduce(layout), columns.T @ precision @ columns, atol=1e-6)
    assert_allclose(net.project(layout), columns.T @ precision @ y.T, atol=1e-7)
    assert_allclose(net.squares, y @ precision @ y.T)
