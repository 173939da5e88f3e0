import asyncio
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from popfilter.config import Settings
from popfilter.engine.model import Model, features_of
from popfilter.mail.extract import extract
from popfilter.models import LabelSource
from popfilter.service.learning.learner import current_judge
from popfilter.service.learning.starter import load_starter
from popfilter.service.reports import dashboard, history
from popfilter.service.reports.history import UnknownMessageError
from popfilter.service.services import open_services
from popfilter.service.teaching import buckets, labelling
from tests.support import corpus
from tests.support.letters import (
    INBOX,
    SPAM,
    deliver,
    ham,
    notices,
    spam,
    stamp_of,
    teach,
    teach_both,
)

MAIL = [ham(1), ham(2), ham(3), spam(1), spam(2), spam(3)]
WORK = 3


def scores(model, among):
    return model.assess(features_of("margin", [*map(extract, [*MAIL, ham(9)])]), among)


class Expected:
    """The surviving labels, kept the plain way."""

    def __init__(self):
        self.log = []  # message number, bucket and the positions that undo it

    def label(self, number):
        return next((bucket for n, bucket, _ in reversed(self.log) if n == number), None)

    def model(self, among):
        order = {}
        for number, bucket, _ in self.log:
            if order.get(number) != bucket:
                order.pop(number, None)
                order[number] = bucket
        model = Model("margin", starter=load_starter())
        return corpus.teach(model, [(MAIL[n], among[bucket]) for n, bucket in order.items()])

    def counters(self, delivered):
        n = Counter()
        for number, delivery in enumerate(delivered):
            verdict = delivery.verdict.bucket and delivery.verdict.bucket.id
            right = self.label(number) or verdict
            n["corrections"] += right != verdict
            n["unsure" if right is None else "spam" if right == SPAM else "ham"] += 1
            n["spam_hit" if right == SPAM else "ham_struck"] += verdict == SPAM
        return n


async def act(services, expected, delivered, action):
    verb, number, bucket = action
    home = services.home
    if verb == "train":
        if (await teach(home, bucket, [MAIL[number]])).learned:
            expected.log.append((number, bucket, None))
    elif verb == "label":
        if positions := (await labelling.label(home, [delivered[number].id], bucket)).positions:
            expected.log.append((number, bucket, positions))
    elif verb == "withdraw":
        await labelling.withdraw(home, delivered[number].id)
        expected.log = [entry for entry in expected.log if entry[0] != number]
    elif undoable := [entry for entry in expected.log if entry[2]]:
        entry = undoable[-1 - number % len(undoable)]
        await labelling.undo(home, entry[2])
        expected.log.remove(entry)


actions = st.tuples(
    st.sampled_from(["train", "label", "label", "undo", "withdraw"]),
    st.integers(0, len(MAIL) - 1),
    st.sampled_from([INBOX, SPAM, WORK]),
)


@settings(max_examples=20)
@given(st.lists(st.lists(actions, min_size=2, max_size=10), min_size=1, max_size=3))
def test_any_history_equals_a_fresh_model_and_a_recount(runs_between_restarts):
    async def check(folder):
        expected, delivered = Expected(), None
        Settings(folder).update({("classifier", "learn_left_alone"): False})  # labels alone
        for run in runs_between_restarts:
            async with open_services(Settings(folder), "http://x") as services:
                await buckets.find_or_create(services.home, "work", junk=False)
                delivered = delivered or await deliver(services, MAIL)
                for action in run:
                    await act(services, expected, delivered, action)
                    await services.deliveries.refresh()
                live, among = services.classifier.judge, await buckets.current(services.home)
                assert scores(live.model, among) == scores(expected.model(among), among)
                found = await dashboard.overall(services.home, dashboard.Scope())
                recount = expected.counters(delivered)
                assert {name: getattr(found, name) for name in recount} == recount

    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr("popfilter.service.learning.checkpoints._STRIDE", 2)
        asyncio.run(check(Path(folder)))


async def test_training_twice_counts_once(home):
    report = await teach(home, SPAM, [spam(1), spam(1).replace(b"\r\n", b"\n"), spam(2)])
    assert (report.learned, report.known) == (2, 1)
    assert (await teach(home, SPAM, [spam(1)])).learned == 0
    assert (await teach(home, INBOX, [spam(1)])).learned == 1
    assert [size.examples for size in (await buckets.sizes(home)).values()] == [1, 1]


async def test_training_on_a_delivered_message_corrects_its_record(services):
    (delivery,) = await deliver(services, [spam(1)])
    stamp = stamp_of(services, delivery)
    fields = b"".join(f"{name}: {value}\n".encode() for name, value in stamp.fields)
    saved = b"X-Mozilla-Status: 0001\n" + fields + spam(1).replace(b"\r\n", b"\n")
    assert (await teach(services.home, SPAM, [saved])).corrected == 1
    record, _ = await history.message(services.home, delivery.id)
    assert (record.bucket, record.corrected) == ("spam", True)


