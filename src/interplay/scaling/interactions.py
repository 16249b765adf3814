"""The screen for interactions, shared out among a cluster's workers."""

import math
import time
from typing import Any

from interplay.interactions.screen.scan import Scan, Shortlist
from interplay.runtime.budgets import Deadline
from interplay.scaling.cluster import import_dask, opaque, slots, tree_sum

_SHARES_PER_SLOT = 4  # So that a slow worker, or a lost one, holds up little.


def scan_on_cluster(client: Any, scan: Scan, deadline: Deadline, threads: int) -> Shortlist:
    """Do as `Scan.run`, with the same result. Each task has one thread, whatever `threads` is.

    Every worker gets all the columns, at a bit for each level of each cell, twice over.
    """
    # Clusters do not share a monotonic clock, so the deadline travels as a time of day.
    end, n_shares = time.time() + deadline.remaining, _SHARES_PER_SLOT * slots(client)
    task, shared = import_dask().delayed(_scan_share), opaque(scan)
    shares = [task(shared, share, n_shares, end) for share in range(n_shares)]
    found: Shortlist = tree_sum(shares, Shortlist.merged, client, "scanning")
    return found


def _scan_share(scan: Scan, share: int, n_shares: int, end: float) -> Shortlist:
    deadline = Deadline.after(None if math.isinf(end) else max(0.0, end - time.time()))
    return scan.run(deadline, share=share, n_shares=n_shares)
