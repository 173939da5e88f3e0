"""Exact counts of words by column. They are sparse, so many buckets cost little more than two."""

import numpy as np
from numpy.typing import NDArray

from popfilter.engine.features.tokens import Hashes
from popfilter.engine.state import State

Cells = NDArray[np.uint64]  # a key in the high half, a column in the low half
Counts = NDArray[np.float64]

_COLUMN = np.uint64(0xFFFFFFFF)


class SparseCounts:
    def __init__(self, *, searched_often: bool = False) -> None:
        # Merging rewrites the whole table, so new cells wait. They wait in order if that pays.
        self._searched_often = searched_often
        self._most_waiting = 1 << (14 if searched_often else 17)
        self._cells: Cells = np.zeros(0, np.uint64)
        self._counts = np.zeros(0, np.uint32)
        self._waiting: list[Cells] = []
        self._waiting_size = 0

    def add(self, keys: Hashes, column: int) -> None:
        """Counts each of these sorted keys once."""
        self._waiting.append(_cells(keys, column))
        self._waiting_size += len(keys)
        if self._waiting_size > self._most_waiting:
            self._cells, self._counts = self._merged()
            self._waiting, self._waiting_size = [], 0
        elif self._searched_often:
            self._waiting = [np.sort(np.concatenate(self._waiting), kind="stable")]

    def add_counts(self, keys: Hashes, counts: NDArray[np.uint32], column: int) -> None:
        self._cells, self._counts = _summed(
            np.concatenate([self._cells, _cells(keys, column)]),
            np.concatenate([self._counts, counts]),
        )

    def lookup(self, keys: Hashes, columns: int) -> Counts:
        """A row for each key."""
        first = _cells(keys, 0)
        rows = _found(first, columns, self._cells, self._counts)
        if self._waiting:
            rows += _found(first, columns, self._sorted_waiting(), None)
        return rows

    def _sorted_waiting(self) -> Cells:
        if len(self._waiting) == 1:
            return self._waiting[0]
        return np.sort(np.concatenate(self._waiting))

    def _merged(self) -> tuple[Cells, NDArray[np.uint32]]:
        if not self._waiting:
            return self._cells, self._counts
        waiting = self._sorted_waiting()
        return _summed(
            np.concatenate([self._cells, waiting]),
            np.concatenate([self._counts, np.ones(len(waiting), np.uint32)]),
        )

    def state(self) -> State:
        # The table is only ever replaced, so it can be shared.
        cells, counts = self._merged()
        return {"cells": cells, "counts": counts}

    def restore(self, state: State) -> None:
        self._cells, self._counts = state["cells"], state["counts"]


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


def _summed(cells: Cells, counts: NDArray[np.uint32]) -> tuple[Cells, NDArray[np.uint32]]:
    if not len(cells):
        return cells, counts
    order = cells.argsort(kind="stable")  # which merges sorted runs in one pass
    cells = cells.take(order)
    firsts = np.append(True, cells[1:] != cells[:-1]).nonzero()[0]
    return cells.take(firsts), np.add.reduceat(counts.take(order), firsts, dtype=np.uint32)
