"""The priority of processes that work for another."""

import contextlib
import os
import sys


def give_way(niceness: int) -> None:
    """Where cores are short, each three steps about halve this process's share."""
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.nice(niceness)
