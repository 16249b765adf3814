"""Keep a model on the last three months by adding and forgetting rows, and erase one customer."""

import numpy as np
import pyarrow as pa
from loans import loans, split
from sklearn.metrics import log_loss

from interplay import AnDEClassifier, Schema

WINDOW = 3

# After the fourth month, the risk moves from business loans to car loans.
months = [loans(3000, month, "business" if month < 4 else "car") for month in range(9)]
schema = Schema.infer(*split(months[0]))  # Fixes the bins; new categories may still arrive.
recent, everything = (AnDEClassifier(2, schema=schema).fit(*split(months[0])) for _ in range(2))

print("month  log loss, last three months  log loss, all months")
for month in range(1, len(months)):
    X, y = split(months[month])
    losses = [log_loss(y.to_pylist(), model.predict_proba(X)) for model in (recent, everything)]
    print(f"{month + 1:5}  {losses[0]:27.3f}  {losses[1]:20.3f}")
    everything.partial_fit(X, y)
    recent.partial_fit(X, y)
    if month >= WINDOW:
        recent.forget(*split(months[month - WINDOW]))

window = pa.concat_tables(months[-WINDOW:])
recent.forget(*split(window[:1]))
refitted = AnDEClassifier(2, schema=schema).fit(*split(window[1:]))
is_same = np.array_equal(recent.predict_proba(X), refitted.predict_proba(X))
print(f"\nForgetting a customer equals never having seen them: {is_same}")
