"""Model files of each released format must load, and predict as they did when they were written.

`python -m tests.storage.test_stored_models` writes those of the current format version. Once a
version is released, its files stay as they are.
"""

import json
from pathlib import Path

import numpy as np
import pyarrow.csv
import pytest

from benchmarks import fuzz
from interplay import Binarizer, Discretizer, TANClassifier, load, read_table, save
from interplay.cli import main
from interplay.storage.model_file import FORMAT_VERSION

FOLDER = Path(__file__).parent / "models"
FITS = {
    "default": "-t label --set max_memory=300kB",
    "a2de": "-t label -n 2 --set weighting=maplmg --set select=true",
    "gaussian": "-t label -n 1 --set numeric=gaussian",
    "spectral": "-t label --model spectral --set max_terms=3",
    "regressor": "-t size --model spectral --set max_terms=3",
}
SAVED_FROM_PYTHON = {"tan": TANClassifier(), "binarizer": Binarizer(), "discretizer": Discretizer()}


def answers(path):
    model = load(path)
    X = read_table(FOLDER / "rows.csv").select(model.schema_.names)[:5]
    method = next(
        name for name in ("predict_proba", "predict", "transform") if hasattr(model, name)
    )
    return getattr(model, method)(X)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.interplay")), ids=lambda path: path.stem)
def test_a_stored_model_still_predicts_the_same(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    np.testing.assert_allclose(answers(path), expected, atol=1e-5)


def test_the_current_format_has_its_files():
    assert all(current(name).exists() for name in FITS | SAVED_FROM_PYTHON)


def current(name):
    return FOLDER / f"v{FORMAT_VERSION}-{name}.interplay"


def regenerate():
    FOLDER.mkdir(exist_ok=True)
    if not (rows := FOLDER / "rows.csv").exists():
        X, y = fuzz.training_rows()
        pyarrow.csv.write_csv(X.drop_columns("code").append_column("label", [y]), rows)
    for name, arguments in FITS.items():
        with pytest.raises(SystemExit, match=r"^0$"):
            main(["fit", str(rows), "-o", str(current(name)), *arguments.split()])
    table = read_table(rows)
    for name, model in SAVED_FROM_PYTHON.items():
        save(model.fit(table.drop_columns("label"), table["label"]), current(name))
    for path in map(current, FITS | SAVED_FROM_PYTHON):
        path.with_suffix(".json").write_text(json.dumps(answers(path).tolist()) + "\n")


if __name__ == "__main__":
    regenerate()
