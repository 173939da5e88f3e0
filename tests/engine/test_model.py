import math
import pickle
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from popfilter.engine.junk.scorer import JunkScorer
from popfilter.engine.model import Model
from popfilter.engine.policy.decision import decide
from popfilter.mail.extract import extract
from popfilter.models import Bucket, LabelSource, Reason
from popfilter.service.learning.starter import load_starter
from tests.support.corpus import (
    BUCKETS,
    CLUB,
    INBOX,
    SPAM,
    WORK,
    judge,
    judge_all,
    letter,
    mixed,
    run_of,
    teach,
    trained,
    verdicts,
    vocabulary,
)

both_engines = pytest.mark.parametrize("engine", ["margin", "graham"])
STARTER = load_starter()
FOLDER, LEFT_ALONE = LabelSource.FOLDER, LabelSource.LEFT_ALONE
PROBES = [message for message, _ in run_of(SPAM, 3, 9000) + run_of(WORK, 3, 9000)]


def dumped(model):
    model.dump(file := BytesIO())
    return file.getvalue()


def scores(model, buckets=BUCKETS):
    judged = [judge(model, probe, buckets) for probe in PROBES]
    return [(it.log_odds, [share for share in it.shares.values() if share]) for it in judged]


@both_engines
def test_it_learns_junk_and_several_ham_buckets(engine):
    model = trained(mixed(40, BUCKETS.values()), engine)
    for bucket in BUCKETS.values():
        assert verdicts(model, bucket).count(bucket) >= 95


@both_engines
def test_it_tells_two_junk_buckets_apart(engine):
    scams = Bucket(5, "scams", junk=True)
    model = trained(mixed(40, (INBOX, SPAM, scams)), engine)
    assert judge(model, letter("scams", 999), BUCKETS | {5: scams}).verdict.bucket == scams


def test_an_empty_model_passes_mail_to_the_oldest_ham_bucket():
    assert judge(Model("margin"), PROBES[0], {2: SPAM, 3: WORK, 1: INBOX}).verdict.bucket == WORK


@both_engines
def test_without_a_junk_bucket_everything_is_filed(engine):
    verdict = judge(trained(mixed(20), engine), PROBES[0], {1: INBOX}).verdict
    assert (verdict.bucket, verdict.reason, verdict.doubt) == (INBOX, Reason.NO_JUNK_BUCKET, 0)


@both_engines
def test_a_learned_bucket_that_is_gone_is_never_named(engine):
    model, left = trained(mixed(20, BUCKETS.values()), engine), {1: INBOX, 2: SPAM, 4: CLUB}
    known = letter("work", 0)
    assert judge(model, known, left).verdict.bucket in (INBOX, CLUB)
    assert model.explain(extract(known), left).chosen in left
    assert list(model.word(vocabulary("work")[0], left).counts) == list(left)


@given(st.floats(0, 1), st.floats(0, 1), st.sampled_from([0, 1, 2, 4, 12]))
@settings(max_examples=25)
def test_the_verdict_follows_the_score_and_the_cutoffs(one, other, hams):
    low, high = sorted((one, max(other, 0.001)))
    model = trained(run_of(SPAM, 12) + run_of(INBOX, hams), starter=STARTER)
    for probe in PROBES:
        judged = judge(model, probe, cutoffs=(low, high))
        verdict = judged.verdict
        assert verdict.score == judge(model, probe).verdict.score
        assert verdict.junk == (verdict.score >= high and verdict.reason == Reason.SCORE)
        assert hams >= 3 or verdict.reason == Reason.UNTRAINED
        band = "junk" if verdict.junk else "good" if verdict.bucket else "unsure"
        assert band == decide(verdict.score, verdict.reason, low, high)
        assert sum(judged.shares.values()) == pytest.approx(1)


def test_a_close_call_between_ham_buckets_is_filed_and_doubted():
    model = trained(mixed(60, (INBOX, SPAM, WORK)))
    blend = " ".join(vocabulary("work")[:15] + vocabulary("inbox")[:15])
    close = judge(model, f"From: new@example.org\nSubject: hello\n\n{blend}".encode()).verdict
    assert close.bucket in (INBOX, WORK)
    assert close.doubt > 0.15 > judge(model, letter("work", 999)).verdict.doubt


