"""Write a model file, a pickle and the expected answers for each kind of model.

`python -m tests.storage.fixtures` adds those that the current format lacks, and never replaces one.
"""

import json
import pickle
import shutil
import tempfile
import warnings
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from scipy import sparse
from sklearn.base import clone

import interplay
from interplay import (
    AnDEClassifier,
    Binarizer,
    Discretizer,
    FeatingClassifier,
    InterplayClassifier,
    InterplayRegressor,
    Schema,
    SpectralClassifier,
    SpectralRegressor,
    TANClassifier,
)
from interplay.cli import main
from interplay.scaling import fit_file

FOLDER = Path(__file__).parent / "models"
TABLE = FOLDER / "table.csv"
BITS = [f"bit{index}" for index in range(6)]
MIXED = ["size", "colour", "day", "visits", "member", "bit0"]
TARGETS = ["pair", "trio", "parity", "amount", "late_pair", "late_trio", "same"]
METHODS = ("predict_proba", "decision_function", "predict", "transform")
SMALL = "300kB"


def draw_table(n_rows=400):
    """The last rows bring a colour, and a class of the late targets, that a small sample misses."""
    rng = np.random.default_rng(0)
    size, visits = rng.normal(size=n_rows).round(2), rng.integers(0, 5, n_rows)
    colour = rng.choice(["red", "green", "bleu é"], n_rows).astype(object)
    day, member = rng.integers(19000, 19400, n_rows), rng.random(n_rows) < 0.4
    bits = rng.integers(0, 2, (len(BITS), n_rows))
    signal = size * (2 * (colour == "red") - 1) + (day > 19200) + member * (visits - 2) / 2
    noisy = signal + rng.normal(size=n_rows) / 2
    trio = np.array(["low", "middle", "high"])[np.digitize(noisy, (0, 1.2))]
    pair, is_late = np.where(noisy > 0.5, "yes", "no"), np.arange(n_rows) == n_rows - 3
    colour[-2:] = "violet"

    def with_blanks(cells):
        return pa.array(cells, mask=(rng.random(n_rows) < 0.06) & (np.arange(n_rows) < n_rows - 3))

    return pa.table(
        {
            "size": with_blanks(size),
            "colour": with_blanks(colour),
            "day": with_blanks(day.astype("M8[D]")),
            "visits": visits,
            "member": member,
            **dict(zip(BITS, bits, strict=True)),
            "pair": pair,
            "trio": trio,
            "parity": np.bitwise_xor.reduce(bits[1:]) ^ (rng.random(n_rows) < 0.03),
            "amount": (10 * noisy + 50).round(1),
            "late_pair": np.where(is_late, "perhaps", pair),
            "late_trio": np.where(is_late, "awry", trio),
            "same": np.full(n_rows, "always"),
        }
    )


def as_sparse(table):
    """Over 200 columns, so that the counts leave out zeros too."""
    words = np.column_stack([table[name] for name in BITS])
    rare = (np.nan_to_num(table["size"].to_numpy()) * 100).astype(int) % 200
    return sparse.csr_array(np.c_[words, np.eye(200)[rare]])


def queries(schema):
    """Rows with blanks and late categories, and then two with values never seen."""
    table = interplay.read_table(TABLE)
    rows = pa.concat_tables([table[:12], table[-3:]]).to_pydict()
    for name, cells in rows.items():
        odd = {"size": [None, 99.0], "colour": ["puce", None], "visits": [None, 17], "day": [None]}
        cells += [*odd.get(name, []), *cells][:2]
    table = pa.table(rows)
    return as_sparse(table) if schema.sparse else table.select(schema.names)


def answers(model):
    """All that a stored model must go on saying."""
    X = queries(model.schema_)
    with warnings.catch_warnings(action="ignore"):
        found = {name: getattr(model, name)(X).tolist() for name in METHODS if hasattr(model, name)}
        if isinstance(model, InterplayRegressor):
            found["interval"] = np.asarray(model.predict_interval(X)).tolist()
        if hasattr(model, "staged_predict_proba"):
            found["first_stage"] = next(iter(model.staged_predict_proba(X))).tolist()
    return found | {
        "names": list(model.schema_.names),
        "classes": list(model.schema_.classes),
        "terms": [str(term) for term in getattr(model, "terms_", ())],
        "intercept": [float(score) for score in getattr(model, "intercept_", ())],
    }


def in_memory(model, target, columns=MIXED):
    def fit(path):
        table = interplay.read_table(TABLE)
        X = as_sparse(table) if columns is None else table.select(columns)
        return clone(model).fit(X, table[target])

    return fit


def streamed(target, path):
    others = [name for name in BITS[1:] + TARGETS[1:] if name != target]
    model = InterplayClassifier(max_memory=SMALL, random_state=2)
    others += ["pair"] if target == "late_pair" else []
    return fit_file(model, TABLE, target, ignore=others, sample_rows=60)


def with_schema(path):
    table = interplay.read_table(TABLE)
    X, y = table.select(MIXED), table["pair"]
    return AnDEClassifier(schema=Schema.infer(X, y)).fit(X, y, np.arange(len(X)) % 3 / 2)


def with_derived_features(path):
    """A steep line, and an effect for each pair of two columns' many categories."""
    rng, X = np.random.default_rng(0), draw_table(1500).select(MIXED)
    colours, visits = rng.integers(0, 12, (2, len(X)))
    names = np.array(["red", "green", "bleu é", *"abcdefghi"])
    X = X.set_column(1, "colour", [names[colours]]).set_column(3, "visits", [visits])
    y = 2 * np.nan_to_num(X["size"].to_numpy()) + rng.normal(size=(12, 12))[colours, visits]
    model = InterplayRegressor(categorical=["visits"], max_memory="1MB")
    return model.fit(X, y + rng.normal(size=len(X)) / 2)


