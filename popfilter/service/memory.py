"""Keeps a long-running process from holding memory that it has freed, as glibc would."""

import ctypes
import sys

_M_ARENA_MAX = -8  # from malloc.h


def release_memory() -> None:
    _call_glibc("malloc_trim", 0)


def share_one_heap() -> None:
    """Otherwise what one thread frees is of no use to another. Call it before any is started."""
    _call_glibc("mallopt", _M_ARENA_MAX, 1)


def _call_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
