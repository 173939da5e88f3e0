import pytest
from hypothesis import given
from hypothesis import strategies as st

from popfilter.engine.results import Place
from popfilter.mail.extract import extract
from popfilter.service.learning.starter import load_starter
from tests.support.corpus import (
    BUCKETS,
    INBOX,
    SPAM,
    WORK,
    judge,
    letter,
    mixed,
    trained,
    vocabulary,
)

EXAMPLES = mixed(25, (INBOX, SPAM, WORK))
IMPORTED = {b.id: dict.fromkeys(vocabulary(b.name), 9) for b in (INBOX, SPAM, WORK)}
MODELS = {
    "margin": trained(EXAMPLES),
    "graham": trained(EXAMPLES, "graham"),
    "starter": trained(EXAMPLES, starter=load_starter()),
    "import": trained(EXAMPLES, imported=IMPORTED, junk=[SPAM.id]),
}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


@each_model
@given(st.sampled_from(["spam", "work"]), st.integers(20, 30), st.text(max_size=40))
def test_an_explanation_adds_up_to_the_real_score(model, topic, number, more):
    message = letter(topic, number) + more.encode()
    it = model.explain(extract(message), BUCKETS)
    assert it.log_odds == judge(model, message).log_odds
    parts = [*(clue.weight for clue in it.clues), *it.remainder.values()]
    assert sum(parts) == pytest.approx(it.log_odds)
    # What is left over is the prior, and not weight that lost its word.
    assert abs(it.remainder.get("the odds before reading", 0)) < 2.5 or model is MODELS["starter"]


@each_model
def test_the_words_that_push_each_way_are_the_topics_own(model):
    spammy, hammy = vocabulary("spam")[0], vocabulary("inbox")[0]
    message = extract(letter("common", 1, body=f"{spammy.upper()}, {hammy}!"))
    words = {c.text: c.weight for c in model.explain(message, BUCKETS).clues if c.place == "body"}
    assert words.keys() == {spammy, hammy}
    assert words[spammy] > 0 > words[hammy]


@each_model
def test_every_clue_stands_in_the_message(model):
    message = extract(letter("spam", 99) + "Größe: don't pay 中奖了".encode())
    where = {
        Place.BODY: message.text.lower(),
        Place.SUBJECT: message.subject.lower().split(),
        Place.FIELD: [line.split(":")[0] for line in message.header.decode().lower().splitlines()],
    }
    clues = model.explain(message, BUCKETS).clues
    words = [clue for clue in clues if clue.place != Place.EVIDENCE]
    assert words
    assert [clue for clue in words if clue.text not in where[clue.place]] == []


@each_model
def test_it_says_what_chose_between_ham_buckets(model):
    it = model.explain(extract(letter("work", 99)), BUCKETS)
    assert (it.chosen, it.runner_up) == (WORK.id, INBOX.id)
    best = max((c for c in it.bucket_clues if c.place == Place.BODY), key=lambda c: c.weight)
    assert best.text in vocabulary("work")


def test_a_word_has_exact_counts_and_an_unknown_one_has_none():
    model, word = MODELS["margin"], vocabulary("work")[2]
    holding = sum(
        word in f"{e.subject} {e.text}".split() for e in (extract(m) for m, _ in EXAMPLES)
    )
    report = model.word(word, BUCKETS)
    assert report.counts == {1: 0, 2: 0, 3: holding, 4: 0}
    assert (report.ratios[WORK.id], report.spam_ratio) == (1, 0)
    for unknown in ("zzzzzz", "", "?!"):
        assert model.word(unknown, BUCKETS).spam_ratio is None
