"""Average the parent sets' joint probabilities, falling back to lower orders row by row."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from interplay.ande.scoring import products
from interplay.ande.scoring.estimates import Estimates, Slabs
from interplay.ande.scoring.gaussian import GaussianChildren
from interplay.ande.scoring.means import ArithmeticMean, GeometricMean
from interplay.ande.scoring.subsumption import Subsumptions
from interplay.ande.scoring.sum_kernels import normalise
from interplay.encoding.codes import DenseCodes, SparseCodes
from interplay.encoding.rows import Rows
from interplay.runtime.arrays import Booleans, Floats, Integers
from interplay.runtime.budgets import Deadline
from interplay.runtime.progress import Progress
from interplay.runtime.threads import run_tasks, spans

# From parent sets and a block of rows to log weights that broadcast to (sets, rows).
Weigher: TypeAlias = Callable[[Integers, Rows], Floats]
Mean: TypeAlias = ArithmeticMean | GeometricMean

COMBINATIONS = ("joint", "posterior", "geometric")

_PIECE_SETS = 32
_PIECE_FLOATS = 1 << 21
_STAGE_FLOATS = 1 << 23  # Slabs alive at one time; a model within this keeps them between calls.
_SLAB_FLOATS = 1 << 25
_BATCH_FLOATS = 1 << 22
_BLOCK_FLOATS = 1 << 18
_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class Piece:
    """A few parent sets that are scored together: from slabs, or else straight from the counts."""

    sets: Integers
    source: Slabs | Callable[[Rows], Floats]


@dataclass(frozen=True, eq=False)
class Scorer:
    """One state of the counts with one choice of settings, ready to score rows from any thread.

    Attributes
    ----------
    are_parents
        A mask of the columns that may be parents, if selection narrowed them.
    weigher
        Weighs the sets of the top order; lower orders are never weighted.
    combine
        "joint" takes the arithmetic mean of the joints, "posterior" first normalises each over the
        classes, and "geometric" takes their geometric mean.
    """

    estimates: Estimates
    order: int
    are_parents: Booleans | None = None
    weigher: Weigher | None = None
    combine: str = "joint"
    subsumptions: Subsumptions | None = None
    gaussians: GaussianChildren | None = None
    _kept_pieces: dict[int, list[Piece]] = field(default_factory=dict, init=False)

    @cached_property
    def sets(self) -> list[Integers]:
        """The parent sets in use, by order, up to the highest order that has any."""
        by_order = [self.estimates.sets_of_order(order) for order in range(self.order + 1)]
        if self.are_parents is not None:
            allowed = np.append(self.are_parents, True)[self.estimates.structure.sets]
            by_order = [sets[allowed[sets].all(axis=1)] for sets in by_order]
        return [sets for sets in by_order if len(sets)]

    @property
    def top(self) -> int:
        """The order that scoring starts from."""
        return len(self.sets) - 1

    def log_scores(self, rows: Rows, threads: int = 1, order: int | None = None) -> Floats:
        """Give (rows, classes) log-probabilities, each row up to a constant."""
        order = self.top if order is None else min(order, self.top)
        if isinstance(rows.codes, SparseCodes) and rows.removed is None and not self.subsumptions:
            estimates = self.estimates.for_sparse_rows(rows.codes, self.sets[order])
            if estimates is not self.estimates and self._slab_floats[order] > _STAGE_FLOATS:
                return replace(self, estimates=estimates).log_scores(rows, threads, order)
        scores = np.empty((len(rows), self.estimates.n_classes))
        if rows.removed is None and self._slab_floats[order] <= _STAGE_FLOATS:
            self._score_by_block(self._kept(order, threads), rows, scores, threads)
        else:
            with Progress("Scoring", len(self.sets[order]) * len(rows)) as progress:
                for batch in spans(len(rows), _BATCH_FLOATS // self.estimates.lanes):
                    part = rows.take(batch)
                    scores[batch] = self._score_by_stage(self.sets[order], part, threads, progress)
        return self._fall_back(scores, rows, threads, order - 1)

    def staged_log_scores(
        self,
        rows: Rows,
        rank: Callable[[], Integers],
        threads: int,
        deadline: Deadline | None = None,
    ) -> Iterator[Floats]:
        """Give naive Bayes, then the average over ever more top-order sets, as `rank` orders them.

        Without a deadline there is a stage for each set. With one, stages grow while time allows.
        """
        naive = self.log_scores(rows, threads, 0)
        yield naive.copy()
        if not self.top or (deadline and deadline.expired):
            return
        ranked = rank()
        average, done, size = self.new_mean(len(rows)), 0, 1
        while done < len(ranked) and not (deadline and deadline.expired):
            before = deadline.remaining if deadline else 0.0
            for pieces in self._tabulate(ranked[done : done + size], rows, threads):
                self._add(pieces, rows, average, threads)
            done += size
            scores = average.logs(naive.shape[1])
            if done >= len(ranked):
                yield self._fall_back(scores, rows, threads, self.top - 1)
            else:
                yield np.where(np.isneginf(scores[:, :1]), naive, scores)
            if deadline:
                affordable = size * deadline.remaining / max(before - deadline.remaining, 1e-9)
                size = max(1, int(min(2 * size, affordable / 2)))

    def joints(self, rows: Rows, threads: int) -> Iterator[tuple[Integers, slice, Floats]]:
        """Go through the top order's unweighted (sets, rows, classes) log joints, by block."""
        for pieces in self._tabulate(self.sets[-1], rows, threads):
            for block in self._blocks(pieces, rows, 1):
                found = self._joints(pieces, rows.take(block))
                for piece, (joints, _) in zip(pieces, found, strict=True):
                    yield piece.sets, block, joints[:, :, : self.estimates.n_classes]

    def naive_terms(self, rows: Rows) -> Floats:
        """Do as `Estimates.naive_terms`, with the Gaussian children too."""
        terms = self.estimates.naive_terms(rows)
        if self.gaussians:
            terms[self.gaussians.columns] = self.gaussians.for_rows(rows)(0).transpose(2, 0, 1)
        return terms

    def masked(self, rows: Rows) -> Rows:
        """Mark the cells of a block that leave-one-out or subsumption take out of the model."""
        if rows.removed is None and self.subsumptions is None:
            return rows
        codes = rows.codes.dense()
        if rows.removed is not None:
            codes = self.estimates.without_own_values(codes, rows.removed)
        if self.subsumptions is not None:
            codes = self.subsumptions.resolve(codes, rows.removed)
        return replace(rows, codes=DenseCodes(np.ascontiguousarray(codes)))

    def new_mean(self, n_rows: int) -> Mean:
        """Start to average the joints of some rows."""
        kind = GeometricMean if self.combine == "geometric" else ArithmeticMean
        return kind(n_rows, self.estimates.lanes)

    def adjust(self, joints: Floats) -> None:
        """Normalise (any, rows, lanes) log joints in place, if posteriors are to be averaged."""
        if self.combine == "posterior":
            classes = joints[:, :, : self.estimates.n_classes]
            classes -= np.nan_to_num(np.logaddexp.reduce(classes, axis=2), neginf=0)[:, :, None]

    def log_weights(self, sets: Integers, rows: Rows) -> Floats | None:
        """Weigh some sets of one order, or give None if they are equal."""
        is_top = 0 < self.estimates.structure.set_sizes[sets[0]] == self.top
        return self.weigher(sets, rows) if self.weigher and is_top else None

    def _fall_back(self, scores: Floats, rows: Rows, threads: int, order: int) -> Floats:
        stranded = np.flatnonzero(scores[:, 0] == -np.inf)
        if len(stranded) and order >= 0:
            scores[stranded] = self.log_scores(rows.take(stranded), threads, order)
        return scores

    @cached_property
    def _slab_floats(self) -> list[float]:
        return [self.estimates.slab_sizes(sets, held_out=False).sum() for sets in self.sets]

    @cached_property
    def _multiplies(self) -> bool:
        """Whether the kept slabs hold factors, not logarithms."""
        is_plain = self.combine == "joint" and not (self.weigher or self.gaussians)
        return is_plain and products.can_multiply(self.estimates, self.top)

    def _kept(self, order: int, threads: int) -> list[Piece]:
        if order not in self._kept_pieces:
            stages = self._tabulate(self.sets[order], None, threads, self._multiplies)
            self._kept_pieces[order] = [piece for pieces in stages for piece in pieces]
        return self._kept_pieces[order]

    def _score_by_block(self, pieces: list[Piece], rows: Rows, out: Floats, threads: int) -> None:
        """With every slab at hand, take each block of rows from start to finish."""

        def score(block: slice) -> None:
            average = self.new_mean(block.stop - block.start)
            for joints, log_weights in self._joints(pieces, rows.take(block)):
                average.add(joints, log_weights)
            out[block] = average.logs(out.shape[1])

        def multiply(block: slice) -> None:
            factors = [piece.source for piece in pieces if isinstance(piece.source, Slabs)]
            out[block] = products.log_sum(self.estimates, factors, self._readied(rows.take(block)))

        blocks = self._blocks(pieces, rows, threads)
        run_tasks(multiply if self._multiplies else score, blocks, threads)

    def _score_by_stage(
        self, sets: Integers, rows: Rows, threads: int, progress: Progress
    ) -> Floats:
        """With room for only some slabs, take all the rows through each stage in turn."""
        average = self.new_mean(len(rows))
        for pieces in self._tabulate(sets, rows, threads):
            self._add(pieces, rows, average, threads)
            progress.advance(len(rows) * sum(len(piece.sets) for piece in pieces))
        return average.logs(self.estimates.n_classes)

    def _tabulate(
        self, sets: Integers, rows: Rows | None, threads: int, as_factors: bool = False
    ) -> Iterator[list[Piece]]:
        """Prepare sets a stage at a time, tabulating those for which that is the lesser work."""
        estimates, held_out = self.estimates, rows is not None and rows.removed is not None
        sizes = estimates.slab_sizes(sets, held_out)
        pays = sizes <= (_SLAB_FLOATS if rows is None else self._break_even(rows))
        pieces = _group(sizes[pays], _PIECE_FLOATS, _PIECE_SETS)
        tabulated, piece_sizes = sets[pays], np.array([sizes[pays][p].sum() for p in pieces])

        def prepare(piece: slice) -> Piece:
            slabs = estimates.tabulate(tabulated[piece], held_out, as_factors)
            if as_factors:
                products.to_factors(slabs, estimates.lanes)
            return Piece(tabulated[piece], slabs)

        for stage in _group(piece_sizes, _STAGE_FLOATS, len(pieces)):
            yield run_tasks(prepare, pieces[stage], threads)
        direct = sets[~pays]
        # Restoring omitted cells takes as much memory as a slab does.
        omits = estimates.layout.zero_codes is not None
        for piece in _group(sizes[~pays] * omits, _PIECE_FLOATS, _PIECE_SETS):
            yield [Piece(direct[piece], estimates.direct(direct[piece]))]

    def _break_even(self, rows: Rows) -> float:
        """Give the largest slab worth building for these rows."""
        if rows.removed is not None and (rows.removed != 1).any():
            return 0
        return min(_SLAB_FLOATS, len(rows) * len(self.estimates.children) * self.estimates.lanes)

    def _blocks(self, pieces: list[Piece], rows: Rows, threads: int) -> list[slice]:
        n_sets = max(len(piece.sets) for piece in pieces)
        size = max(_BLOCK_FLOATS // (n_sets * self.estimates.lanes), 256)
        size = min(size, 4096, _BLOCK_CELLS // len(self.estimates.n_values) + 1)
        return spans(len(rows), min(size, max(32, len(rows) // threads + 1)))

    def _add(self, pieces: list[Piece], rows: Rows, average: Mean, threads: int) -> None:
        def add(block: slice) -> None:
            for joints, log_weights in self._joints(pieces, rows.take(block)):
                average.add(joints, log_weights, block)

        run_tasks(add, self._blocks(pieces, rows, threads), threads)

    def _readied(self, rows: Rows) -> Rows:
        is_dense = self.estimates.layout.zero_codes is None
        is_to_spell_out = is_dense and isinstance(rows.codes, SparseCodes)
        return self.masked(rows.densified() if is_to_spell_out else rows)

    def _joints(self, pieces: list[Piece], rows: Rows) -> Iterator[tuple[Floats, Floats | None]]:
        """Give each piece's (sets, rows, lanes) log joints for a block, and its weights."""
        estimates, items, rows = self.estimates, None, self._readied(rows)
        gaussians = self.gaussians and self.gaussians.for_rows(rows)
        for piece in pieces:
            if isinstance(piece.source, Slabs):
                items = items or estimates.list_items(rows)
                joints = estimates.look_up(piece.source, items)
            else:
                joints = piece.source(rows)
            if gaussians:
                for index, parent_set in enumerate(piece.sets):
                    joints[index, :, : estimates.n_classes] += gaussians(parent_set).sum(axis=2)
            self.adjust(joints)
            yield joints, self.log_weights(piece.sets, rows)


def probabilities(scores: Floats, threads: int = 1) -> Floats:
    """Turn log scores into probabilities, in place."""
    run_tasks(lambda block: normalise(scores[block]), spans(len(scores), 1 << 15), threads)
    return scores


def _group(sizes: Floats, max_total: float, max_count: int) -> list[slice]:
    """Cut a sequence into runs within both limits, or of one item where that is over."""
    ends, runs, start = np.cumsum(sizes), [], 0
    while start < len(sizes):
        stop = int(np.searchsorted(ends, ends[start] - sizes[start] + max_total, side="right"))
        runs.append(slice(start, min(max(stop, start + 1), start + max_count)))
        start = runs[-1].stop
    return runs
