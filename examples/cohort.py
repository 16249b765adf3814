"""Write a made-up case-control study as PLINK files: cohort.bed, .bim and .fam, and cohort.cov.

Risk rises with age, with ancestry and with each copy of rs20's allele. Only rs137 and rs402
interact: risk is higher in those who carry both. Needs the `genetics` extra.
"""

from pathlib import Path

import numpy as np
from bed_reader import to_bed
from scipy.special import expit

N_SAMPLES, N_VARIANTS = 4000, 500

rng = np.random.default_rng(1)
ancestry, age = rng.normal(size=N_SAMPLES), rng.integers(30, 80, N_SAMPLES)
log_odds = rng.uniform(-1.2, 0, N_VARIANTS) + np.outer(ancestry, rng.normal(0, 0.3, N_VARIANTS))
calls = rng.binomial(2, expit(log_odds)).astype(float)
carries_both = (calls[:, 137] > 0) & (calls[:, 402] > 0)
risk = 0.03 * (age - 55) + 0.5 * ancestry + 0.4 * calls[:, 20] + 1.3 * carries_both - 1
is_case = rng.random(N_SAMPLES) < expit(risk)
calls[rng.random(calls.shape) < 0.005] = np.nan

ids = [f"s{index}" for index in range(N_SAMPLES)]
samples = {"fid": ids, "iid": ids, "pheno": np.where(is_case, "2", "1")}
variants = {
    "sid": [f"rs{index}" for index in range(N_VARIANTS)],
    "chromosome": ["1"] * N_VARIANTS,
    "allele_1": ["A"] * N_VARIANTS,
    "allele_2": ["G"] * N_VARIANTS,
}
to_bed("cohort.bed", calls, samples | variants)
lines = (f"{i} {i} {years} {pc:.4f}\n" for i, years, pc in zip(ids, age, ancestry, strict=True))
Path("cohort.cov").write_text("FID IID age PC1\n" + "".join(lines))
print("Wrote cohort.bed, cohort.bim, cohort.fam and cohort.cov")
