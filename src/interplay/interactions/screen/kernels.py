"""Count the tables of a prefix of one or two columns with each later column, and score them.

All the columns of a panel are handled at once, as `Lanes`. A table's cells are numbered with the
prefix's cell as the slow index and the lane's level as the fast one.
"""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from interplay.interactions.screen.layers import Layers
from interplay.interactions.screen.panels import Panels
from interplay.runtime.arrays import Array, Integers, Words
from interplay.runtime.intrinsics.bits import popcount
from interplay.runtime.intrinsics.lanes import (
    LANES,
    Lanes,
    above,
    aligned_zeros,
    any_above,
    at_least,
    count_lanes,
    load,
    root,
    spread,
    store,
)
from interplay.runtime.jit import borrowing_helper, borrowing_kernel

_SWEEPS = 8  # Enough to fit the margins of all but nearly identical columns.
_TINY = 1e-12  # Keeps an empty cell from dividing by zero.


class Table(NamedTuple):
    """The levels of the prefix's columns and of the lanes, and the sums that each cell holds.

    A prefix of one column is `inner`, and then `outer` is 1. A number has no classes.
    """

    outer: int
    inner: int
    levels: int
    classes: int
    slots: int


class Workspace(NamedTuple):
    """The arrays that one call of `score_sets` writes to. All from `sums` on are rows of lanes.

    Attributes
    ----------
    prefix_rows, prefix_sums : (prefix cells, words), (prefix cells, slots)
        The rows in each cell of the present prefix, and their sums.
    sums, level_sums
        For each cell of the table, or each plane of the panels, a row for each slot.
    trials, odds, tilts
        For each cell its weight, the covariates' odds as two rows, and each level's odds ratio.
    residuals, variances
        For each contrast, a row for each cell.
    scores, dfs
        The result: for each prefix, a row for each panel.
    """

    prefix_rows: Words
    prefix_sums: Array
    sums: Array
    level_sums: Array
    trials: Array
    odds: Array
    tilts: Array
    residuals: Array
    variances: Array
    scores: Array
    dfs: Array


def workspace(
    panels: Panels, layers: Layers, prefixes: Integers, start: int, stop: int
) -> Workspace:
    """Allocate for a call of `score_sets` with the same arguments."""
    n_prefix_cells = int(panels.levels.flat[prefixes].prod(axis=1).max()) + 1  # Counted in twos.
    n_levels = int(panels.levels[start:stop].max())
    n_cells, n_contrasts = n_prefix_cells * n_levels, max(1, len(layers.rates))
    n_planes = int(panels.first_plane[stop] - panels.first_plane[start])
    n_results = len(prefixes) * (stop - start)
    heights = {
        "sums": n_cells * layers.n_slots,
        "level_sums": 2 * n_planes * layers.n_slots,
        "trials": n_cells,
        "odds": 2 * n_cells,
        "tilts": n_levels,
        "residuals": n_contrasts * n_cells,
        "variances": n_contrasts * n_cells,
        "scores": n_results,
        "dfs": n_results,
    }
    ends = list(accumulate(heights.values()))
    parts = np.split(aligned_zeros((ends[-1], LANES), np.float32), ends[:-1])
    return Workspace(
        prefix_rows=np.full((n_prefix_cells, layers.masks.shape[1]), ~np.uint64(0)),
        prefix_sums=np.zeros((n_prefix_cells, layers.n_slots), np.float32),
        **dict(zip(heights, parts, strict=True)),
    )


