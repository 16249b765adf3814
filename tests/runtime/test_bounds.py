import os

import numpy as np
import pytest

from interplay.runtime.jit import kernel


def item(array, place):
    return array[place]


@pytest.mark.skipif(not os.environ.get("NUMBA_BOUNDSCHECK"), reason="`make bounds` runs this")
def test_the_checked_run_catches_a_stray_index():
    with pytest.raises(IndexError):
        kernel(item)(np.zeros(8)[:3], 3)
