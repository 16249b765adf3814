"""For each format version, a pure function that rewrites a stored estimator as the next has it.

An upgrade uses NumPy and nothing else of interplay, so later changes cannot alter what it does.
"""

from interplay.storage.stored import StoredEstimator
from interplay.storage.upgrades import from_1

_UPGRADES = (from_1.upgrade,)
FORMAT_VERSION = len(_UPGRADES) + 1


def upgraded(estimator: StoredEstimator, version: int) -> StoredEstimator:
    """Bring an estimator of some format version up to the present one."""
    for upgrade in _UPGRADES[version - 1 :]:
        estimator = upgrade(estimator)
    return estimator
