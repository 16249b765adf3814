"""Information-set decoding: find strong parities of any order, and prove them best.

The parities of k independent inputs and the constant form a linear code, of which the target's
signs are a noisy word. On k independent rows, an information set, exactly one parity matches the
signs, and each other is fixed by the rows of the set that it gets wrong. A strong parity is wrong
on few, so trying few errors in many sets finds it (Prange; Lee and Brickell).

If every pattern of up to p errors has been tried in each of several disjoint sets, a parity not
yet seen is wrong on more than p rows of each. That bounds its coefficient (Brouwer; Zimmermann).
"""

import math
from functools import partial

import numpy as np

from interplay.runtime.arrays import Floats, Integers, Words
from interplay.runtime.bitsets import pack, unpack, word_count
from interplay.runtime.intrinsics.bits import lowest_bit
from interplay.runtime.jit import kernel
from interplay.spectral.search.leaders import Find
from interplay.spectral.search.methods.parities import Scanner, enumerate_parities
from interplay.spectral.search.problem import Problem
from interplay.spectral.search.protocol import EXHAUSTED, Outbox, Search, Step, Steps, side_by_side

_TRIAL_ERRORS = 2
_PYTHON_WORK = 200_000  # What the interpreter costs, for each information set.


class Decoder:
    """The code of one problem, and what trials and the proof have done with it so far.

    A generator is a parity's rows, then its inputs as `_tag_words` more words, so that XOR keeps
    the two in step.
    """

    def __init__(self, problem: Problem, search: Search) -> None:
        self.trials = 0
        # With dependent inputs, a parity outside the limits on order may equal one within them.
        self.can_prove = not (problem.limits_order and search.span.relations)
        if search.span.relations and problem.n_inputs > len(search.span.independent):
            problem = problem.select(search.span.independent)
        self._problem, self._search = problem, search
        self._scanner = Scanner.of(problem.values)
        self._tag_words = word_count(problem.n_inputs)
        layout = self._scanner.layout
        self._every_row = layout.bitset()
        # Two last generators of nothing let one scan of pairs try no error and one error as well.
        covers = np.vstack(
            [problem.covers, problem.every_row, *[0 * problem.every_row] * _TRIAL_ERRORS]
        )
        self._generators = layout.arrange(covers, self._tag_words)
        tags = pack(np.eye(problem.n_inputs, dtype=bool))
        self._generators[: problem.n_inputs, layout.n_words :] = tags
        self._target = np.append(self._scanner.signs, np.zeros(self._tag_words, np.uint64))
        self._sizes = layout.values[np.sort(layout.positions)]

    @property
    def rank(self) -> int:
        """The number of rows in an information set."""
        return self._problem.n_inputs + 1

    @property
    def trial_work(self) -> float:
        """The operations of one trial."""
        return self._pivot_work + self._scanner.work(self.rank, [_TRIAL_ERRORS])

    def proof_work(self) -> float:
        """Estimate the operations to prove the current floor, if any rows make a set."""
        n_sets = len(self._sizes) // self.rank
        if not (n_sets and self.can_prove):
            return math.inf
        smallest_first = self._sizes[: n_sets * self.rank].reshape(n_sets, -1)[:, ::-1]
        bounds = self._sizes.sum() - 2 * np.cumsum(smallest_first.sum(axis=0))
        errors = int(np.count_nonzero(bounds > self._search.leaders.floor))
        return n_sets * (self._pivot_work + self._scanner.work(self.rank, range(1, errors + 1)))

    def expected_hits(self) -> float:
        """Say how often the trials so far should have met a parity as strong as the floor."""
        error_rate = min(0.5, max(1e-9, (1 - self._search.leaders.floor) / 2))
        chance = sum(
            math.comb(self.rank, errors)
            * error_rate**errors
            * (1 - error_rate) ** (self.rank - errors)
            for errors in range(min(_TRIAL_ERRORS, self.rank) + 1)
        )
        return float(self.trials * chance)

    def random_trials(self) -> Steps:
        """Try information sets without end, drawing rows in proportion to their size."""
        random = np.random.default_rng(self._search.settings.seed)
        cumulative = np.cumsum(self._scanner.layout.values)
        while True:
            n_trials = max(1, int(self._search.step_work / self.trial_work))
            n_shards = self._search.shards(self._search.step_work)
            draws = random.random((n_shards, n_trials, self.rank)) * cumulative[-1]
            shards = [self._run_trials(np.searchsorted(cumulative, part)) for part in draws]
            for step in side_by_side(shards, self._search.settings.threads):
                yield Step(step.finds, step.work)
            self.trials += n_shards * n_trials

    def proof(self) -> Steps:
        """Try ever more errors in disjoint information sets, tightening the bound after each."""
        unused, generators = self._every_row.copy(), self._generators.copy()
        sets: list[tuple[Words, Floats]] = []
        bound = float(self._sizes.sum())
        while unused.any():
            before = unused.copy()
            start, pivots = self._solve(generators, unused, np.zeros(self.rank, int))
            # A set that ran out of unused rows borrows others, whose errors count for nothing.
            sizes = np.sort(np.where(pivots >= 0, self._scanner.layout.values[pivots], 0.0))
            if sets and np.count_nonzero(sizes) < self.rank / 2:
                break
            sets.append((before ^ unused, sizes))
            yield from self._try_errors(generators, start, _TRIAL_ERRORS, bound)
            bound -= 2 * float(sizes[: _TRIAL_ERRORS + 1].sum())
        for errors in range(_TRIAL_ERRORS + 1, self.rank):
            for rows, sizes in sets:
                if sizes[errors]:
                    start, _ = self._solve(generators, rows.copy(), np.zeros(self.rank, int))
                    # Borrowed rows may differ between visits, so such a set starts over.
                    for count in range(errors if sizes[0] else _TRIAL_ERRORS, errors + 1):
                        yield from self._try_errors(generators, start, count, bound)
                    bound -= 2 * float(sizes[errors])
        for count in range(_TRIAL_ERRORS, max(_TRIAL_ERRORS, self.rank) + 1):
            yield from self._try_errors(generators, start, count, bound)
        yield EXHAUSTED

    @property
    def _pivot_work(self) -> int:
        return self.rank**2 * (len(self._target) + 20) + _PYTHON_WORK

    def _solve(self, generators: Words, rows: Words, starts: Integers) -> tuple[Words, Integers]:
        """Pivot on a set from `rows`; give the errors and inputs of the parity that fits it."""
        start, pivots = self._target.copy(), np.empty(self.rank, int)
        _pivot(generators[: self.rank], start, rows, starts, pivots)
        return start, pivots

    def _run_trials(self, starts: Integers) -> Steps:
        generators, search = self._generators.copy(), self._search
        finds: list[Find] = []
        work = 0.0
        for trial in starts:
            start, _ = self._solve(generators, self._every_row.copy(), trial)
            work += self._pivot_work
            read = partial(self._finds, generators, start)
            for step in self._scanner.scan(generators, start, _TRIAL_ERRORS, search, read):
                finds, work = [*finds, *step.finds], work + step.work
                if finds or work >= search.step_work:
                    yield Step(finds, work)
                    finds, work = [], 0.0
        yield Step(finds, work)

    def _try_errors(self, generators: Words, start: Words, count: int, bound: float) -> Steps:
        """Score the parities that are wrong on `count` rows of the current set; for 2, or fewer."""
        scanner, search, setup = self._scanner, self._search, self._pivot_work
        flips = generators if count == _TRIAL_ERRORS else generators[: self.rank]
        read, n_shards = (
            partial(self._finds, flips, start),
            search.shards(scanner.work(len(flips), [count])),
        )
        shards = [
            scanner.scan(flips, start, count, search, read, shard=(i, n_shards))
            for i in range(n_shards)
        ]
        for step in shards[0] if n_shards == 1 else side_by_side(shards, search.settings.threads):
            yield Step(step.finds, step.work + setup, max(0.0, bound))
            setup = 0

    def _finds(self, flips: Words, start: Words, outbox: Outbox, count: int) -> list[Find]:
        """Turn sets of errors into sets of inputs, and keep those of an allowed order."""
        if not count:
            return []
        problem, first_tag = self._problem, self._scanner.layout.n_words
        used = outbox.members[:count, :, None] * flips[:, first_tag:]
        inputs = unpack(np.bitwise_xor.reduce(used, axis=1) ^ start[first_tag:], problem.n_inputs)
        orders = inputs.sum(axis=1)
        allowed = np.flatnonzero((problem.min_order <= orders) & (orders <= problem.max_order))
        strongest_first = allowed[np.argsort(-outbox.magnitudes[allowed], kind="stable")]
        kept = strongest_first[: 1 if self._search.settings.top == 1 else None]
        return [Find(float(outbox.magnitudes[i]), problem.lift(inputs[i])) for i in kept]


