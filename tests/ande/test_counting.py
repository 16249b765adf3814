"""Each way of counting a table fills it as a plain tally of the rows does."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from interplay.ande.counts.filling import count
from interplay.ande.counts.layout import Layout
from interplay.ande.counts.plan import NO_PIVOT, plan_counting
from interplay.ande.counts.structure import Structure
from interplay.encoding.codes import DenseCodes
from interplay.encoding.rows import Rows


def skewed(seed, sizes, n_rows, n, n_classes=2):
    rng = np.random.default_rng(seed)
    codes = [rng.choice(size, n_rows, p=rng.dirichlet(np.full(size, 2))) for size in sizes]
    rows = Rows(DenseCodes(np.array(codes, np.uint16)), rng.integers(0, n_classes, n_rows))
    structure = Structure.over(len(sizes), np.arange(len(sizes)), n, None, 0)
    return rows, Layout(structure, np.array(sizes), n_classes, 2**30)


def tally(rows, layout):
    tables = []
    for columns in layout.structure.tables:
        columns = columns[columns >= 0]
        table = np.zeros((*layout.sizes[columns], layout.n_classes))
        np.add.at(table, (*rows.codes.dense()[columns], rows.classes), 1)
        tables.append(table.ravel())
    return np.concatenate(tables)


@pytest.mark.parametrize(("n", "threads"), [(2, 1), (2, 2), (3, 2)])
def test_a_plan_that_mixes_every_way_gives_the_plain_tally(n, threads):
    sizes = [7, 8, 1, 9, 2, 8, 7, 9, 8, 8, 9, 8, 30, 8] if n == 2 else [5, 4, 1, 6, 5, 5, 6, 4, 30]
    rows, layout = skewed(n + threads, sizes, 70_000, n)
    plan = plan_counting(rows, layout)
    assert len(plan.by_rows)
    assert NO_PIVOT in plan.by_pivot
    assert len(plan.by_pivot) > 1
    assert_array_equal(count(rows, layout, np.dtype(float), threads).dense, tally(rows, layout))


def test_a_column_too_large_to_pack_is_counted_by_rows_even_beside_a_constant_one():
    rows, layout = skewed(0, [300, 1], 20_000, 1)
    by_rows = layout.structure.tables[plan_counting(rows, layout).by_rows]
    assert by_rows.tolist() == [[-1, 0], [0, 1]]
    assert_array_equal(count(rows, layout, np.dtype(float), 1).dense, tally(rows, layout))
