"""Kernels that turn counts into smoothed log-probabilities.

A *context* is one combination of a parent set's values. Both ways of scoring ask the same two
questions, P(y, x_s) and P(x_j | y, x_s), about a list of contexts: `score_directly` about those of
the rows at hand, and `tabulate` about all of them, once, for many rows to share.

`contexts` arrays are (order, contexts) codes, with zeros for padding. `removed` arrays are
(contexts, classes): the weight to subtract from every count read, for leave-one-out.
"""

from typing import NamedTuple

import numpy as np

from interplay.ande.counts.tables import Store
from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.intrinsics.vectors import vector_log
from interplay.runtime.jit import borrowing_helper, helper, kernel

_WORKSPACE = 1 << 13  # Estimates made at a time, so that the buffers stay in cache.


class Model(NamedTuple):
    """The structure and the smoothing, as plain arrays.

    Per column, with a last entry for padding: `extents` are the axis lengths, and `n_values` the
    codes that count as values, any other being skipped; it is 0 for a column not in use.
    `strength` is the weight of the prior: m, or the number of values under Laplace smoothing.
    Per set: `known` is the weight of the rows in which no parent is missing.
    """

    sets: Integers
    smaller_sets: Integers
    own_tables: Integers
    families: Integers
    extents: Integers
    n_values: Integers
    strength: Floats
    known: Floats
    joint_strength: Floats
    n_classes: int
    min_parent_count: float
    hierarchical: bool


@helper
def _read(store: Store, addresses: Integers, k: int) -> Floats:
    """Give the k class counts at each address, flat; a negative address gives zeros."""
    dense, keys, values = store.dense, store.keys, store.values
    counts = np.zeros(len(addresses) * k)
    for probe, address in enumerate(addresses):
        if 0 <= address < len(dense):
            for y in range(k):
                counts[np.uint64(probe * k + y)] = dense[np.uint64(address + y)]
        elif address >= 0:
            entry, width = 0, len(keys)
            while width:
                half = width >> 1
                is_before = keys[np.uint64(entry + half)] < address
                entry, width = (entry + half + 1, width - half - 1) if is_before else (entry, half)
            while entry < len(keys) and keys[entry] < address + k:
                counts[probe * k + keys[entry] - address] = values[entry]
                entry += 1
    return counts


@helper
def _locate(
    model: Model, parent_set: int, kept: int | np.int64, contexts: Integers
) -> tuple[Array, Array]:
    """Index contexts within the table of the parents whose bit is set in `kept`.

    ``tails[p]`` is each context's offset along positions p and later, and ``spans[p]`` the length
    that those positions cover. A child's axis goes between two positions.
    """
    order, n_contexts = contexts.shape
    tails, spans = np.zeros((order + 1, n_contexts), np.int64), np.empty(order + 1, np.int64)
    spans[order] = model.n_classes
    for position in range(order - 1, -1, -1):
        is_kept = kept >> (order - 1 - position) & 1
        step = spans[position + 1] * is_kept
        for context in range(n_contexts):
            offset = contexts[position, context] * step
            tails[position, context] = tails[position + 1, context] + offset
        size = model.extents[model.sets[parent_set, position]]
        spans[position] = spans[position + 1] * (size if is_kept else 1)
    return tails, spans


@helper
def _log_priors(
    store: Store, model: Model, parent_set: int, contexts: Integers, removed: Floats, gone: Floats
) -> Floats:
    """Give log P(y, x_s), flat; -inf where too few rows remain once `gone` is subtracted."""
    k, n_cells = model.n_classes, float(model.n_classes)
    for column in model.sets[parent_set]:
        n_cells *= model.n_values[column]
    addresses = _locate(model, parent_set, np.int64(-1), contexts)[0][0]
    for context in range(len(addresses)):
        addresses[context] += store.starts[model.own_tables[parent_set]]
    counts, strength = _read(store, addresses, k), model.joint_strength[parent_set]
    for context in range(len(addresses)):
        support = -gone[context]
        for y in range(k):
            support += counts[context * k + y]
        is_eligible = parent_set == 0 or max(support, 0) >= model.min_parent_count
        total = max(model.known[parent_set] - gone[context], 0) + strength
        for y in range(k):
            count = max(counts[context * k + y] - removed[context, y], 0) + strength / n_cells
            counts[context * k + y] = vector_log(count / total) if is_eligible else -np.inf
    return counts


