from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from popfilter.engine.buckets.softmax import _widened
from popfilter.engine.sparse_counts import SparseCounts

COUNTED = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 99)), min_size=1)


@pytest.mark.parametrize("shape", [(1, 2), (4096, 3), (10_000, 7)])
def test_a_new_column_leaves_every_weight_in_its_place(shape):
    table = np.random.default_rng(0).integers(1, 999, shape, np.int16)
    wanted = np.pad(table, ((0, 0), (0, 1)))
    assert np.array_equal(_widened(table), wanted)


@given(st.lists(st.tuples(st.integers(0, 2), COUNTED)))
def test_counts_add_up_in_any_order(additions):
    counts, wanted = SparseCounts(), Counter()
    for column, counted in additions:
        counts.add_counts(*np.array(counted, np.uint32).T, column)
        for key, times in counted:
            wanted[key, column] += times
    found = counts.lookup(np.arange(10, dtype=np.uint32), 3).tolist()
    assert found == [[wanted[key, column] for column in range(3)] for key in range(10)]
