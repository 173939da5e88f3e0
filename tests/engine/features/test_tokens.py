from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from popfilter.engine.features import tokens
from popfilter.engine.features.vocabulary import word_keys
from popfilter.engine.sparse_counts import SparseCounts


def words_of(text):
    data = tokens.wording(text)
    return [data[start:end].decode() for _, start, end in zip(*tokens.words(data), strict=True)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't pay $20, OK?", "don't pay $20 ok"),
        ("[192.0.2.7] http://www.example.com/a-b.", "192.0.2.7 http www.example.com a-b"),
        ("«ПРИВЕТ»\xa0мир—да", "привет мир да"),
        ("Cafe\u0301 नमस्ते", "café नमस्ते"),
        ("免费领取，好", "免费 费领 领取 好"),
        ("-- ... '", ""),
    ],
)
def test_words(text, expected):
    assert words_of(text) == expected.split()


@given(st.lists(st.text("abcé1", min_size=1, max_size=12), max_size=30))
def test_a_word_has_one_hash_wherever_it_stands(words):
    hashes = tokens.words(", ".join(words).encode())[0].tolist()
    assert len({*zip(words, hashes, strict=True)}) == len(set(words)) == len(set(hashes))


def test_a_long_list_of_words_keeps_each_key_with_its_word():
    keys, owners = word_keys(f"word{number}" for number in range(20_000))
    assert owners.tolist() == list(range(20_000))
    assert keys[-1] == word_keys(["word19999"])[0][0]


@pytest.mark.parametrize("searched_often", [False, True])
def test_a_tally_is_exact_across_its_merges(searched_often):
    random, tally = np.random.default_rng(0), SparseCounts(searched_often=searched_often)
    expected = Counter()
    for step in range(400):
        keys = np.unique(random.integers(0, 3000, 400, np.uint32))
        tally.add(keys, step % 3)
        expected.update((key, step % 3) for key in keys.tolist())
    found = tally.lookup(np.arange(3001, dtype=np.uint32), 4)
    assert {cell: count for cell, count in np.ndenumerate(found) if count} == expected
