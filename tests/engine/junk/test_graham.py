import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from popfilter.engine.junk import graham
from popfilter.mail.extract import extract
from tests.support.corpus import BUCKETS, INBOX, SPAM, judge, trained


def test_the_worked_example():
    assert graham.spam_ratio(np.array([200.0]), 1000, np.array([3.0]), 500).round(3) == 0.971


def test_the_worked_example_through_a_model():
    examples = [
        (b"\ncash" if number < with_cash else b"\nnote", bucket)
        for bucket, with_cash, count in ((SPAM, 200, 1000), (INBOX, 3, 500))
        for number in range(count)
    ]
    model = trained(examples, "graham")
    report = model.word("Cash", BUCKETS)
    assert (report.counts[SPAM.id], report.counts[INBOX.id]) == (200, 3)
    assert round(report.spam_ratio, 3) == round(report.ratios[SPAM.id], 3) == 0.971
    assert round(judge(model, b"\ncash unheard-of").verdict.score, 3) == 0.971


@given(st.lists(st.floats(0.01, 0.99), max_size=15))
def test_log_odds_add_up_to_the_combining_formula(ratios):
    spam, ham = math.prod(ratios), math.prod(1 - ratio for ratio in ratios)
    total = graham.log_odds(np.array(ratios)).sum()
    assert 1 / (1 + math.exp(-total)) == pytest.approx(spam / (spam + ham))


def test_no_token_is_certain_and_a_rare_one_is_least_so():
    weights = graham.weights(np.array([1.0, 5000, 0, 0]), 5000, np.array([0.0, 0, 5000, 0]), 5000)
    assert weights == pytest.approx(np.log([2, 99, 1 / 99, 1]))


def test_only_the_most_telling_tokens_count():
    weights = graham.weights(np.arange(10.0, 50), 100, np.full(40, 10.0), 100)
    assert weights.nonzero()[0].tolist() == list(range(25, 40))


def test_addresses_links_and_header_fields_are_tokens():
    def message(address, host, mailer):
        header = f"Received: from [{address}]\nX-Mailer: {mailer}\nContent-Type: text/html"
        return f'{header}\n\n<a href="http://{host}/">here</a>'.encode()

    spam = message("203.0.113.9", "pills.test", "Blaster")
    model = trained(
        [(spam, SPAM), (message("192.0.2.1", "a.example", "Mutt"), INBOX)] * 5, "graham"
    )
    clues = {clue.text for clue in model.explain(extract(spam), BUCKETS).clues if clue.weight > 0}
    assert clues >= {"received", "x-mailer", "pills.test"}
