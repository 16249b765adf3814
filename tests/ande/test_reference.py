import csv

import numpy as np
import pytest

from interplay import AnDEClassifier, read_table

VARIANTS = {
    "aode": {"n": 1},
    "aode-laplace": {"n": 1, "smoothing": "laplace"},
    "a2de": {"n": 2},
    "a2de-min-count-100": {"n": 2, "min_parent_count": 100},
    "a2de-mutual-info": {"n": 2, "weighting": "mutual_info"},
    "a2de-subsumption-30": {"n": 2, "subsumption": 30},
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", ["car", "house-votes", "soybean"])
def test_probabilities_match_weka(shared, name, variant):
    table = read_table(shared / "data" / "uci" / f"{name}.arff.gz")
    train, test = table.take(np.arange(0, len(table), 2)), table.take(np.arange(1, 200, 2))
    model = AnDEClassifier(**VARIANTS[variant]).fit(train.drop_columns("class"), train["class"])
    with (shared / "reference" / f"{name}.{variant}.csv").open() as file:
        expected = [[float(row[label]) for label in model.classes_] for row in csv.DictReader(file)]
    found = model.predict_proba(test.drop_columns("class"))
    np.testing.assert_allclose(found, expected, atol=1e-8, rtol=0)
