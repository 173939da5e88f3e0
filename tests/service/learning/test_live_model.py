import pytest

from popfilter.engine.model import Model
from popfilter.mail.extract import extract
from popfilter.service.home import open_home
from popfilter.service.learning.learner import current_judge
from popfilter.service.teaching import labelling
from tests.support.letters import INBOX, SPAM, deliver, ham, spam, teach, teach_both


def score(judge):
    return judge.judgement(extract(spam(7777))).log_odds


@pytest.fixture
def steps(monkeypatch):
    """Grows by one for each example learned."""
    taken, learn = [], Model.learn
    monkeypatch.setattr(Model, "learn", lambda *it: taken.append(learn(*it)))
    return taken


async def teach_many(home, count):
    await teach(home, INBOX, [ham(n) for n in range(count // 2)])
    await teach(home, SPAM, [spam(n) for n in range(count // 2)])


async def test_training_by_another_process_counts_at_the_next_check(services, steps):
    async with open_home(services.home.settings) as other:
        await teach_both(other, 50)
        await current_judge(other)
    (delivery,) = await deliver(services, [spam(1)])
    assert (delivery.verdict.name, len(steps)) == ("spam", 100)


async def test_the_old_model_serves_during_a_rebuild(services):
    home, classifier = services.home, services.classifier
    await teach_many(home, 400)
    await classifier.refresh()
    await classifier.settled()
    old = classifier.judge.model
    home.settings.update({("classifier", "engine"): "graham"})
    await classifier.refresh()
    assert (classifier.rebuilding, classifier.judge.model) == (True, old)
    await teach(home, SPAM, [spam(999)])  # a change in the middle of it
    await classifier.refresh()
    await classifier.settled()
    assert classifier.judge.model.engine == "graham"
    assert score(classifier.judge) == score(await current_judge(home))


async def test_an_undo_replays_from_a_checkpoint(services, steps):
    home = services.home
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
