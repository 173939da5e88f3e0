from hypothesis import given
from hypothesis import strategies as st

from popfilter.engine.policy.left_alone import AROUND, Delivered, Labelled, left_alone

MAIL = [Delivered(number, at=number, bucket_id=1) for number in range(500)]


def vouched(*labels):
    numbered = [Labelled(position, *label) for position, label in enumerate(labels)]
    return [(position, it.message) for position, it in left_alone(MAIL, numbered)]


def test_a_confirmation_vouches_for_nothing():
    assert vouched((9, 5, False)) == []


def test_a_correction_vouches_for_what_had_arrived_and_had_no_label():
    assert vouched((2, 0, False), (4.5, 2, True), (4.5, 3, True)) == [(2, 1), (2, 4)]


def test_it_vouches_only_for_the_mail_around_it():
    near = [n for n in range(250 - AROUND, 250 + AROUND + 1) if n != 250]
    assert [message for _, message in vouched((999, 250, True))] == near


@given(st.lists(st.tuples(st.integers(0, 499), st.booleans()), min_size=1, max_size=8))
def test_a_new_label_only_adds_steps_at_the_end_and_no_message_has_two(choices):
    labels = [(60 * n + 50, min(m, 60 * n), wrong) for n, (m, wrong) in enumerate(choices)]
    before, after = vouched(*labels[:-1]), vouched(*labels)
    assert after[: len(before)] == before
    assert len({message for _, message in after}) == len(after)