def decode(problem: Problem, search: Search) -> Steps:
    """Run random trials, and the proof whenever its turn comes; it gets more as it nears."""
    decoder = Decoder(problem, search)
    trials = decoder.random_trials()
    proof = decoder.proof() if decoder.can_prove else enumerate_parities(problem, search)
    proof_done = 0.0
    while True:
        yield next(trials)
        proof_fraction = 0.9 if decoder.proof_work() < search.work_left else 0.2
        while proof_done < proof_fraction * search.work:
            step = next(proof)
            proof_done += step.work
            yield step


@kernel
def _pivot(
    generators: Words, start: Words, rows: Words, starts: Integers, pivots: Integers
) -> None:
    """Make generator i the only one that is 1 on a row of its own, and `start` 0 on all those rows.

    `generators` is (rank, words and tags). That row is the generator's first among `rows` from bit
    ``starts[i]`` on, cyclically; it leaves `rows` and goes in `pivots`. Failing that, any row
    serves and the pivot is given as -1.
    """
    n_words = len(rows)
    for index in range(len(generators)):
        word, bits, pivots[index] = starts[index] >> 6, np.uint64(0), -1
        wanted = ~np.uint64(0) << np.uint64(starts[index] & 63)
        for _ in range(n_words + 1):
            bits = generators[index, word] & rows[word] & wanted
            if bits:
                pivots[index] = 64 * word + lowest_bit(bits)
                break
            word, wanted = (word + 1) % n_words, ~np.uint64(0)
        for _ in range(0 if bits else n_words):
            word = (word + 1) % n_words
            bits = generators[index, word]
            if bits:
                break
        bit, source = bits & (~bits + np.uint64(1)), generators[index]
        rows[word] &= ~bit
        for other in range(len(generators) + 1):
            target = generators[other] if other < len(generators) else start
            if other != index and target[word] & bit:
                for position in range(len(source)):
                    target[position] ^= source[position]
