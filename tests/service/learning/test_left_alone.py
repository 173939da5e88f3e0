import time

import pytest

from popfilter.config import Account
from popfilter.mail.extract import extract
from popfilter.models import LabelSource, MagnetField
from popfilter.service.admin import upkeep
from popfilter.service.learning import training_set
from popfilter.service.learning.learner import current_judge
from popfilter.service.teaching import buckets, labelling, magnets
from popfilter.store import accounts, left_alone
from tests.support.letters import ACCOUNT, INBOX, SPAM, deliver, ham, spam, teach

STRANGER = Account("pop.example.com", "eve")


@pytest.fixture(autouse=True)
async def _owned(services):
    await deliver(services, [])
    await services.recorder.close()
    async with services.home.teaching() as sql:
        await accounts.acknowledge(sql, ACCOUNT.mailbox)


def keys(mail):
    return [extract(message).key.hex().upper() for message in mail]


async def steps(home):
    async with home.database.consistent() as sql:
        return (await training_set.read(sql, home.settings.current)).steps


async def learned(home):
    return [it.key for it in await steps(home) if it.source is LabelSource.LEFT_ALONE]


async def live_score(services):
    await services.classifier.refresh()
    await services.classifier.settled()
    return services.classifier.judge.judgement(extract(spam(7777))).log_odds


async def by_label(home, delivery, _):
    await labelling.label(home, [delivery.id], SPAM)


async def by_train(home, _, message):
    await teach(home, SPAM, [message])


async def by_move(home, _, message):
    async with home.teaching() as sql:
        moved = [(extract(message), SPAM)]
        await labelling.file_extracts(sql, moved, LabelSource.CORRECTION, override=True)


@pytest.mark.parametrize("correct", [by_label, by_train, by_move])
async def test_filing_spam_alone_catches_more_at_the_next_fetch(services, correct):
    good, bad = [*map(ham, range(48))], [*map(spam, range(12))]
    delivered = await deliver(services, bad + good)
    for delivery, message in zip(delivered, bad, strict=False):
        await correct(services.home, delivery, message)
    assert set(keys(good)) <= set(await learned(services.home))
    found = await deliver(services, [spam(100), ham(100)])
    assert [it.verdict.name for it in found] == ["spam", "inbox"]


async def test_nothing_is_learned_without_a_correction_or_after_the_last(services):
    first, *_ = await deliver(services, [spam(0), ham(0), ham(1)])
    await teach(services.home, SPAM, [spam(50)])
    assert await learned(services.home) == []
    await labelling.label(services.home, [first.id], SPAM)
    await deliver(services, [ham(2)])
    assert await learned(services.home) == keys([ham(0), ham(1)])
    services.home.settings.update({("classifier", "learn_left_alone"): False})
    assert await learned(services.home) == []


async def test_a_strangers_mail_is_never_learned_even_beside_a_correction(services):
    theirs, _ = await deliver(services, [spam(1), ham(1)], STRANGER)
    mine, _ = await deliver(services, [spam(2), ham(2)])
    await labelling.label(services.home, [theirs.id, mine.id], SPAM)
    assert await learned(services.home) == keys([ham(2)])


async def test_mail_with_a_label_or_a_magnet_is_not_learned_as_left_alone(services):
    await teach(services.home, SPAM, [ham(1)])
    await magnets.save(services.home, MagnetField.FROM, "user2@friends.example", INBOX)
    first, *_ = await deliver(
        services, [spam(0), ham(1), ham(2), ham(3), b"X-Copy: 2\r\n" + ham(3)]
    )
    await labelling.label(services.home, [first.id], SPAM)
    assert await learned(services.home) == keys([ham(3)])


async def test_a_correction_only_appends_and_its_undo_is_exact(services):
    home, states = services.home, []
    for day in range(4):
        mail = [spam(day), spam(day + 50), *map(ham, range(day * 30, day * 30 + 30))]
        for delivery in (await deliver(services, mail))[:2]:
            before, score = await steps(home), await live_score(services)
            wrong = INBOX if delivery.verdict.junk else SPAM
            states.append((before, score, await labelling.label(home, [delivery.id], wrong)))
            assert (await steps(home))[: len(before)] == before
    for before, score, change in reversed(states):
        await labelling.undo(home, change.positions)
        assert (await steps(home), await live_score(services)) == (before, score)


async def test_erasing_emptying_and_starting_afresh_forget_it(services):
    home = services.home
    first, second, *_ = await deliver(services, [spam(0), spam(1), ham(0)])
    await labelling.label(home, [first.id], SPAM)
    await labelling.label(home, [second.id], SPAM)
    await labelling.erase(home, [(await labelling.example_page(home, None, 1, 0))[0].position])
    assert await learned(home) == keys([ham(0)])
    await buckets.empty(home, INBOX)
    assert await learned(home) == []
    third, _ = await deliver(services, [spam(2), ham(1)])
    await labelling.label(home, [third.id], INBOX if third.verdict.junk else SPAM)
    assert await learned(home) == keys([ham(1)])
    await labelling.start_afresh(home)
    assert await steps(home) == []


async def test_mail_that_was_read_in_place_counts_once(services):
    read, unusable, _ = await deliver(services, [ham(0), ham(1), ham(2)])
    for _ in range(2):
        async with services.home.teaching() as sql:
            await left_alone.note_read(sql, [read.id, unusable.id])
            await left_alone.note_unusable(sql, [unusable.id])
    assert await learned(services.home) == keys([ham(0)])


async def test_purged_mail_leaves_the_model_and_the_oldest_kept_stands_in(services):
    async def arrive(days_ago, mail):
        services.deliveries.clock = lambda: time.time() - days_ago * 86400
        return await deliver(services, mail)

    home = services.home
    home.settings.update({("history", "days"): 60})
    old = await arrive(40, [*map(spam, range(12)), *(ham(n) + b"zebra" for n in range(48))])
    await labelling.label(home, [it.id for it in old[:12]], SPAM)
    async with home.teaching() as sql:
        await sql.execute("UPDATE labels SET at = at - 39 * 86400")
    kept = [*map(ham, range(100, 150))]
    await arrive(25, kept)
    await arrive(2, [ham(200)])
    assert sum((await current_judge(home)).word("zebra").counts.values())
    saved = set((home.settings.data_dir / "models").iterdir())

    home.settings.update({("history", "days"): 30})
    await upkeep.tidy(home)
    assert await learned(home) == keys(kept)
    judge = await current_judge(home)
    assert not sum(judge.word("zebra").counts.values())
    assert not saved & set((home.settings.data_dir / "models").iterdir())
    assert judge.verdict(extract(spam(300))).junk
    assert await live_score(services) == judge.judgement(extract(spam(7777))).log_odds