def test_mail_that_is_half_spam_scores_between_the_two_kinds():
    model = trained(mixed(80))
    blend = " ".join(vocabulary("spam")[:15] + vocabulary("inbox")[:15])
    mail = [letter("inbox", 999), letter("common", 1, body=blend), letter("spam", 999)]
    ham, half, spam = (it.log_odds for it in judge_all(model, mail))
    assert ham + 2 < half < spam - 2
    assert ham < -3 < 3 < spam


@pytest.mark.parametrize("starter", [None, STARTER], ids=["empty", "starter"])
@pytest.mark.parametrize("hams", [0, 2, 5, 20])
@pytest.mark.parametrize("ham_first", [True, False])
def test_much_spam_and_little_ham_strikes_no_ham(starter, hams, ham_first):
    runs = [run_of(SPAM, 200), run_of(INBOX, hams)]
    model = trained(runs[ham_first] + runs[not ham_first], source=FOLDER, starter=starter)
    assert SPAM not in verdicts(model, INBOX)


@pytest.mark.parametrize("order", [(INBOX, SPAM), (SPAM, INBOX)], ids=["inbox first", "junk first"])
def test_one_whole_folder_after_the_other_classifies_well(order):
    model = trained(run_of(order[0], 1200) + run_of(order[1], 600), source=FOLDER)
    assert verdicts(model, INBOX) == [INBOX] * 100
    assert verdicts(model, SPAM).count(SPAM) >= 97


def test_ham_folders_trained_in_turn_do_not_overwrite_each_other():
    model = trained(run_of(INBOX, 300) + run_of(WORK, 300) + run_of(CLUB, 300), source=FOLDER)
    for bucket in (INBOX, WORK, CLUB):
        assert verdicts(model, bucket).count(bucket) >= 95


def issue(number):
    """One of a newsletter's issues, which share two thirds of their words."""
    words = vocabulary("inbox")
    body = " ".join(words[:40] + words[100 + 20 * number :][:20])
    return letter("inbox", number, sender="News <news@shop.example>", body=body)


@both_engines
@pytest.mark.parametrize("count", [0, 1, 150])
@pytest.mark.parametrize("chosen", [SPAM, WORK, Bucket(9, "new", junk=False)], ids=lambda b: b.name)
def test_one_correction_moves_the_message_and_the_next_like_it(engine, count, chosen):
    habit = [(issue(number), INBOX) for number in range(min(count, 8))]
    model = trained(mixed(count, (INBOX, SPAM, WORK)) + habit, engine, starter=STARTER)
    teach(model, [(issue(10), chosen)])
    buckets = BUCKETS | {chosen.id: chosen}
    for cutoffs in ((0.3, 0.6), (0.01, 0.99)):
        judged = judge_all(model, [issue(10), issue(11)], buckets, cutoffs)
        assert [it.verdict.bucket for it in judged] == [chosen] * 2
    if count > 1:
        assert verdicts(model, INBOX).count(INBOX) >= 90


@both_engines
def test_one_correction_rescues_ham_that_looks_like_spam(engine):
    def offer(number):
        return letter(
            "spam", number, sender="pal@example.org", body=" ".join(vocabulary("spam")[:60])
        )

    model = trained(mixed(100), engine)
    assert judge(model, offer(1)).verdict.junk
    teach(model, [(offer(1), INBOX)])
    assert [judge(model, offer(number)).verdict.bucket for number in (1, 2)] == [INBOX] * 2


def test_a_sender_alone_makes_no_near_duplicate():
    model = trained([*mixed(60), (letter("inbox", 1, sender="ann@example.com"), INBOX)])
    forged = letter("spam", 999, sender="ann@example.com", body=" ".join(vocabulary("spam")[:60]))
    assert judge(model, forged).verdict.junk