@borrowing_kernel
def score_sets(
    panels: Panels,
    layers: Layers,
    prefixes: Integers,
    start: int,
    stop: int,
    floor: float,
    work: Workspace,
) -> None:
    """Score each of the (sets, 1 or 2) `prefixes` with the columns of panels `start` to `stop`.

    A score is the root of the statistic less the root of its degrees of freedom, which makes
    tables of different sizes about comparable. One that is not above `floor` is only an upper
    bound. Panels that have no column after a prefix's last score minus infinity. The columns of a
    triple must have at least two levels.
    """
    first_plane, n_slots = panels.first_plane, layers.n_slots
    n_classes = len(layers.rates) + 1 if len(layers.rates) else 0
    n_planes = first_plane[stop] - first_plane[start]
    # The prefix of a new workspace has every row.
    whole = Table(1, 1, n_planes, n_classes, n_slots)
    _count(panels, layers, work, whole, 1, first_plane[start], n_planes, work.level_sums)
    for index in range(len(prefixes)):
        outer, inner, is_complete = _set_prefix(panels, layers, prefixes[index], work)
        for panel in range(start, stop):
            out = index * (stop - start) + panel - start
            if (panel + 1) * LANES <= prefixes[index, -1] + 1:
                store(work.scores, out, spread(-np.inf))
                continue
            n_levels = first_plane[panel + 1] - first_plane[panel]
            table = Table(outer, inner, n_levels, n_classes, n_slots)
            _fill_table(panels, layers, work, table, is_complete, panel, start)
            score, df = _score(layers, work, table, load(panels.levels, panel), floor)
            store(work.scores, out, score)
            store(work.dfs, out, df)


