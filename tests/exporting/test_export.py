import copy
import datetime
import re
from dataclasses import replace
from functools import cache

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from sklearn.base import clone

from interplay import (
    AnDEClassifier,
    FeatingClassifier,
    InputError,
    TANClassifier,
    export,
    load,
    read_table,
    save,
)
from interplay.cli import main
from interplay.combined.parts.trees import Trees
from interplay.exporting.sql import script
from interplay.exporting.sql.dialects import DIALECTS
from tests.exporting.engines import ROW, largest_error, run_python, run_sqlite
from tests.exporting.models import MODELS, fitted, new_rows
from tests.storage.fixtures import FOLDER, TABLE

# These hold every kind of node between them. The back ends do not know of parts.
IN_EVERY_ENGINE = ["default-three", "regressor", "poisson", "gaussian", "tan", "spectral-number"]
AWKWARD = ["it's", 'a "b"', "x'); DROP TABLE input; --", "\\", "$$ {0} %s :v", "é\n\r😀", '"""']


@pytest.mark.parametrize("name", IN_EVERY_ENGINE)
def test_each_form_agrees_with_the_library(run, name, tmp_path):
    model = fitted(name)
    assert largest_error(run(model, new_rows(), tmp_path), model, new_rows()) < 1e-6


@pytest.mark.parametrize("name", sorted(MODELS.keys() - IN_EVERY_ENGINE))
def test_every_other_kind_of_model_exports(name, tmp_path):
    model = fitted(name)
    assert largest_error(run_sqlite(model, new_rows(), tmp_path), model, new_rows()) < 1e-6


@pytest.mark.parametrize(
    "name", ["default-streamed-trio", "default-one-class", "spectral-one-class"]
)
def test_an_old_model_exports(run, name, tmp_path):
    model = load(FOLDER / "format-1" / f"{name}.interplay")
    X = read_table(TABLE).select(model.schema_.names)[-30:]
    assert largest_error(run(model, X, tmp_path), model, X) < 1e-6


@pytest.mark.parametrize(("n_trees", "depth"), [(5, 3), (61, 8)])
def test_trees_of_any_shape_reach_the_same_leaves(run, n_trees, depth, tmp_path):
    rng, model = np.random.default_rng(0), copy.copy(fitted("regressor"))
    trees = next(part for part in model.predictor_.parts.values() if isinstance(part, Trees))
    shape = n_trees, depth
    trees = replace(
        trees,
        splits=rng.integers(len(trees.is_ordered), size=shape),
        cuts=rng.choice([0, 1, 2, 30, 60, 128, 254], shape),
        values=rng.normal(size=(n_trees, 1, 2**depth)).astype(np.float32),
    )
    model.predictor_ = replace(model.predictor_, parts={"trees": trees})
    assert largest_error(run(model, new_rows(), tmp_path), model, new_rows()) < 1e-6


@pytest.mark.parametrize("n_edges", [31, 32, 63, 64, 255, 300])
def test_duckdb_finds_a_numbers_range_among_many(n_edges):
    rng = np.random.default_rng(0)
    edges, codes = np.sort(rng.normal(size=n_edges)), rng.permutation(n_edges + 1)
    numbers = np.r_[edges, np.nextafter(edges, np.inf), -np.inf, np.inf]
    found = DIALECTS["duckdb"].in_ranges("x", edges.tolist(), codes.tolist())
    with duckdb.connect() as database:
        rows = database.from_arrow(pa.table({"x": numbers})).select(found).fetchall()
    assert [code for (code,) in rows] == codes[np.searchsorted(edges, numbers)].tolist()


@cache
def awkward_model():
    cells = np.random.default_rng(0).integers(len(AWKWARD), size=(len(AWKWARD), 100))
    X = pa.table(
        {
            name.replace("\r", ""): np.take(AWKWARD, own)
            for name, own in zip(AWKWARD, cells, strict=True)
        }
    )
    return AnDEClassifier(0).fit(X, np.char.replace(np.take(AWKWARD, cells[0]), "\r", "")), X


def test_names_and_labels_stay_data(run, tmp_path):
    model, X = awkward_model()
    assert largest_error(run(model, X, tmp_path), model, X) < 1e-6


