"""Explain one prediction of a scikit-learn model by masking its inputs."""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import HistGradientBoostingClassifier

from interplay import recover_spectrum

data = load_breast_cancer()
X, names = data.data, data.feature_names
model = HistGradientBoostingClassifier(max_iter=50, random_state=0).fit(X, data.target)
patient, typical = X[0], np.median(X, axis=0)


def log_odds(masks):
    """Where a mask is 0, the model sees a typical value in place of the patient's."""
    return model.decision_function(np.where(masks, patient, typical))


spectrum = recover_spectrum(log_odds, len(names), queries=2000)
print(f"{len(spectrum.terms)} terms, with R2 {spectrum.r2:.3f} on held-out queries")

values = spectrum.shapley()
print("\nShapley values, in log-odds of a benign tumour")
for column in np.argsort(-np.abs(values))[:5]:
    print(f"{values[column]:+6.2f}  {names[column]}")

pairs = np.triu(spectrum.shapley(order=2))
print("\nStrongest interactions")
for cell in np.argsort(-np.abs(pairs), axis=None)[:3]:
    first, second = divmod(cell, len(names))
    print(f"{pairs[first, second]:+6.2f}  {names[first]} with {names[second]}")

change = model.decision_function([patient]) - model.decision_function([typical])
print(f"\nThe values sum to {values.sum():+.2f}, and the model moves by {change[0]:+.2f}")
