"""Scans of long bytes, as the methods of `bytes` do them, but up to ten times as fast.

StringZilla has no type annotations, so they are here.
"""

from typing import Protocol

import stringzilla


class _Search(Protocol):
    def __call__(
        self, data: bytes | bytearray, part: bytes, start: int = ..., end: int = ..., /
    ) -> int: ...


class _Translate(Protocol):
    def __call__(self, data: bytes, table: bytes, /) -> bytes: ...


find: _Search = stringzilla.find
count: _Search = stringzilla.count
translate: _Translate = stringzilla.translate
