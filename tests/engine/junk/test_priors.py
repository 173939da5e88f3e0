"""The starter database and imported counts."""

from collections import Counter
from io import BytesIO

import pytest

from popfilter.engine.model import Model
from popfilter.mail.extract import extract
from popfilter.resources import resource
from popfilter.service.learning.starter import load_starter
from tests.support.corpus import (
    BUCKETS,
    CLUB,
    INBOX,
    SPAM,
    WORK,
    judge,
    letter,
    mixed,
    run_of,
    teach,
    trained,
    verdicts,
)

STARTER = load_starter()
PITCH = (
    b"Subject: Guaranteed income\n\nClick here to receive your free offer! Earn thousands of "
    b"dollars, no obligation. Lowest mortgage rates, order today. To be removed from our mailings "
    b"reply with remove."
)
CHAT = b"Subject: Re: that bug\n\nI think the patch is probably fine, but I haven't tried it yet."

both_engines = pytest.mark.parametrize("engine", ["margin", "graham"])


@both_engines
@pytest.mark.parametrize("hams", [0, 30])
def test_the_starter_suspects_but_never_condemns(engine, hams):
    model = trained([(CHAT + b" %d" % n, INBOX) for n in range(hams)], engine, starter=STARTER)
    assert model.on_starter
    assert judge(model, CHAT).verdict.bucket == INBOX
    assert judge(model, PITCH).verdict.bucket is None
    assert not judge(model, PITCH, cutoffs=(0, 0)).verdict.junk


def test_an_inbox_trained_without_junk_is_not_left_unsure():
    assert verdicts(trained(run_of(INBOX, 50), starter=STARTER), INBOX) == [INBOX] * 100


def test_confirmed_junk_lets_the_starter_help():
    examples = mixed(4)
    model = trained(examples, starter=STARTER)
    assert not model.on_starter
    assert judge(model, PITCH).log_odds > judge(trained(examples), PITCH).log_odds + 1


def test_the_starter_passes_another_language_and_learns_not_to_suspect_it():
    assert verdicts(Model("margin", starter=STARTER), INBOX, 30).count(INBOX) >= 25
    model = trained(mixed(10), starter=STARTER)
    assert verdicts(model, INBOX).count(INBOX) >= 95


def test_the_starter_fades_away():
    examples = mixed(150)
    assert judge(trained(examples, starter=STARTER), PITCH) == judge(trained(examples), PITCH)


def test_the_starter_is_small_credited_and_holds_only_words_and_counts():
    text = resource("engine/junk/starter.txt").read_text("ascii")
    credit, _, counts = text.partition("\n\n")
    assert len(text) < 1_000_000
    assert "SpamAssassin public corpus" in credit
    assert not set(counts) & set("@./:")


def popfile_words(bucket):
    words = Counter()
    for message, _ in run_of(bucket, 60, 5000):
        it = extract(message)
        words.update(it.text.split())
        words.update(f"subject:{word}" for word in it.subject.split())
        words.update([f"from:{it.sender}", "header:Message-Id", "html:fontsize+2"])
    return words


IMPORTED = {bucket.id: popfile_words(bucket) for bucket in (INBOX, SPAM, WORK)}


def with_import(engine="margin", examples=()):
    return trained(examples, engine, starter=STARTER, imported=IMPORTED, junk=[SPAM.id])


@both_engines
def test_an_import_replaces_the_starter_and_files_from_the_first_message(engine):
    model = with_import(engine)
    assert (model.on_starter, model.holding_back) == (False, False)
    for bucket in (INBOX, SPAM, WORK):
        assert verdicts(model, bucket).count(bucket) >= 95


@pytest.mark.parametrize("taught", [[INBOX], [SPAM], [INBOX, SPAM]], ids=["ham", "spam", "both"])
def test_an_import_does_not_fade_where_there_are_no_new_examples(taught):
    model = with_import(examples=mixed(300, taught))
    for bucket in (INBOX, SPAM, WORK):
        assert verdicts(model, bucket).count(bucket) >= 90


def test_an_import_can_be_corrected_and_can_gain_a_bucket():
    model, message = with_import(), letter("spam", 1)
    assert judge(teach(model, [(message, WORK)]), message).verdict.bucket == WORK
    teach(model, mixed(30, (INBOX, CLUB)))
    assert verdicts(model, CLUB).count(CLUB) >= 80


def test_an_import_survives_saving_and_is_counted_in_a_word():
    model = with_import()
    model.dump(file := BytesIO())
    restored = Model.load(BytesIO(file.getvalue()), STARTER)
    assert judge(restored, PITCH) == judge(model, PITCH)
    word, times = IMPORTED[WORK.id].most_common(1)[0]
    counted = times + IMPORTED[WORK.id][f"subject:{word}"]
    assert restored.word(word, BUCKETS).counts[WORK.id] == counted


@pytest.mark.parametrize("junk", [[], [SPAM.id]])
def test_odd_words_and_an_import_of_one_kind_condemn_nothing(junk):
    odd = {"": 1, "a\nb": 2, "x" * 50_000: 3, "\udc80": 4, "from:": 5, "neg": -1, "big": 2**70}
    model = Model("margin", imported={SPAM.id: IMPORTED[SPAM.id] | odd, WORK.id: {}}, junk=junk)
    assert SPAM not in verdicts(model, INBOX, 20)