def test_the_view_keeps_the_tables_columns_and_rows(run_sql, tmp_path):
    model, X = fitted("spectral-two"), pa.concat_tables([new_rows()] * 2)
    found = run_sql(model, X, tmp_path, name="my 'table'; --")
    assert list(found) == [*X.column_names, ROW, "prediction", "p_False", "p_True"]
    assert found[ROW] == list(range(len(X)))
    assert found["colour"] == X["colour"].to_pylist()


def test_every_kind_of_column_is_read_as_the_library_does(run, tmp_path):
    rng = np.random.default_rng(0)
    seconds = rng.integers(0, 86_400, (4, 600))
    start = datetime.datetime(2024, 3, 1)
    moments = [start + datetime.timedelta(seconds=int(each)) for each in seconds[0]]
    X = pa.table(
        {
            "moment": moments,
            "zoned": pa.array(seconds[1], pa.timestamp("s", "America/Lima")),
            "clock": [(start + datetime.timedelta(seconds=int(s))).time() for s in seconds[2]],
            "wait": pa.array(seconds[3], pa.duration("s")),
            "many words": [f"{'aZé'[each % 3]}{each % 150}" for each in seconds[0]],
            "many codes": seconds[1] % 150 / 2,
        }
    )
    model = AnDEClassifier(0, numeric="quantile", categorical=["many codes"])
    model.fit(X[:300], seconds.sum(axis=0)[:300] > 170_000)
    if run is run_python:  # Pickled time zones would need more than the standard library.
        X = X.set_column(
            1, "zoned", pa.array([each.isoformat() for each in X["zoned"].to_pylist()])
        )
    assert largest_error(run(model, X, tmp_path), model, X) < 1e-6


def test_sqlite_reads_imported_text_and_takes_no_word_for_zero(tmp_path):
    model, X = fitted("aode"), new_rows()
    text = pa.table({name: X[name].cast(pa.string()).fill_null("") for name in X.column_names})
    assert largest_error(run_sqlite(model, text, tmp_path), model, X) < 1e-6


def test_a_small_models_sql_is_short(tmp_path):
    export(fitted("spectral-two"), tmp_path / "m.sql", dialect="duckdb")
    assert len((tmp_path / "m.sql").read_text().splitlines()) < 80


@pytest.mark.parametrize(("name", "limit"), [("a2de", 30_000), ("default-three", 20_000)])
def test_a_model_too_large_is_refused_with_a_setting_that_fits(name, limit, tmp_path, monkeypatch):
    monkeypatch.setattr(script, "MOST_NUMBERS", limit)
    with pytest.raises(InputError, match="too large") as refusal:
        export(fitted(name), tmp_path / "m.sql", dialect="sqlite")
    assert not list(tmp_path.iterdir())
    setting, value = re.search(r"(\w+)='?([^']+)'?\.$", str(refusal.value)).groups()
    smaller = fitted(name, **{setting: int(value) if value.isdigit() else value})
    export(smaller, tmp_path / "m.sql", dialect="sqlite")


@pytest.mark.parametrize(
    ("model", "labels", "name", "options", "message"),
    [
        (TANClassifier(), "ab", "m.txt", {}, r"\.sql, \.py or \.onnx"),
        (TANClassifier(), "ab", "m.sql", {}, "dialect must be one of"),
        (TANClassifier(), "ab", "m.py", {"dialect": "sqlite"}, "only for .sql"),
        (TANClassifier(), "aA", "m.sql", {"dialect": "sqlite"}, "'p_A', 'p_a'"),
        (TANClassifier(), "ab", "m.sql", {"dialect": "duckdb", "table": "Predictions"}, "own use"),
        (FeatingClassifier(TANClassifier()), "ab", "m.py", {}, "cannot be exported"),
    ],
)
def test_what_cannot_be_exported_is_refused(model, labels, name, options, message, tmp_path):
    model = clone(model).fit([[0], [1]], list(labels))
    with pytest.raises(InputError, match=message):
        export(model, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_the_command_writes_what_the_function_does(tmp_path):
    save(fitted("tan"), tmp_path / "m")
    export(fitted("tan"), tmp_path / "a.sql", dialect="postgres", table="loans")
    arguments = f"export {tmp_path}/m -o {tmp_path}/b.sql --dialect postgres --table loans"
    with pytest.raises(SystemExit, match=r"^0$"):
        main(arguments.split())
    assert (tmp_path / "a.sql").read_bytes() == (tmp_path / "b.sql").read_bytes()
