"""The priority of background processes."""

import contextlib
import os
import sys

_NICENESS = 10


def give_way() -> None:
    """This process runs when others leave a core free, and only slowly otherwise."""
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.nice(_NICENESS)
