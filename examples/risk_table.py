"""Score loan applicants, give the reasons, and decide by what each mistake costs."""

import numpy as np
from loans import loans, split

from interplay import InterplayClassifier, explain
from interplay.evaluation import decide

# From (what happens, what we predicted) to its cost. Turning a good customer away costs 1.
COSTS = {("default", "repaid"): 5}

model = InterplayClassifier().fit(*split(loans(10_000)))
applicants, outcomes = split(loans(2000, seed=1))

first = applicants[:8]
risks = model.predict_proba(first)[:, 0]
reasons = explain(model, first).reasons(2, classes="default")
print("risk  decision  what raises the risk most, in log-odds")
for risk, decision, cells in zip(risks, decide(model, first, COSTS), reasons, strict=True):
    why = "; ".join(f"{cell} ({size:+.1f})" for cell, size in cells)
    print(f"{risk:4.0%}  {'decline' if decision == 'default' else 'accept':8}  {why}")

print()
truth = np.array(outcomes)
for rule, predicted in (
    ("likeliest class", model.predict(applicants)),
    ("cheapest class", decide(model, applicants, COSTS)),
):
    cost = sum(COSTS.get(pair, pair[0] != pair[1]) for pair in zip(truth, predicted, strict=True))
    print(f"{rule}: {np.mean(predicted == truth):.1%} right, at a cost of {cost:,}")
