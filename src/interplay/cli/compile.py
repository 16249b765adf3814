"""``interplay compile``."""

import tempfile
from pathlib import Path

from interplay.cli.terminal import note
from interplay.runtime.errors import require


def compile() -> None:
    """Compile and cache every kernel now, for a container image or a read-only install."""
    from interplay.cli.rehearsal import rehearse
    from interplay.runtime.kernel_cache import can_save

    require(
        can_save(),
        "There is nowhere to keep compiled kernels. Set NUMBA_CACHE_DIR to a writable folder.",
    )
    note("Compiling the kernels that are not yet cached. That can take two minutes.")
    with tempfile.TemporaryDirectory() as folder:
        rehearse(Path(folder))
    note("Every command is ready for this CPU.")
