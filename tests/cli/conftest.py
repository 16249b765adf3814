import csv
import io
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from interplay.cli import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.reader(io.StringIO(self.out)))

    @property
    def probabilities(self):
        return pd.read_csv(io.StringIO(self.out)).filter(like="p_").to_numpy()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder, expecting success or, given `refusal`, that one error."""
    monkeypatch.chdir(tmp_path)

    def run(command, *more, refusal=None):
        with pytest.raises(SystemExit) as stop:
            main([*command.split(), *map(str, more)])
        outcome = Outcome(stop.value.code, *capsys.readouterr())
        assert outcome.status == (0 if refusal is None else 2), outcome.err
        if refusal is not None:
            assert refusal in outcome.err.splitlines()[-1]
            assert outcome.out == ""
        return outcome

    return run


@pytest.fixture
def customers(tmp_path):
    """A table of mixed types, also saved as train.csv."""
    rng, n = np.random.default_rng(0), 400
    frame = pd.DataFrame(
        {
            "code": rng.choice(["007", "7", "12", "A1"], n),
            "grade": rng.choice(["1", "2", "3", "x", "y", "z", "w"], n),
            "children": rng.integers(0, 4, n),
            "income": rng.uniform(1000, 9000, n).round(2),
        }
    )
    risk = (
        (frame.code == "007")
        + (frame.income > 5000) * 1
        + (frame.grade == "3")
        + frame.children / 3
    )
    frame["churn"] = np.where(risk + rng.normal(0, 0.3, n) > 1.2, "yes", "no")
    frame.to_csv(tmp_path / "train.csv", index=False)
    return frame


@pytest.fixture
def fitted(run, customers):
    """The same table, with an AODE model of it saved as m."""
    run("fit train.csv --target churn --model ande -o m")
    return customers