RUNS = st.tuples(
    st.sampled_from([*BUCKETS.values()]), st.integers(1, 25), st.sampled_from(LabelSource)
)


@both_engines
@given(st.lists(RUNS, max_size=5), st.data())
@settings(max_examples=12)
def test_stopping_and_loading_changes_nothing(engine, runs, data):
    def through(model, some):
        for bucket, size, source in some:
            teach(model, run_of(bucket, size), source)
        return model

    stop = data.draw(st.integers(0, len(runs)))
    straight = through(Model(engine, starter=STARTER), runs)
    first = through(Model(engine, starter=STARTER), runs[:stop])
    scores(first)
    first.explain(extract(PROBES[0]), BUCKETS)
    for resumed in (
        Model.load(BytesIO(dumped(first)), STARTER),
        pickle.loads(pickle.dumps(first)),
        first,
    ):
        through(resumed, runs[stop:])
        assert scores(resumed) == scores(straight)
        assert dumped(resumed) == dumped(straight)


def test_a_damaged_model_is_refused():
    saved = dumped(trained(mixed(3)))
    for damaged in (b"", saved[:-1], saved[:9000] + b"\xff" + saved[9001:]):
        with pytest.raises(ValueError, match=r"checksum|truncated"):
            Model.load(BytesIO(damaged), None)


@both_engines
def test_a_batch_gets_the_scores_that_its_messages_get_alone(engine):
    model = trained(mixed(20, BUCKETS.values()), engine, FOLDER, starter=STARTER)
    mail = [b"", *PROBES, b"Subject: a\n", letter("work", 1), b""]
    assert judge_all(model, mail) == [judge(model, message) for message in mail]


@both_engines
def test_a_label_takes_back_what_was_learned_of_a_message_left_alone(engine):
    missed = [(letter("spam", n, body=f"zebra {vocabulary('spam')[n]}"), INBOX) for n in (1, 2)]
    model = teach(trained(mixed(10), engine), missed, LEFT_ALONE)
    assert (model.left_alone, model.word("zebra", BUCKETS).counts[INBOX.id]) == (2, 2)
    teach(model, [(message, SPAM) for message, _ in missed])
    assert model.left_alone == 0
    assert model.word("zebra", BUCKETS).counts == {1: 0, 2: 2, 3: 0, 4: 0}
    clues = model.explain(extract(letter("common", 1, body="zebra")), BUCKETS).clues
    assert next(clue.weight for clue in clues if clue.text == "zebra") > 0


@pytest.mark.parametrize("source", [LEFT_ALONE, FOLDER])
def test_weaker_examples_never_outweigh_a_correction(source):
    model = teach(trained(mixed(20)), [(issue(0), SPAM)])
    teach(model, [(issue(number), INBOX) for number in range(1, 12)], source)
    assert judge(model, issue(0)).verdict.junk


