import pytest

from popfilter.engine.policy.decision import REASONS, decide
from popfilter.models import Reason


@pytest.mark.parametrize(
    ("score", "band"), [(0.3, "good"), (0.31, "unsure"), (0.59, "unsure"), (0.6, "junk")]
)
def test_the_cutoffs_belong_to_the_outer_bands(score, band):
    assert decide(score, Reason.SCORE, 0.3, 0.6) == band


def test_spam_that_is_held_back_is_unsure_even_between_equal_cutoffs():
    assert decide(0.9, Reason.UNTRAINED, 0.5, 0.5) == "unsure"


@pytest.mark.parametrize("reason", list(Reason))
def test_every_reason_has_words_and_a_higher_score_never_looks_better(reason):
    bands = [decide(score, reason, 0.3, 0.6) for score in (0, 0.5, 1)]
    assert bands == sorted(bands, key=["good", "unsure", "junk"].index)
    assert REASONS[reason].endswith(".")