@helper
def _smooth(
    store: Store,
    model: Model,
    parent_set: int,
    kept: int,
    contexts: Integers,
    children: Integers,
    values: Integers,
    removed: Floats,
    estimates: Floats,
) -> None:
    """Replace the priors in `estimates` with P(x_j | y, x_s), given the `kept` parents only."""
    order, n_contexts = contexts.shape
    k, parents, subset = model.n_classes, model.sets[parent_set], parent_set
    for position in range(order):
        if parents[position] >= 0 and not kept >> (order - 1 - position) & 1:
            subset = model.smaller_sets[subset, position]
    tails, spans = _locate(model, parent_set, kept, contexts)
    cells, gaps = np.empty(values.size, np.int64), np.empty(values.size, np.int64)
    has_gaps = False
    for question, child in enumerate(children):
        size, n_values, split = model.extents[child], model.n_values[child], 0
        for parent in parents:
            split += parent < child
            n_values *= parent != child
        start, span = store.starts[model.families[subset, child]], spans[split]
        has_gaps |= 0 < n_values < size
        for context in range(n_contexts):
            tail, value = tails[split, context], values[question, context]
            first = start + (tails[0, context] - tail) * size + tail
            probe = np.uint64(question * n_contexts + context)
            cells[probe] = first + value * span if value < n_values else -1
            gaps[probe] = first + n_values * span if value < n_values < size else -1
    for context in range(n_contexts):
        tails[0, context] += store.starts[model.own_tables[subset]]
    totals, counts = _read(store, tails[0], k), _read(store, cells, k)
    missing = _read(store, gaps, k) if has_gaps else np.zeros(len(totals))
    taken = removed.reshape(-1)
    for question, child in enumerate(children):
        first, strength = np.uint64(question * len(totals)), model.strength[child]
        first_missing = first * np.uint64(has_gaps)
        for cell in range(np.uint64(len(totals))):
            count = max(counts[first + cell] - taken[cell], 0)
            total = max(totals[cell] - missing[first_missing + cell] - taken[cell], 0)
            prior = estimates[first + cell]
            estimates[first + cell] = (count + strength * prior) / (total + strength)


@helper
def _conditionals(
    store: Store,
    model: Model,
    parent_set: int,
    contexts: Integers,
    children: Integers,
    values: Integers,
    removed: Floats,
) -> Floats:
    """Give P(x_j | y, x_s) as (children, contexts * classes); 1 for a child to be skipped.

    `values` is (children, contexts). Hierarchical smoothing climbs through the subsets of the
    parents, each taking as its prior the mean estimate of those with one parent fewer.
    """
    size, width = 0, removed.size
    for parent in model.sets[parent_set]:
        size += parent >= 0
    lowest = 0 if model.hierarchical else (1 << size) - 1
    levels = np.zeros(((1 << size) - lowest, len(children) * width))
    for question, child in enumerate(children):
        for cell in range(question * width, (question + 1) * width):
            levels[0, np.uint64(cell)] = 1 / max(model.n_values[child], 1)
    for kept in range(lowest, 1 << size):
        estimates, n_kept = levels[kept - lowest], 0
        for bit in range(size):
            n_kept += kept >> bit & 1
        for bit in range(size if kept > lowest else 0):
            if kept >> bit & 1:
                fewer, share = levels[kept ^ 1 << bit], 1 / n_kept
                for cell in range(len(estimates)):
                    estimates[cell] += fewer[cell] * share
        _smooth(store, model, parent_set, kept, contexts, children, values, removed, estimates)
    estimates = levels[-1]
    for question, child in enumerate(children):
        n_values, k = model.n_values[child], model.n_classes
        for parent in model.sets[parent_set]:
            n_values *= parent != child
        for context in range(values.shape[1]):
            if values[question, context] >= n_values:
                for y in range(k):
                    estimates[question * width + context * k + y] = 1
    return levels[len(levels) - 1 :].reshape(len(children), width)


@helper
def _take_logs(values: Floats) -> None:
    for cell in range(len(values)):
        values[cell] = vector_log(values[cell])