@pytest.mark.parametrize("left_alone", [60, 0])
def test_new_buckets_with_three_examples_leave_the_inbox_its_mail(left_alone):
    lying = [*run_of(INBOX, left_alone), *mixed(left_alone // 6, (WORK, CLUB))[6:]]
    model = trained(mixed(1, [WORK]), starter=STARTER)
    teach(model, [(message, INBOX) for message, _ in lying], LEFT_ALONE)
    teach(model, mixed(3, (WORK, CLUB))[1:])
    assert verdicts(model, INBOX).count(INBOX) >= 90
    teach(model, mixed(9, (WORK, CLUB))[6:])
    assert verdicts(model, WORK).count(WORK) >= 25


def test_junk_that_lies_in_an_inbox_folder_does_little_harm():
    inbox = run_of(INBOX, 200)
    for place, (stray, _) in enumerate(run_of(SPAM, 20, 500)):
        inbox.insert(10 * place, (stray, INBOX))
    model = trained(inbox + run_of(SPAM, 180), source=FOLDER)
    assert verdicts(model, SPAM).count(SPAM) >= 95


@both_engines
def test_scores_do_not_depend_on_ids_names_or_empty_buckets(engine):
    others = {b.id: Bucket(100 - b.id, b.name.upper(), b.junk) for b in BUCKETS.values()}
    examples = mixed(15, BUCKETS.values())
    renamed = trained([(message, others[bucket.id]) for message, bucket in examples], engine)
    buckets = {b.id: b for b in (Bucket(7, "empty", False), *others.values(), Bucket(8, "x", True))}
    assert scores(renamed, buckets) == scores(trained(examples, engine))


@both_engines
def test_the_state_holds_no_text(engine):
    model = trained([(letter("inbox", 1, body="confidential diagnosis"), INBOX)], engine)
    assert not any(part in dumped(model) for part in (b"confid", b"diagno", b"example."))


def test_a_hundred_buckets_are_told_apart_in_a_small_state():
    buckets = {n: Bucket(n, f"topic {n}", junk=False) for n in range(100)}
    model = trained(mixed(5, buckets.values()))
    filed = [
        judge(model, letter(b.name, 99), buckets).verdict.bucket == b for b in buckets.values()
    ]
    assert sum(filed) >= 90
    assert len(dumped(model)) < 45e6


@both_engines
@pytest.mark.parametrize("message", [b"", b"\n\n", b"Subject: a\n", b"\xff" * 50, b"A:\n\n!?"])
def test_mail_with_next_to_nothing_in_it_is_learned_judged_and_explained(engine, message):
    model = trained([*mixed(5, BUCKETS.values()), (message, WORK)], engine, starter=STARTER)
    assert judge(model, message).verdict.bucket == WORK
    assert math.isfinite(model.explain(extract(message), BUCKETS).log_odds)


@both_engines
def test_it_learns_a_script_without_spaces(engine):
    def note(number, text):
        return letter("common", number, body=text[number % 7 :])

    ham, spam = (
        "明天下午我们在会议室讨论项目的进度和预算安排",
        "恭喜您中奖了请点击链接免费领取现金大奖发票优惠",
    )
    examples = [(note(n, text), b) for n in range(20) for text, b in ((ham, INBOX), (spam, SPAM))]
    model = trained(examples, engine)
    assert judge(model, note(98, "请点击这里免费领取现金大奖和优惠")).verdict.junk
    assert judge(model, note(98, "我们明天在会议室讨论预算和进度")).verdict.bucket == INBOX
    assert model.word("中奖", BUCKETS).counts[SPAM.id] > 0


def test_ham_that_arrives_after_a_flood_of_spam_is_not_struck():
    flood = run_of(SPAM, 200)
    for place, example in zip((60, 130), run_of(INBOX, 2), strict=True):
        flood.insert(place, example)
    model = trained(flood)
    for message, bucket in run_of(INBOX, 30, 100):
        assert not judge(model, message).verdict.junk
        teach(model, [(message, bucket)])


@pytest.mark.parametrize("hams", [3, 5, 20])
def test_a_long_run_of_junk_corrections_strikes_no_ham(hams):
    assert SPAM not in verdicts(trained(run_of(INBOX, hams) + run_of(SPAM, 200)), INBOX)


def test_junk_needs_more_proof_the_more_it_outnumbers_good_mail():
    def proof(hams, junks):
        return JunkScorer(None, seen=[hams, junks]).proof

    assert proof(60, 60) < proof(60, 180) < proof(60, 6000) == proof(3, 6000)
    assert proof(500, 500) == -math.inf < 0 < proof(500, 2000)


@both_engines
def test_a_model_that_stops_learning_is_smaller_and_judges_as_before(engine):
    examples = run_of(SPAM, 60, 0) + run_of(INBOX, 60, 0) + run_of(WORK, 60, 0)
    model, stopped = (trained(examples, engine, source=FOLDER) for _ in range(2))
    stopped.stop_learning()
    assert scores(stopped) == scores(model)
    probe = extract(PROBES[-1])
    assert stopped.explain(probe, BUCKETS) == model.explain(probe, BUCKETS)
    assert len(dumped(stopped)) < len(dumped(model)) - 2_000_000
