"""Find four genes that act only together, among 60, and tell the finding from chance."""

import numpy as np
import pyarrow as pa
from sklearn.ensemble import HistGradientBoostingClassifier

from interplay import SpectralClassifier, find_interactions

rng = np.random.default_rng(0)
genes = rng.integers(0, 2, (2000, 60))
is_ill = (genes[:, [7, 19, 33, 52]].sum(axis=1) % 2 == 1) ^ (rng.random(2000) < 0.15)
X = pa.table({f"gene{index}": column for index, column in enumerate(genes.T)})

print("The three strongest sets of four genes:")
print(find_interactions(X, is_ill, order=4, top=3))

model = SpectralClassifier().fit(X[:1500], is_ill[:1500])
trees = HistGradientBoostingClassifier(random_state=0).fit(genes[:1500], is_ill[:1500])
print(f"\nAs a model:\n{model}")
print(f"\nHeld-out accuracy: {model.score(X[1500:], is_ill[1500:]):.0%}")
print(f"Boosted trees: {trees.score(genes[1500:], is_ill[1500:]):.0%}")