async def test_confirming_skips_unsure_and_labelled_mail(services):
    home = services.home
    await teach_both(home)
    good, bad = await deliver(services, [ham(1), spam(1)])
    home.settings.update({("classifier", "enabled"): False})
    (unsure,) = await deliver(services, [ham(2)])
    await labelling.label(home, [bad.id], INBOX)
    change = await labelling.confirm(home, [good.id, bad.id, unsure.id])
    assert await labelling.undo(home, change.positions) == [good.id]
    assert await labelling.undo(home, change.positions) == []


async def test_an_unknown_message_changes_nothing(services):
    (delivery,) = await deliver(services, [ham(1)])
    for unknown in (7, 10**30):
        with pytest.raises(UnknownMessageError):
            await labelling.label(services.home, [delivery.id, unknown], SPAM)
    assert (await history.message(services.home, delivery.id))[0].label_id is None


async def test_the_cap_drops_old_confirmations_from_the_fullest_bucket(services, monkeypatch):
    home = services.home
    monkeypatch.setattr(labelling, "MAX_EXAMPLES", 20)
    home.settings.update({("classifier", "enabled"): False})
    (corrected,) = await deliver(services, [ham(0)])
    await labelling.label(home, [corrected.id], INBOX)
    await teach(home, SPAM, [spam(n) for n in range(5)])
    assert (await teach(home, INBOX, [ham(n) for n in range(1, 41)])).dropped == 28
    kept = await labelling.example_page(home, INBOX, 100, 0)
    assert [int(it.subject.split()[-1]) for it in kept] == [*range(40, 28, -1), 0]
    assert (await buckets.sizes(home))[SPAM].examples == 5


async def test_erasing_forgets_the_training_and_keeps_the_counters(services):
    home = services.home
    among = await buckets.current(home)
    blank = scores((await current_judge(home)).model, among)
    (delivery,) = await deliver(services, [spam(1)])
    await labelling.label(home, [delivery.id], SPAM)
    await teach_both(home, 2)
    await labelling.erase(home, [(await labelling.example_page(home, None, 1, 0))[0].position])
    assert len(await labelling.example_page(home, None, 100, 0)) == 4
    await labelling.start_afresh(home)
    assert scores((await current_judge(home)).model, among) == blank
    assert (await dashboard.overall(home, dashboard.Scope())).corrections == 1


async def test_labels_that_are_hidden_do_not_count_towards_the_limit(home, monkeypatch):
    monkeypatch.setattr(labelling, "MAX_EXAMPLES", 200)
    lists, folder = await buckets.create(home, "lists", False), [*map(ham, range(100, 285))]
    await teach(home, SPAM, map(spam, range(5)))
    await teach(home, INBOX, [*map(ham, range(5)), *folder])
    assert (await teach(home, lists.id, folder)).dropped == 0
    assert [size.examples for size in (await buckets.sizes(home)).values()] == [5, 5, 185]
    assert await notices(home) == []


async def test_the_limit_empties_no_bucket_and_says_what_it_did(services, monkeypatch):
    home = services.home
    monkeypatch.setattr(labelling, "MAX_EXAMPLES", 20)
    delivered = await deliver(services, map(spam, range(30)))
    await teach(home, INBOX, [ham(1), ham(2)])
    assert (await labelling.label(home, [it.id for it in delivered], SPAM)).dropped == 14
    await teach(home, SPAM, map(spam, range(30, 40)))
    assert [size.examples for size in (await buckets.sizes(home)).values()] == [1, 17]
    assert ["At most 20 examples" in notice for notice in await notices(home)] == [True]


async def test_a_rows_undo_uncovers_the_label_before(services):
    home = services.home
    (delivery,) = await deliver(services, [ham(1)])
    for bucket_id in (SPAM, INBOX):
        await labelling.label(home, [delivery.id], bucket_id)
    for left in (SPAM, None):
        assert await labelling.undo_latest(home, [delivery.id]) == [delivery.id]
        assert (await history.message(home, delivery.id))[0].label_id == left
    assert await labelling.undo_latest(home, [delivery.id]) == []


async def test_what_lies_in_a_folder_overrides_nothing(services):
    home = services.home
    await deliver(services, [ham(1)])
    moved = [(extract(spam(1)), SPAM)]
    lying = [(ham(1), SPAM), (spam(1), INBOX), (ham(2), INBOX), (spam(2), SPAM), (ham(2), SPAM)]
    found = [(extract(message), bucket) for message, bucket in lying]
    async with home.teaching() as sql:
        await labelling.file_extracts(sql, moved, LabelSource.CORRECTION, override=True)
        change = await labelling.file_extracts(sql, found, LabelSource.FOLDER, override=False)
    assert (change.by_bucket, change.corrected) == ({INBOX: 1, SPAM: 1}, 0)
    page = await labelling.example_page(home, None, 9, 0)
    assert [(it.bucket_id, it.correction) for it in page] == [(SPAM, 0), (INBOX, 0), (SPAM, 1)]
