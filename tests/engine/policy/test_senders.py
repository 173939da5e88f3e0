import pytest

from popfilter.config import Classifier
from popfilter.mail.extract import extract
from popfilter.models import LabelSource, Reason
from popfilter.service.learning.judge import Judge
from tests.support.corpus import (
    BUCKETS,
    INBOX,
    SPAM,
    judge,
    judge_all,
    letter,
    mixed,
    teach,
    trained,
    vocabulary,
)

PASS = "dkim=pass header.d=shop.example; dmarc=pass header.from=shop.example"
FAIL = "spf=fail smtp.mailfrom=other.example; dmarc=fail header.from=shop.example"
NONE = "dkim=none; dmarc=none header.from=shop.example"


def notice(number, results, topic="inbox"):
    body = " ".join([*vocabulary(topic)[:70], f"order{number}"])
    message = letter(topic, number, sender="Shop <orders@shop.example>", body=body)
    return f"Authentication-Results: pop.example.com; {results}\n".encode() + message


def with_notices(count, source=LabelSource.CONFIRMATION, engine="margin"):
    real = [(notice(number, PASS), INBOX) for number in range(count)]
    return teach(trained(mixed(30), engine), real, source)


@pytest.mark.parametrize("engine", ["margin", "graham"])
@pytest.mark.parametrize(("known", "results"), [(50, FAIL), (50, NONE), (1, FAIL), (0, FAIL)])
def test_a_forgery_that_was_filed_never_turns_on_the_real_sender(engine, known, results):
    model = teach(with_notices(known, engine=engine), [(notice(99, results), SPAM)])
    real = judge_all(model, [notice(number, PASS) for number in range(100, 150)])
    assert {it.verdict.bucket for it in real} == {INBOX}
    assert judge(model, notice(98, results)).verdict.junk


@pytest.mark.parametrize("source", list(LabelSource))
@pytest.mark.parametrize("results", [FAIL, NONE])
def test_a_good_name_never_covers_a_forgery(source, results):
    verdict = judge(with_notices(20, source), notice(1, results)).verdict
    assert (verdict.bucket, verdict.reason) == (None, Reason.FORGED)


def test_a_disproven_sender_is_cleared_by_a_label_and_not_by_being_left_alone():
    model = teach(with_notices(20), [(notice(90, FAIL), INBOX)], LabelSource.LEFT_ALONE)
    assert judge(model, notice(91, FAIL)).verdict.bucket is None
    assert (
        judge(teach(model, [(notice(90, FAIL), INBOX)]), notice(91, FAIL)).verdict.bucket == INBOX
    )


def test_the_real_sender_can_still_be_filed_as_junk():
    model = teach(with_notices(20), [(notice(90, FAIL), SPAM), (notice(91, PASS), SPAM)])
    assert judge(model, notice(92, PASS)).verdict.junk


def test_a_proven_sender_who_has_written_before_has_that_in_their_favour():
    explanation = with_notices(1).explain(extract(notice(5, PASS, "spam")), BUCKETS)
    assert explanation.remainder["a proven sender of good mail"] < 0


@pytest.mark.parametrize(("results", "junk"), [(PASS, False), (NONE, False), (FAIL, True)])
def test_one_whom_the_user_wrote_to_is_never_junk_unless_disproven(results, junk):
    model, message = trained(mixed(60)), extract(notice(1, results, "spam"))
    assert Judge(model, BUCKETS, [], Classifier()).verdict(message).junk
    verdict = Judge(model, BUCKETS, [], Classifier(), {"orders@shop.example"}).verdict(message)
    assert (verdict.junk, verdict.score > 0.6) == (junk, True)
