"""Exact counts of words by column. They are sparse, so many buckets cost little more than two."""

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from popfilter.engine.features.tokens import Hashes

Cells = NDArray[np.uint64]  # a key in the high half, a column in the low half
Counts = NDArray[np.float64]

_COLUMN = np.uint64(0xFFFFFFFF)


class SparseCounts(Struct):
    searched_often: bool = False
    cells: Cells = field(default_factory=lambda: np.zeros(0, np.uint64))
    counts: NDArray[np.uint32] = field(default_factory=lambda: np.zeros(0, np.uint32))
    # Merging rewrites the whole table, so new cells wait. They wait in order if that pays.
    waiting: list[Cells] = []
    waiting_size: int = 0

    def add(self, keys: Hashes, column: int) -> None:
        """Counts each of these sorted keys once."""
        self.waiting.append(_cells(keys, column))
        self.waiting_size += len(keys)
        if self.waiting_size > 1 << (14 if self.searched_often else 17):
            self._merge(self._sorted_waiting(), np.ones(self.waiting_size, np.uint32))
            self.waiting, self.waiting_size = [], 0
        elif self.searched_often:
            self.waiting = [np.sort(np.concatenate(self.waiting), kind="stable")]

    def add_counts(self, keys: Hashes, counts: NDArray[np.uint32], column: int) -> None:
        order = keys.argsort()
        self._merge(_cells(keys.take(order), column), counts.take(order))

    def lookup(self, keys: Hashes, columns: int) -> Counts:
        """A row for each key."""
        first = _cells(keys, 0)
        rows = _found(first, columns, self.cells, self.counts)
        if self.waiting:
            rows += _found(first, columns, self._sorted_waiting(), None)
        return rows

    def _sorted_waiting(self) -> Cells:
        return self.waiting[0] if len(self.waiting) == 1 else np.sort(np.concatenate(self.waiting))

    def _merge(self, cells: Cells, counts: NDArray[np.uint32]) -> None:
        """`cells` are sorted."""
        firsts = np.append(True, cells[1:] != cells[:-1]).nonzero()[0]
        cells, counts = cells.take(firsts), np.add.reduceat(counts, firsts, dtype=np.uint32)
        places = self.cells.searchsorted(cells)
        new = places == self.cells.searchsorted(cells, "right")
        self.counts[places[~new]] += counts[~new]
        self.cells = np.insert(self.cells, places[new], cells[new])
        self.counts = np.insert(self.counts, places[new], counts[new])


def _cells(keys: Hashes, column: int) -> Cells:
    cells = keys.astype(np.uint64)
    cells <<= 32
    cells |= column
    return cells


def _found(first: Cells, columns: int, cells: Cells, counts: NDArray[np.uint32] | None) -> Counts:
    """Without `counts`, a cell counts once each time that it occurs."""
    starts = cells.searchsorted(first)
    sizes = cells.searchsorted(first | _COLUMN) - starts
    rows = np.arange(len(first)).repeat(sizes)
    places = np.arange(len(rows)) + (starts + sizes - sizes.cumsum()).take(rows)
    flat = rows * columns + (cells.take(places) & _COLUMN).astype(np.intp)
    found = np.bincount(flat, None if counts is None else counts.take(places), len(first) * columns)
    return found.reshape(len(first), columns).astype(np.float64)
