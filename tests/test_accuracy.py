from collections import Counter
from random import Random

import pytest

from popfilter.accuracy import batting_average, figures, format_bound, format_range, interval
from popfilter.models import Method, Tally

INBOX, SPAM, WORK = 1, 2, 3


def tally(count, verdict, label=None, method=Method.ENGINE):
    corrected = label is not None and label != verdict
    return Tally(
        method, verdict, verdict == SPAM, label, (label or verdict) == SPAM, corrected, count
    )


@pytest.mark.parametrize(
    ("hit", "struck", "of", "average", "combined"),
    [
        (998, 1, 1000, ".998/.001", 998),
        (950, 10, 1000, ".950/.010", 95),
        (9982, 8, 10000, ".9982/.0008", 1248),
    ],
)
def test_the_published_table(hit, struck, of, average, combined):
    found = figures(
        [
            tally(hit, SPAM, SPAM),
            tally(of - hit, INBOX, SPAM),
            tally(struck, SPAM, INBOX),
            tally(of - struck, INBOX, INBOX),
        ]
    )
    assert (found.batting_average, round(found.combined_score)) == (average, combined)
    assert found.accuracy == (hit + of - struck) / (2 * of)
    assert found.corrections == of - hit + struck


@pytest.mark.parametrize(
    ("hit", "strike", "shown"),
    [
        (1, 0, "1.000/.000"),
        (0.9999, 0, ".9999/.0000"),
        (0.5, 0.00002, ".50000/.00002"),
        (None, 0, "—/.000"),
    ],
)
def test_a_real_mistake_is_never_rounded_away(hit, strike, shown):
    assert batting_average(hit, strike) == shown


def test_nothing_to_divide_by():
    found = figures([])
    assert found.hit_rate is found.strike_rate is found.accuracy is found.batting_average is None


def test_neglect_does_not_look_like_perfection():
    found = figures([tally(500, SPAM), tally(500, INBOX), tally(3, INBOX, INBOX)])
    assert (found.checked, found.reviewed, found.presumed) == (False, 3, 1000)
    assert found.hit_interval is found.combined_score is found.combined_score_at_least is None


def test_no_strike_gives_a_lower_bound():
    found = figures([tally(100, SPAM, SPAM), tally(300, INBOX, INBOX)])
    assert (found.combined_score, found.combined_score_at_least) == (None, 100)


def test_unsure_counts_as_neither_until_labelled():
    found = figures([tally(8, SPAM), tally(2, None)])
    assert (found.spam, found.ham, found.unsure) == (8, 0, 2)
    assert (found.hit_rate, found.hit_rate_if_unsure_is_spam, found.accuracy) == (1, 0.8, 0.8)


def test_unsure_spam_is_a_miss_and_unsure_ham_is_no_strike():
    found = figures([tally(1, SPAM), tally(1, None, SPAM), tally(1, None, INBOX)])
    assert (found.hit_rate, found.strike_rate, found.unsure, found.corrections) == (0.5, 0, 0, 2)


def test_the_wrong_ham_bucket_costs_accuracy_but_is_no_strike():
    found = figures([tally(3, INBOX), tally(1, INBOX, WORK)])
    assert (found.accuracy, found.strike_rate) == (0.75, 0)


def test_other_methods_stay_outside_both_rates():
    found = figures(
        [
            tally(4, SPAM, method=Method.MAGNET),
            tally(1, SPAM, INBOX, Method.MAGNET),
            tally(2, None, SPAM, Method.FAILURE),
            tally(3, None, method=Method.OFF),
        ]
    )
    assert (found.messages, found.spam, found.ham, found.unsure) == (10, 0, 0, 0)
    assert (found.by_magnet, found.by_failure, found.while_off) == (5, 2, 3)
    assert found.ham_struck_by_magnet == 1


def test_wilson_interval():
    assert interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


def test_a_first_day_of_labels_does_not_vouch_for_the_weeks_after():
    first_day = [tally(3, SPAM, SPAM), tally(12, INBOX, INBOX)]
    found = figures([*first_day, tally(160, SPAM), tally(660, INBOX)])
    assert not found.checked
    assert found.strike_interval is found.combined_score_at_least is None


def test_corrections_alone_check_nothing():
    mistakes = [tally(40, INBOX, SPAM), tally(15, SPAM, INBOX)]
    assert not figures([*mistakes, tally(160, SPAM), tally(660, INBOX)]).checked


@pytest.mark.parametrize("unseen", [(0, 900), (400, 0), (200, 800)])
def test_mail_that_had_no_look_never_narrows_an_interval_or_raises_the_score(unseen):
    seen = [tally(97, SPAM, SPAM), tally(3, INBOX, SPAM), tally(2, SPAM, INBOX)]
    seen.append(tally(198, INBOX, INBOX))
    before, after = figures(seen), figures([*seen, *map(tally, unseen, (SPAM, INBOX))])
    for name in ("hit_interval", "strike_interval"):
        (low, high), (new_low, new_high) = getattr(before, name), getattr(after, name)
        assert new_low <= low
        assert new_high >= high
    assert after.combined_score is None
    assert after.combined_score_at_least < before.combined_score


def test_a_spot_check_speaks_for_the_verdicts_that_it_was_drawn_from():
    drawn = [tally(9, SPAM, SPAM), tally(1, SPAM, INBOX), tally(10, INBOX, INBOX)]
    found = figures([*drawn, tally(100, SPAM), tally(979, INBOX)], drawn)
    assert (found.checked, found.spot_checked, found.spot_check_wrong) == (True, 20, 1)
    assert (found.ham_struck, found.estimated_strike_rate) == (1, 11 / 1000)


def test_spot_checks_are_unbiased_and_their_intervals_hold_for_a_careless_user():
    """The user files 70% of missed spam, rescues half of struck ham, and does one spot check."""
    random, estimates, held = Random(1), [], 0
    mail = [(SPAM, SPAM)] * 152 + [(INBOX, SPAM)] * 8 + [(SPAM, INBOX)] * 12
    mail += [(INBOX, INBOX)] * 668
    noticed = {(INBOX, SPAM): 0.7, (SPAM, INBOX): 0.5}
    for _ in range(300):
        seen = {n for n, it in enumerate(mail) if random.random() < noticed.get(it, 0)}
        drawn = []
        for side in (SPAM, INBOX):
            pool = [n for n, (verdict, _) in enumerate(mail) if verdict == side and n not in seen]
            drawn += random.sample(pool, 10)
        seen.update(drawn)
        kinds = Counter(it if n in seen else it[:1] for n, it in enumerate(mail))
        found = figures(
            [tally(n, *kind) for kind, n in kinds.items()], [tally(1, *mail[n]) for n in drawn]
        )
        estimates.append(found.estimated_strike_rate)
        held += found.strike_interval[0] <= 12 / 680 <= found.strike_interval[1]
    assert sum(estimates) / 300 == pytest.approx(12 / 680, rel=0.15)
    assert held >= 0.95 * 300


def test_bounds_are_rounded_towards_caution():
    assert [format_bound(it) for it in (10.67, 1999.9, 0.99)] == ["10", "1,999", "0.9"]
    assert format_range((0.9076, 0.9791)) == ".907 to .980"
    assert format_range((0, 1)) == ".000 to 1.000"
