"""`recover_spectrum` beside shapiq's SPEX and ProxySPEX, and on planted functions.

    python -m benchmarks.accuracy.queries MODERN/report

A function is LightGBM's log-odds for a table's first row, with the masked columns taken from each
of eight other rows in turn, and averaged. Every method is scored on the same fresh masks. Times
are CPU seconds on one thread, warm, less those spent inside the function.
"""

import argparse
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
from sklearn.metrics import r2_score

import interplay
from benchmarks.accuracy.protocol import Table
from benchmarks.harness import Journal, code_version, peer, print_table

TABLES = (
    "heloc",
    "students_dropout_and_academic_success",
    "Diabetes130US",
    "polish_companies_bankruptcy",
    "coil2000_insurance_policies",
)
BUDGETS = (1000, 10_000)
PEERS = ("SPEX", "ProxySPEX")
BACKGROUND_ROWS = 8
FRESH_MASKS = 4000


class MaskedModel:
    """The function to recover, which keeps the time spent in it."""

    def __init__(self, path):
        table = Table.read(path)
        X = table.X.apply(lambda c: c if c.dtype.kind in "biuf" else c.factorize()[0])
        X = X.to_numpy(float)
        model = peer("lightgbm").LGBMClassifier(n_jobs=1, verbose=-1, random_state=0)
        self.booster = model.fit(X, table.y == 0).booster_
        self.row, self.background = X[0], X[1 : 1 + BACKGROUND_ROWS]
        self.n_inputs, self.seconds = X.shape[1], 0.0
        self.fresh = np.random.default_rng(1).integers(0, 2, (FRESH_MASKS, self.n_inputs))
        self.truth = self(self.fresh)

    def __call__(self, masks):
        start = time.process_time()
        tables = [np.where(masks, self.row, other) for other in self.background]
        scores = [self.booster.predict(rows, raw_score=True, num_threads=1) for rows in tables]
        self.seconds += time.process_time() - start
        return np.mean(scores, axis=0)


def ours(n_inputs):
    return lambda function, queries: (
        interplay.recover_spectrum(function, n_inputs, queries=queries).predict
    )


def theirs(name, n_inputs):
    """Set up a peer, which stops at its Moebius coefficients: they are enough to predict."""
    moebius = {}

    class Recording(getattr(peer("shapiq"), name)):
        def _process_moebius(self, moebius_transform):
            moebius.update(moebius_transform)
            return super()._process_moebius({(): 0.0, (0,): 0.0})

    def predict(masks):
        terms = (value * masks[:, list(key)].all(axis=1) for key, value in moebius.items())
        return sum(terms, np.zeros(len(masks)))

    def recover(function, queries):
        moebius.clear()
        approximator.approximate(queries, function)
        return predict

    approximator = Recording(n=n_inputs, index="SV", max_order=1, random_state=0)
    return recover


def measure(method, load, queries):
    """Give R² and seconds, or None if the method refuses the budget."""
    function = load()
    set_up = ours if method == "interplay" else partial(theirs, method)
    recover = set_up(function.n_inputs)
    try:
        if method != "ProxySPEX":  # The others compile on first use.
            recover(function, queries)
        start = time.process_time() - function.seconds
        predict = recover(function, queries)
        seconds = time.process_time() - function.seconds - start
    except ValueError as error:
        if "Insufficient budget" not in str(error):
            raise
        return None
    return r2_score(function.truth, predict(function.fresh)), seconds


def is_recovered_whole(seed, n_inputs=100, queries=15_000):
    """Plant 28 terms of order 1 to 5 and two of order 11 to 30, with weights from 1 to 3."""
    rng = np.random.default_rng(seed)
    planted = {}
    while len(planted) < 30:
        order = rng.integers(11, 31) if len(planted) < 2 else rng.integers(1, 6)
        inputs = tuple(sorted(rng.choice(n_inputs, order, replace=False).tolist()))
        planted[inputs] = rng.choice([-1, 1]) * rng.uniform(1, 3)
    noise = 0.1 * min(map(abs, planted.values()))

    def function(masks):
        terms = (w * (-1.0) ** masks[:, list(inputs)].sum(axis=1) for inputs, w in planted.items())
        return sum(terms) + rng.normal(0, noise, len(masks))

    spectrum = interplay.recover_spectrum(function, n_inputs, queries=queries, random_state=seed)
    return {term.inputs for term in spectrum.terms} == set(planted)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--methods", nargs="+", default=("interplay", *PEERS))
    arguments = parser.parse_args()
    methods = [m for m in arguments.methods if m == "interplay" or peer("shapiq")]
    journal, rows = Journal("queries"), []
    for name in arguments.tables:
        load = cache(partial(MaskedModel, arguments.folder / f"{name}.parquet"))
        for queries in BUDGETS:
            rows.append([name, f"{queries:,}"])
            for method in methods:
                version = code_version("shapiq" if method in PEERS else "interplay")
                key = f"{name} {queries} {method} {version}"
                result = journal.get(key, partial(measure, method, load, queries))
                rows[-1].append("{:.3f} in {:.2f} s".format(*result) if result else "refuses")
    print_table(["Table", "Queries", *methods], rows)
    if "interplay" in methods:
        whole = sum(map(is_recovered_whole, range(20)))
        print(f"\nPlanted functions recovered whole: {whole} of 20")


if __name__ == "__main__":
    main()
