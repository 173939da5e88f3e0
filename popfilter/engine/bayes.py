"""Naive Bayes over word counts, which is all that a starter or an imported database allows."""

import math

import numpy as np

from popfilter.engine.features.extraction import Batch, Group
from popfilter.engine.features.tokens import Hashes, Indices
from popfilter.engine.results import Floats

DAMPING = 0.6
BUCKET_GAIN = 0.8
BUCKET_TRUST = 0.9


def words_of(batch: Batch, first: Group = Group.WORDS) -> tuple[Hashes, Indices]:
    """The keys from the `first` group to the words of the text, and the message that has each."""
    starts = batch.edges[:, first]
    sizes = batch.edges[:, Group.WORDS + 1] - starts
    owners = np.arange(len(batch)).repeat(sizes)
    places = np.arange(len(owners)) + (starts + sizes - sizes.cumsum()).take(owners)
    return batch.keys.take(places), owners


def log_ratios(in_junk: Floats, all_junk: float, in_ham: Floats, all_ham: float) -> Floats:
    all_junk, all_ham = all_junk + 1, all_ham + 1
    floor = 1 / math.sqrt(all_junk * all_ham)
    ratios: Floats = np.log((in_junk / all_junk + floor) / (in_ham / all_ham + floor))
    return ratios


def junk_weights(ratios: Floats, owners: Indices) -> Floats:
    """Each word's part in evidence that runs from −1 to 1, whatever its message's length."""
    strengths = np.bincount(owners, np.abs(ratios) + DAMPING * (ratios != 0))
    weights: Floats = ratios / (strengths.take(owners) + 3)
    return weights


def bucket_weights(counts: Floats, totals: Floats) -> Floats:
    """Each word's part in each bucket's logit. Counts have a row a word and a column a bucket."""
    seen = counts.sum(axis=1, keepdims=True)
    lifts = counts / (totals + 1) / ((seen + 1) / (totals.sum() + 1))
    # Words are far from independent, so evidence grows with the root of their number.
    gain = BUCKET_GAIN / math.sqrt(np.count_nonzero(seen) + 1)
    weights: Floats = np.log1p(lifts * (BUCKET_TRUST / (1 - BUCKET_TRUST))) * gain
    return weights
