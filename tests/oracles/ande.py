"""AnDE and TAN straight from their formulas, recounting the rows for every estimate.

A row is a tuple of codes, with None for missing; `sizes` gives each column's number of values.
"""

from dataclasses import dataclass, replace
from itertools import combinations, product
from math import exp, log, prod, sqrt

import numpy as np
from scipy.stats import gmean


@dataclass
class Oracle:
    rows: list
    labels: list
    weights: list
    sizes: list
    k: int
    smoothing: str = "m"
    m: float = 1.0
    min_parent_count: float = 1
    weighting: str | None = None
    subsumption: float | None = None
    combine: str = "joint"
    set_weights: dict | None = None

    def count(self, values, y=None, known=()):
        return sum(
            weight
            for row, label, weight in zip(self.rows, self.labels, self.weights, strict=True)
            if y in (None, label)
            and all(row[j] == value for j, value in values.items())
            and all(row[j] is not None for j in known)
        )

    def varies(self, j):
        return sum(self.count({j: value}) > 0 for value in range(self.sizes[j])) > 1

    def joint(self, parents, y):
        cells = self.k * prod(self.sizes[j] for j in parents)
        m = cells if self.smoothing == "laplace" else self.m
        return (self.count(parents, y) + m / cells) / (self.count({}, known=parents) + m)

    def conditional(self, j, value, parents, y):
        m = self.sizes[j] if self.smoothing == "laplace" else self.m
        prior = 1 / self.sizes[j]
        if self.smoothing == "hierarchical" and parents:
            fewer = [{i: v for i, v in parents.items() if i != gone} for gone in parents]
            prior = np.mean([self.conditional(j, value, rest, y) for rest in fewer])
        return (self.count(parents | {j: value}, y) + m * prior) / (self.count(parents, y, [j]) + m)

    def information(self, columns):
        m, total, known = self.m, self.count({}), self.count({}, known=columns)
        cells, information = prod(self.sizes[j] for j in columns), 0
        for *values, y in product(*(range(self.sizes[j]) for j in columns), range(self.k)):
            parents = dict(zip(columns, values, strict=True))
            both = (self.count(parents, y) + m / cells / self.k) / (known + m)
            alone = (self.count(parents) + m / cells) / (
                (total if len(columns) == 1 else known) + m
            )
            apart = alone * (self.count({}, y) + m / self.k) / (total + m)
            information += both * log(both / apart) if min(both, apart) >= 1e-6 else 0
        return max(information, 1e-12)

    def implies(self, cells, j, i):
        alone = self.count({j: cells[j]})
        together = self.count({j: cells[j], i: cells[i]})
        return abs(alone - together) < 1e-9 and alone > self.subsumption

    def cells(self, row):
        cells = {j: value for j, value in enumerate(row) if value is not None and self.varies(j)}
        if self.subsumption is None:
            return cells
        return {
            i: value
            for i, value in cells.items()
            if not any(
                self.implies(cells, j, i) and (j < i or not self.implies(cells, i, j))
                for j in cells
                if j != i
            )
        }

    def scores(self, cells, columns):
        parents = {j: cells[j] for j in columns}
        children = [j for j in cells if j not in parents]
        return np.array(
            [
                self.joint(parents, y)
                * prod(self.conditional(j, cells[j], parents, y) for j in children)
                for y in range(self.k)
            ]
        )

    def predict(self, row, n, parents=None):
        cells = self.cells(row)
        allowed = [j for j in range(len(row)) if self.varies(j) and (not parents or j in parents)]
        n = min(n, len(allowed))
        for order in range(n, -1, -1):
            joints, weights = [], []
            for columns in combinations([j for j in allowed if j in cells], order):
                if order and self.count({j: cells[j] for j in columns}) < self.min_parent_count:
                    continue
                scores = self.scores(cells, columns)
                scores /= scores.sum() if self.combine == "posterior" else 1
                joints.append(scores)
                weights.append(self.weight(columns) if order == n > 0 else 1)
            if joints:
                mean = gmean if self.combine == "geometric" else np.average
                total = mean(joints, axis=0, weights=np.outer(weights, np.ones(self.k)))
                return total / total.sum()
        raise AssertionError("naive Bayes is always eligible")

    def weight(self, columns):
        if self.set_weights:
            return self.set_weights[columns]
        return self.information(columns) if self.weighting == "mutual_info" else 1

    def without(self, index):
        weights = list(self.weights)
        weights[index] -= min(weights[index], 1)
        return replace(self, weights=weights)

    def conditional_information(self, i, j):
        information, total = 0, self.count({}, known=[i, j])
        for a, b, y in product(range(self.sizes[i]), range(self.sizes[j]), range(self.k)):
            if both := self.count({i: a, j: b}, y):
                apart = self.count({i: a}, y, [j]) * self.count({j: b}, y, [i])
                information += both / total * log(both * self.count({}, y, [i, j]) / apart)
        return information

    def predict_tree(self, row, tree):
        cells, scores = self.cells(row), np.array([self.joint({}, y) for y in range(self.k)])
        for j, value in cells.items():
            parents = {tree[j]: cells[tree[j]]} if tree[j] in cells else {}
            scores *= [self.conditional(j, value, parents, y) for y in range(self.k)]
        return scores / scores.sum()


def gaussian_density(x, values, in_class, in_context, m=1.0):
    """Shrink from all rows to the class and then, unless it is None, to the context."""
    moments = np.array([np.mean(values), np.mean(values**2)])
    for mask in (in_class, in_context):
        if mask is not None:
            sums = np.array([values[mask].sum(), (values[mask] ** 2).sum()])
            moments = (sums + m * moments) / (mask.sum() + m)
    variance = moments[1] - moments[0] ** 2
    return exp(-((x - moments[0]) ** 2) / (2 * variance)) / sqrt(variance)
