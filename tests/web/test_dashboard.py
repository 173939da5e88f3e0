import asyncio

from popfilter.config import Account
from popfilter.service.admin import upkeep
from popfilter.web import charts
from tests.support.command import Popfilter
from tests.support.letters import INBOX, SPAM, ham, spam
from tests.support.web import record


async def played(ui, hits, misses, passes, strikes, **options):
    """Records these verdicts, and corrects the wrong ones."""
    await record(ui, *[("hit", SPAM, 0.99)] * hits, *[("pass", INBOX, 0.0)] * passes, **options)
    for count, verdict, right in ((misses, INBOX, SPAM), (strikes, SPAM, INBOX)):
        if numbers := await record(ui, *[("wrong", verdict, verdict - 1.0)] * count, **options):
            await ui.post("/file", id=numbers, bucket=right)


async def headline(ui, **query):
    return (await ui.get("/dashboard", **query)).read("#average")[0]


async def test_the_headline_its_reading_and_how_we_know(ui):
    await played(ui, hits=998, misses=2, passes=999, strikes=1)
    answer = await ui.get("/dashboard")
    assert answer.read("#average, #combined, #accuracy") == [".998/.001", "998", "99.9%"]
    assert answer.read("#reading") == [
        "Of every 1,000 spam it stops 998; of every 1,000 good messages it loses 1."
    ]
    facts = answer.read(".clues li > *")
    assert facts[:8] == [
        *("Spam hit", "998 of 1,000 = .998", "95% interval", ".993 to .9995"),
        *("Reviewed by you", "2", "Presumed right", "998"),
    ]
    assert answer.read(".confusion td")[:4] == ["1,000", "99.9%", "999", "1"]
    assert "someone else's mail" in answer.text


async def test_neglect_and_little_mail_do_not_look_like_perfection(ui):
    await played(ui, hits=5, misses=0, passes=5, strikes=0)
    await record(ui, ("unsure", None, 0.5))
    answer = await ui.get("/dashboard")
    assert "not checked yet" in answer.read(".headline h2")[0]
    assert answer.read("#combined, #unsure") == ["—", "1"]
    assert "the hit rate is .833" in answer.text
    assert not answer.tree.css("path.period")
    await played(ui, hits=0, misses=1, passes=0, strikes=1)
    assert "too few to judge it by" in (await ui.get("/dashboard")).text


async def test_periods_accounts_and_a_reset_that_erases_nothing(ui):
    work = Account("pop.work.example", "ann")
    await played(ui, hits=0, misses=4, passes=0, strikes=4, days_ago=30)
    await played(ui, hits=1, misses=1, passes=2, strikes=0, days_ago=7, account=work)
    await played(ui, hits=2, misses=0, passes=1, strikes=1, days_ago=6)
    assert await headline(ui, period="7") == "1.000/.500"
    assert await headline(ui, period="30") == ".750/.250"
    assert await headline(ui, account=work.mailbox) == ".500/.000"
    assert await headline(ui) == ".375/.625"
    steps = (await ui.get("/dashboard")).read("#steps td")
    assert steps[::3] == ["2 of 2", "1 of 2", "0 of 4"]

    assert "No mail in this period" in (await ui.post("/dashboard/reset")).text
    await played(ui, hits=1, misses=0, passes=1, strikes=0)
    assert await headline(ui, period="reset") == "1.000/.000"
    assert await headline(ui) == ".444/.556"


async def test_the_counters_survive_the_purge_and_equal_the_stats_command(ui):
    await played(ui, hits=7, misses=3, passes=19, strikes=1, days_ago=90)
    await upkeep.tidy(ui.home)
    assert not (await ui.get("/history")).read(".subject")
    (stats,) = await asyncio.to_thread(Popfilter(ui.settings.data_dir).json, "stats")
    assert (await ui.get("/dashboard")).read("#average, #messages, #corrections") == [
        stats["batting_average"],
        f"{stats['messages']} messages",
        f"{stats['corrections']} corrections",
    ]
    assert stats["batting_average"] == ".700/.050"


async def test_trying_cutoffs_lists_what_would_change_and_saves_nothing(ui):
    await record(ui, ("a", INBOX, 0.01), ("b", INBOX, 0.25), ("c", None, 0.55), ("d", SPAM, 0.95))
    answer = await ui.get("/cutoffs", ham_cutoff="0.2", spam_cutoff="0.5")
    assert answer.read("#shifts .about") == ["b good → unsure", "c unsure → junk"]
    assert ui.settings.current.classifier.ham_cutoff == 0.3
    await ui.post("/settings/cutoffs", ham_cutoff=0.2, spam_cutoff=0.5)
    assert ui.services.classifier.judge.config.spam_cutoff == 0.5
    crossed = await ui.get("/cutoffs", ham_cutoff=".9", spam_cutoff="0,5")
    assert "would overlap" in crossed.read("#shifts .problem")[0]


async def replayed(ui):
    answer = await ui.post("/dashboard/compare", "/dashboard")
    while answer.tree.css("progress"):
        answer = await ui.get("/dashboard")
    return answer


async def test_both_engines_are_replayed_on_reviewed_mail(taught):
    ui = taught
    numbers = await ui.deliver(*map(ham, range(10)), *map(spam, range(10)))
    assert "Review some spam and some good mail first" in (await replayed(ui)).text
    await ui.post("/file", id=numbers[:10], bucket=INBOX)
    await ui.post("/file", id=numbers[10:], bucket=SPAM)
    answer = await replayed(ui)
    assert len(answer.tree.css(".plot path.engine")) == 2
    assert "the same 20 messages that you reviewed" in answer.text


def test_the_chart_has_room_near_the_best_corner():
    best, near, worst = (
        charts.Entrant("period", "", *rates) for rates in ((1, 0), (0.999, 0.001), (0, 1))
    )
    assert (best.x, best.y, worst.x, worst.y) == (100, 100, 0, 0)
    assert max(near.x, near.y) < 80
    assert [it.numbers for it in charts.field([best, near, best]).labels] == [[2], [1, 3]]
