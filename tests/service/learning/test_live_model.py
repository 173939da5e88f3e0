import asyncio

import pytest

from popfilter.engine.model import Model, features
from popfilter.mail.extract import extract
from popfilter.models import PopfilterError
from popfilter.service.home import open_home
from popfilter.service.learning import live_model
from popfilter.service.learning.learner import Learner, current_judge, judge_without
from popfilter.service.teaching import labelling
from tests.support.letters import INBOX, SPAM, deliver, ham, spam, teach, teach_both


def score(judge):
    return judge.judgement(extract(spam(7777))).log_odds


@pytest.fixture(autouse=True)
def _logins_wait_however_slow_the_machine(monkeypatch):
    monkeypatch.setattr(live_model, "_PATIENCE", 600)


@pytest.fixture
def steps(monkeypatch):
    """The examples that this process has learned."""
    taken, train = [], Model.train

    def counted(model, examples):
        taken.extend(examples)
        train(model, examples)

    monkeypatch.setattr(Model, "train", counted)
    return taken


@pytest.fixture
def gate(monkeypatch):
    """A rebuild's result is held back until this is set."""
    opened, in_process = asyncio.Event(), live_model.in_process

    async def held(*arguments):
        result = await in_process(*arguments)
        opened.built.set()
        await opened.wait()
        return result

    opened.built = asyncio.Event()
    monkeypatch.setattr(live_model, "in_process", held)
    return opened


async def teach_many(home, count):
    await teach(home, INBOX, [ham(n) for n in range(count // 2)])
    await teach(home, SPAM, [spam(n) for n in range(count // 2)])


async def in_effect(services):
    await services.classifier.refresh()
    await services.classifier.settled()
    return services.classifier.judge


async def test_training_by_another_process_counts_at_the_next_check(services, steps):
    async with open_home(services.home.settings) as other:
        await teach_both(other, 50)
        await current_judge(other)
    (delivery,) = await deliver(services, [spam(1)])
    assert (delivery.verdict.name, len(steps)) == ("spam", 100)


async def test_the_old_model_serves_while_another_process_rebuilds(services, steps, gate):
    home, classifier = services.home, services.classifier
    old = classifier.judge.model
    await teach_many(home, 400)
    (delivery,) = await deliver(services, [spam(998)])
    assert (classifier.rebuilding, classifier.judge.model, delivery.verdict.junk) == (
        True,
        old,
        False,
    )
    await gate.built.wait()
    await teach(home, SPAM, [spam(999)])  # a change in the middle of it
    gate.set()
    await classifier.settled()
    assert len(steps) == 1
    assert score(classifier.judge) == score(await current_judge(home))


async def test_a_rebuild_that_is_no_longer_needed_is_stopped(services, gate):
    await teach_both(services.home)
    before = score(await in_effect(services))
    mail = [(extract(ham(n)), SPAM) for n in range(400)]
    change = await labelling.learn_saved(services.home, mail, labelling.TrainingReport())
    await services.classifier.refresh()
    await labelling.undo(services.home, change.positions)
    assert score(await in_effect(services)) == before


async def test_a_failed_rebuild_is_reported_and_tried_again(services, monkeypatch):
    async def fail(*_):
        raise PopfilterError("No memory.")

    await teach_many(services.home, 400)
    with monkeypatch.context() as patch:
        patch.setattr(live_model, "in_process", fail)
        await in_effect(services)
        assert services.problems() == ["The latest training is not in effect yet. No memory."]
    assert (score(await in_effect(services)) > 0, services.problems()) == (True, [])


async def test_a_rebuild_takes_effect_when_no_model_can_be_saved(services):
    (services.home.settings.data_dir / "models").touch()
    await teach_many(services.home, 400)
    assert score(await in_effect(services)) > 0


async def test_words_are_current_after_training_and_erasing(services):
    async def times():
        return sum((await in_effect(services)).word("zebra").counts.values())

    await teach(services.home, INBOX, [ham(1) + b"zebra"])
    assert await times() == 1
    (example,) = await labelling.example_page(services.home, None, 9, 0)
    await labelling.erase(services.home, [example.position])
    assert await times() == 0


async def test_an_undo_replays_from_a_checkpoint(services, steps):
    home = services.home
    home.settings.update({("classifier", "learn_left_alone"): False})
    await teach_many(home, 520)
    before = score(await current_judge(home))
    (delivery,) = await deliver(services, [spam(9999)])
    change = await labelling.label(home, [delivery.id], INBOX)
    await teach(home, INBOX, [ham(n) for n in range(600, 640)])
    assert score(await current_judge(home)) != before
    await labelling.undo(home, change.positions)
    steps.clear()
    await current_judge(home)
    assert len(steps) == 60


async def test_a_damaged_or_missing_checkpoint_is_learned_again(home):
    await teach_many(home, 700)
    before = score(await current_judge(home))
    for path in (home.settings.data_dir / "models").iterdir():
        path.write_bytes(path.read_bytes()[:-1000])
    assert score(await current_judge(home)) == before


async def test_features_that_are_at_hand_give_the_same_model(home):
    learner = Learner(home)
    for bucket_id, mail in ((INBOX, [*map(ham, range(9))]), (SPAM, [*map(spam, range(9))])):
        await teach(home, bucket_id, mail)
        await learner.catch_up({it.key: features("margin", it) for it in map(extract, mail[::2])})
    assert score(await learner.finish()) == score(await current_judge(home))


async def test_judging_as_if_some_mail_had_not_been_taught(home):
    await teach_both(home, 5)
    before = score(await current_judge(home))
    await teach(home, INBOX, [spam(7777)])
    assert score(await judge_without(home, [extract(spam(7777)).key])) == before