def at_the_command_line(arguments, path):
    """This leaves a file that has a reading recipe."""
    others = [name for name in BITS[1:] + TARGETS if name not in arguments.split()]
    ignored = [word for name in others for word in ("--ignore", name)]
    with suppress(SystemExit):
        main(["fit", str(TABLE), "-o", str(path), *arguments.split(), *ignored])
    return interplay.load(path)


FITS = {
    "default-pair": in_memory(InterplayClassifier(max_memory=SMALL), "pair"),
    "default-trio": in_memory(InterplayClassifier(max_memory=SMALL), "trio"),
    "default-terms": in_memory(InterplayClassifier(max_memory=SMALL), "parity", MIXED + BITS[1:]),
    "default-sparse": in_memory(InterplayClassifier(max_memory=SMALL), "parity", None),
    "default-orders": in_memory(
        InterplayClassifier(max_memory=SMALL), "trio", ["pair", "amount", "visits", "day"]
    ),
    "default-one-class": in_memory(InterplayClassifier(max_memory=SMALL), "same", MIXED[1:2]),
    "default-streamed-pair": partial(streamed, "late_pair"),
    "default-streamed-trio": partial(streamed, "late_trio"),
    "default-recipe": partial(at_the_command_line, f"-t member --set max_memory={SMALL}"),
    "default-updatable": in_memory(InterplayClassifier(max_memory=SMALL, updatable=True), "pair"),
    "default-updatable-sparse": in_memory(
        InterplayClassifier(max_memory=SMALL, updatable=True), "parity", None
    ),
    "default-tables": in_memory(InterplayClassifier(max_order=2, monotone={"visits": 1}), "pair"),
    "regressor": in_memory(InterplayRegressor(max_memory=SMALL), "amount"),
    "regressor-derived": with_derived_features,
    "regressor-curves": in_memory(InterplayRegressor(max_order=1, updatable=True), "amount"),
    "regressor-poisson": in_memory(InterplayRegressor(loss="poisson", max_memory=SMALL), "amount"),
    "naive-bayes": in_memory(AnDEClassifier(0, smoothing="laplace"), "trio"),
    "aode-schema": with_schema,
    "aode-sparse": in_memory(AnDEClassifier(max_parents=3), "parity", None),
    "aode-gaussian": in_memory(AnDEClassifier(numeric="gaussian", combine="posterior"), "trio"),
    "aode-recipe": partial(at_the_command_line, "-t pair -n 1 --missing ? --set missing=value"),
    "a2de-fitted": in_memory(AnDEClassifier(2, weighting="maplmg", select=True), "pair"),
    "a2de-calibrated": in_memory(AnDEClassifier(2, calibrate=True), "trio"),
    "alr": in_memory(AnDEClassifier(combine="geometric", weighting="learned"), "pair"),
    "a2de-informed": in_memory(
        AnDEClassifier(2, smoothing="hierarchical", weighting="mutual_info", subsumption=1), "trio"
    ),
    "tan": in_memory(TANClassifier(), "trio"),
    "feating": in_memory(FeatingClassifier(AnDEClassifier(0)), "pair", MIXED[:2]),
    "feating-default": in_memory(
        FeatingClassifier(InterplayClassifier(max_memory="40kB")), "pair", ["size"]
    ),
    "spectral-pair": in_memory(SpectralClassifier(max_terms=6), "pair"),
    "spectral-trio": in_memory(SpectralClassifier(max_terms=6), "trio"),
    "spectral-squared": in_memory(SpectralClassifier(max_terms=6, loss="squared"), "pair"),
    "spectral-squared-trio": in_memory(SpectralClassifier(max_terms=6, loss="squared"), "trio"),
    "spectral-one-class": in_memory(SpectralClassifier(), "same", MIXED[1:2]),
    "spectral-regressor": in_memory(SpectralRegressor(max_terms=6), "amount"),
    "binarizer": in_memory(Binarizer(flag_missing=True), "pair"),
    "discretizer": in_memory(Discretizer(), "pair"),
}


def current_folder():
    with tempfile.TemporaryDirectory() as scratch:
        interplay.save(Discretizer().fit([[0]]), path := Path(scratch, "model"))
        with zipfile.ZipFile(path) as archive:
            return FOLDER / f"format-{json.loads(archive.read('manifest.json'))['version']}"


def add_fixture(fit, stem):
    with tempfile.TemporaryDirectory() as scratch:
        model = fit(path := Path(scratch, "model"))
        if not path.exists() and not isinstance(model, FeatingClassifier):
            interplay.save(model, path)
        with stem.with_suffix(".json").open("x") as file:  # This fails rather than replace.
            print(json.dumps(answers(model)), file=file)
        stem.with_suffix(".pickle").write_bytes(pickle.dumps(model))
        if path.exists():
            shutil.copyfile(path, stem.with_suffix(".interplay"))


def add_missing_fixtures():
    if not TABLE.exists():
        pyarrow.csv.write_csv(draw_table(), TABLE)
    (folder := current_folder()).mkdir(exist_ok=True)
    for name, fit in FITS.items():
        if not (folder / f"{name}.json").exists():
            add_fixture(fit, folder / name)


if __name__ == "__main__":
    add_missing_fixtures()