@kernel
def score_directly(
    store: Store,
    model: Model,
    sets: Integers,
    children: Integers,
    codes: Integers,
    removed: Floats,
    out: Floats,
) -> None:
    """Add each set's log joint probability of class and row to `out`, or -inf if it is ineligible.

    `codes` is (columns, rows). `out` is (sets, parts, rows, lanes >= classes): with one part it
    takes the whole sum; with ``1 + len(children)``, the prior and then each child's term.
    """
    k, order, n_rows = model.n_classes, model.sets.shape[1], codes.shape[1]
    step = max(1, _WORKSPACE // (max(len(children), 1) * k))
    for first in range(0, n_rows, step):
        size = min(step, n_rows - first)
        taken, gone = removed[first : first + size], np.zeros(size)
        values = np.empty((len(children), size), np.int64)
        for row in range(size):
            for question, child in enumerate(children):
                values[question, row] = codes[child, first + row]
            for y in range(k):
                gone[row] += taken[row, y]
        for index, parent_set in enumerate(sets):
            contexts = np.zeros((order, size), np.int64)
            for position, parent in enumerate(model.sets[parent_set]):
                for row in range(size if parent >= 0 else 0):
                    if codes[parent, first + row] < model.n_values[parent]:
                        contexts[position, row] = codes[parent, first + row]
                    else:
                        out[index, 0, first + row, :] = -np.inf
            total = _log_priors(store, model, parent_set, contexts, taken, gone)
            terms = _conditionals(store, model, parent_set, contexts, children, values, taken)
            _take_logs(terms.reshape(-1))
            for question in range(len(children) if out.shape[1] == 1 else 0):
                for cell in range(len(total)):
                    total[cell] += terms[question, cell]
            for part in range(out.shape[1]):
                source = terms[part - 1] if part else total
                for row in range(size):
                    for y in range(k):
                        out[index, part, first + row, y] += source[np.uint64(row * k + y)]


@borrowing_helper
def _write_changes(
    model: Model,
    children: Integers,
    values: Integers,
    usual: Integers,
    terms: Floats,
    as_ratios: bool,
    probe: int,
    lane: int,
    rows: Floats,
) -> None:
    """Write what each item changes in one context's joint, from that of the usual row."""
    k, neutral = np.uint64(model.n_classes), 1.0 * as_ratios
    source, first = np.uint64(probe) * k, np.uint64(lane)
    for item in range(np.uint64(len(children))):
        child = np.uint64(children[item])
        is_other = values[item] != usual[child]
        has_usual = usual[child] < model.n_values[child]
        other = np.uint64(np.int64(item) + (usual[child] - values[item]) * has_usual)
        for y in range(k):
            gained = terms[item, source + y] if is_other else neutral
            lost = terms[other, source + y] if has_usual else neutral
            rows[item, first + y] = gained / lost if as_ratios else gained - lost


@kernel
def tabulate(
    store: Store,
    model: Model,
    sets: Integers,
    children: Integers,
    item_values: Integers,
    usual: Integers,
    held_out: bool,
    as_ratios: bool,
    bounds: Integers,
    slabs: Floats,
) -> None:
    """Fill zeroed (contexts, items + 1, lanes) `slabs` with log-probabilities.

    Set i gets the contexts ``bounds[i]:bounds[i + 1]``, which are its slab. Item i is value
    ``item_values[i]`` of column ``children[i]``. A context's last row is the log joint of a row in
    which every column has its `usual` code, and an item's row is what changes when the item
    replaces that code. The row of a usual code itself is what skipping the column changes. With
    `held_out`, the upper half of the lanes has one row of each class removed. With `as_ratios`,
    the items' rows are factors instead of their logarithms.
    """
    k, order, lanes = model.n_classes, model.sets.shape[1], slabs.shape[2]
    n_items, n_passes = len(children), 1 + held_out
    step = max(1, _WORKSPACE // (max(n_items, 1) * k * n_passes))
    for index, parent_set in enumerate(sets):
        for first in range(bounds[index], bounds[index + 1], step):
            size = min(step, bounds[index + 1] - first) * n_passes
            contexts, removed = np.zeros((order, size), np.int64), np.zeros((size, k))
            values, gone = np.empty((n_items, size), np.int64), np.empty(size)
            for probe in range(size):
                rest = first - bounds[index] + probe // n_passes
                gone[probe] = held_out
                for y in range(k):
                    removed[probe, y] = probe % n_passes
                for position in range(order - 1, -1, -1):
                    n_values = model.n_values[model.sets[parent_set, position]]
                    rest, contexts[position, probe] = divmod(rest, n_values)
            for item in range(n_items):
                for probe in range(size):
                    values[item, probe] = item_values[item]
            priors = _log_priors(store, model, parent_set, contexts, removed, gone)
            terms = _conditionals(store, model, parent_set, contexts, children, values, removed)
            if not as_ratios:
                _take_logs(terms.reshape(-1))
            for item, child in enumerate(children):
                for cell in range(size * k if item_values[item] == usual[child] else 0):
                    term = terms[item, cell]
                    priors[cell] += vector_log(term) if as_ratios else term
            for probe in range(size):
                rows, lane = slabs[first + probe // n_passes], probe % n_passes * (lanes // 2)
                for y in range(k):
                    rows[n_items, lane + y] = priors[probe * k + y]
                _write_changes(
                    model, children, item_values, usual, terms, as_ratios, probe, lane, rows
                )
