"""Time `walsh_transform` on 2^22 float64 values beside pyfwht, on one thread each.

python -m benchmarks.speed.walsh
"""

import numpy as np

from benchmarks.harness import best_time, peer, print_table
from interplay import walsh_transform


def main():
    values = np.random.default_rng(0).normal(size=2**22)
    ours = best_time(lambda: walsh_transform(values), repeats=20)
    timings = {"interplay, to a new array": ours}
    if pyfwht := peer("pyfwht"):
        cpu, scratch = pyfwht.Backend.CPU, np.zeros_like(values)
        assert np.allclose(pyfwht.fwht(values, cpu) / len(values), walsh_transform(values))
        timings["pyfwht, to a new array"] = best_time(lambda: pyfwht.fwht(values, cpu), repeats=20)
        timings["pyfwht, in place"] = best_time(lambda: pyfwht.transform(scratch, cpu), repeats=20)
    timings["interplay, two threads"] = best_time(lambda: walsh_transform(values, n_jobs=2), 20)
    rows = [[name, f"{1e3 * time:.1f}", f"{time / ours:.2f}"] for name, time in timings.items()]
    print_table(["transform", "ms", "time over ours"], rows)


if __name__ == "__main__":
    main()