@borrowing_helper
def _set_prefix(
    panels: Panels, layers: Layers, prefix: Integers, work: Workspace
) -> tuple[int, int, bool]:
    """Find its cells' rows and sums; give its outer and inner levels, and if it has every row."""
    rows, n_words = work.prefix_rows, work.prefix_rows.shape[1]
    outer, inner, is_complete = 1, 1, True
    for word in range(n_words):
        rows[0, word] = ~np.uint64(0)
    for column in prefix:
        panel, lane = column // LANES, column % LANES
        outer, inner = inner, int(panels.levels[panel, lane])
        is_complete &= panels.complete[panel, lane]
        for cell in range(outer * inner - 1, -1, -1):  # Backwards, so that no whole is lost early.
            whole, part = rows[cell // inner], rows[cell]
            level = panels.by_lane[panels.first_plane[panel] + cell % inner, lane]
            for word in range(n_words):
                part[word] = whole[word] & level[word]
    for cell in range(outer * inner):
        for slot in range(layers.n_slots):
            work.prefix_sums[cell, slot] = 0
        for layer in range(len(layers.slots)):
            words = slice(layers.spans[layer, 0], layers.spans[layer, 1])
            part, mask, count = rows[cell, words], layers.masks[layer, words], 0
            for word in range(len(part)):
                count += popcount(part[word] & mask[word])
            work.prefix_sums[cell, layers.slots[layer]] += count * layers.values[layer]
    return outer, inner, is_complete


@borrowing_helper
def _score(
    layers: Layers, work: Workspace, table: Table, levels: Lanes, floor: float
) -> tuple[Lanes, Lanes]:
    """Give the scores and the degrees of freedom of the table in `sums`.

    The statistic is what a weighted least-squares fit of all the table's margins leaves of the
    residuals. Each sweep of backfitting lowers it, so a table that is under the floor stays there.
    """
    n_cells, n_contrasts = table.outer * table.inner * table.levels, max(1, table.classes - 1)
    scale = spread(1)
    if table.classes:
        _class_residuals(layers, work, table)
    else:
        scale = _number_residuals(work, n_cells)
    df = n_contrasts * _degrees_of_freedom(work, table, levels, layers.empty)
    # The residuals of classes are nearly free of main effects already.
    first_check, score, root_df = int(table.classes == 0), spread(0), root(df)
    for sweep in range(_SWEEPS + 1):
        if sweep:
            _backfit(work, table, n_contrasts)
        if sweep in (first_check, 1, _SWEEPS):
            statistic = spread(0)
            for cell in range(n_contrasts * n_cells):
                residual = load(work.residuals, cell)
                statistic += residual * residual / load(work.variances, cell)
            score = root(scale * statistic) - root_df
            if not any_above(score, floor):
                break
    return score, df


@borrowing_helper
def _fill_table(
    panels: Panels,
    layers: Layers,
    work: Workspace,
    table: Table,
    prefix_is_complete: bool,
    panel: int,
    start: int,
) -> None:
    """Fill `sums`. Where nothing is missing, an axis's last entry follows by subtraction."""
    plane, n_prefix_cells = panels.first_plane[panel], table.outer * table.inner
    lanes_are_complete, line = True, table.levels * table.slots
    for lane in range(LANES):
        lanes_are_complete &= panels.complete[panel, lane]
    n_cells, n_planes = n_prefix_cells - prefix_is_complete, table.levels - lanes_are_complete
    _count(panels, layers, work, table, n_cells, plane, n_planes, work.sums)
    if prefix_is_complete:
        totals = (plane - panels.first_plane[start]) * table.slots
        for row in range(n_planes * table.slots):
            _subtract(work.sums, row, n_prefix_cells, line, load(work.level_sums, totals + row))
    if lanes_are_complete:
        for cell in range(n_prefix_cells):
            for slot in range(table.slots):
                total = spread(work.prefix_sums[cell, slot])
                _subtract(work.sums, cell * line + slot, table.levels, table.slots, total)


@borrowing_helper
def _count(
    panels: Panels,
    layers: Layers,
    work: Workspace,
    table: Table,
    n_cells: int,
    plane: int,
    n_planes: int,
    sums: Array,
) -> None:
    """Sum the layers over the prefix's first cells, in each of a run of planes."""
    rows, masks = work.prefix_rows, layers.masks
    for level in range(n_planes):
        for cell in range(0, n_cells, 2):
            here = (cell * table.levels + level) * table.slots
            below = here + table.levels * table.slots
            for slot in range(table.slots):
                store(sums, here + slot, spread(0))
                store(sums, below + slot, spread(0))
            for layer in range(len(masks)):
                slot, value = layers.slots[layer], layers.values[layer]
                start, stop = layers.spans[layer, 0], layers.spans[layer, 1]
                counts = count_lanes(
                    rows, cell, masks, layer, panels.by_word, plane + level, start, stop
                )
                store(sums, here + slot, load(sums, here + slot) + value * counts[0])
                store(sums, below + slot, load(sums, below + slot) + value * counts[1])


@borrowing_helper
def _subtract(sums: Array, first: int, length: int, stride: int, total: Lanes) -> None:
    """Set the last of a line of entries to what the others leave of its total."""
    for index in range(length - 1):
        total = total - load(sums, first + index * stride)
    store(sums, first + (length - 1) * stride, total)


@borrowing_helper
def _number_residuals(work: Workspace, n_cells: int) -> Lanes:
    """Set `trials`, `residuals` and `variances`; give one over the variance within the cells."""
    total, between = spread(_TINY), spread(0)
    for cell in range(n_cells):
        weight = at_least(load(work.sums, 2 * cell), _TINY)
        residual = load(work.sums, 2 * cell + 1) * above(weight, _TINY)
        store(work.trials, cell, weight)
        store(work.variances, cell, weight)
        store(work.residuals, cell, residual)
        total += weight
        between += residual * residual / weight
    return total / at_least(total - between, total / 100)


@borrowing_helper
def _class_residuals(layers: Layers, work: Workspace, table: Table) -> None:
    """Set `trials`, `residuals` and `variances` from a first guess at the null model.

    The guess multiplies the odds that the covariates give a cell by the odds ratios of its prefix
    cell and of its level, so that strong main effects add on the scale of log-odds.
    """
    sums, odds, n_slots, n_classes = work.sums, work.odds, table.slots, table.classes
    n_prefix_cells, n_levels = table.outer * table.inner, table.levels
    n_cells = n_prefix_cells * n_levels
    for cell in range(n_cells):
        store(work.trials, cell, load(sums, cell * n_slots + n_classes - 1))
    for k in range(n_classes - 2, -1, -1):
        for cell in range(n_cells):
            trials = at_least(load(work.trials, cell) + load(sums, cell * n_slots + k), 0)
            expected = layers.rates[k] * trials + load(sums, cell * n_slots + n_classes + k)
            least = 1e-4 * trials + _TINY
            store(work.trials, cell, trials)
            store(odds, 2 * cell, at_least(expected, least))
            store(odds, 2 * cell + 1, at_least(trials - expected, least))
        for level in range(n_levels):
            store(work.tilts, level, _odds_ratio(work, n_slots, k, level, n_prefix_cells, n_levels))
        for prefix_cell in range(n_prefix_cells):
            first = prefix_cell * n_levels
            tilt = _odds_ratio(work, n_slots, k, first, n_levels, 1)
            for level in range(n_levels):
                cell = first + level
                tilted = load(odds, 2 * cell) * tilt * load(work.tilts, level)
                chance, trials = (
                    tilted / (tilted + load(odds, 2 * cell + 1)),
                    load(work.trials, cell),
                )
                residual = load(sums, cell * n_slots + k) - chance * trials
                # The second term bends Pearson's statistic towards the deviance, which one case
                # in a thin cell of a rare class cannot blow up.
                variance = trials * chance * (1 - chance) + residual * (0.25 - 0.5 * chance)
                variance = at_least(layers.unexplained[k] * variance, _TINY)
                store(work.residuals, k * n_cells + cell, residual * above(variance, _TINY))
                store(work.variances, k * n_cells + cell, variance)


@borrowing_helper
def _odds_ratio(
    work: Workspace, n_slots: int, k: int, first: int, length: int, stride: int
) -> Lanes:
    """Give class k's observed odds over its expected odds in a line of cells, each smoothed."""
    observed, expected, expected_rest = spread(0.5), spread(0.5), spread(0.5)
    for index in range(length):
        cell = first + index * stride
        observed += load(work.sums, cell * n_slots + k)
        expected += load(work.odds, 2 * cell)
        expected_rest += load(work.odds, 2 * cell + 1)
    rest = at_least(expected + expected_rest - observed, 0.5)
    return observed * expected_rest / (rest * expected)


@borrowing_helper
def _degrees_of_freedom(work: Workspace, table: Table, levels: Lanes, empty: float) -> Lanes:
    """Count the occupied cells less the null model's parameters, by inclusion and exclusion."""
    outer, inner, n_levels = table.outer, table.inner, table.levels
    df = spread(1)
    if outer > 1:
        df = levels + (outer + inner - 1) - _occupied(work, 1, outer, inner * n_levels, empty)
    df += _occupied(work, outer * inner * n_levels, 1, 1, empty)
    df -= _occupied(work, outer, inner, n_levels, empty)
    df -= _occupied(work, outer * inner, n_levels, 1, empty)
    return at_least(df, 1)


@borrowing_helper
def _occupied(work: Workspace, before: int, length: int, after: int, empty: float) -> Lanes:
    """Count the lines that have rows, along the middle axis of a table of this shape."""
    count = spread(0)
    for block in range(before):
        for offset in range(after):
            weight = load(work.trials, block * length * after + offset)
            for index in range(1, length):
                weight += load(work.trials, (block * length + index) * after + offset)
            count += above(weight, empty)
    return count


@borrowing_helper
def _backfit(work: Workspace, table: Table, n_contrasts: int) -> None:
    """Centre the residuals along each axis in turn."""
    if table.outer > 1:
        _centre(work, n_contrasts, table.outer, table.inner * table.levels)
    _centre(work, n_contrasts * table.outer, table.inner, table.levels)
    _centre(work, n_contrasts * table.outer * table.inner, table.levels, 1)


@borrowing_helper
def _centre(work: Workspace, before: int, length: int, after: int) -> None:
    """Take out the weighted mean of each line along the middle axis of a table of this shape."""
    for block in range(before):
        for offset in range(after):
            first = block * length * after + offset
            residual, variance = spread(0), spread(0)
            for index in range(length):
                residual += load(work.residuals, first + index * after)
                variance += load(work.variances, first + index * after)
            mean = residual / variance
            for index in range(length):
                cell = first + index * after
                fitted = mean * load(work.variances, cell)
                store(work.residuals, cell, load(work.residuals, cell) - fitted)
