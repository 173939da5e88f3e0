import asyncio

from msgspec.structs import replace

from popfilter.config import Account
from popfilter.service.admin import upkeep
from popfilter.service.reports import history
from popfilter.service.teaching import buckets, labelling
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
    await played(ui, hits=198, misses=2, passes=199, strikes=1)
    delivered, _ = await history.find(ui.home, history.Filter(), 400)
    await labelling.confirm(ui.home, [it.id for it in delivered])
    answer = await ui.get("/dashboard")
    assert answer.read("#average, #combined, #accuracy") == [".990/.005", "198", "99.2%"]
    assert answer.read("#reading") == [
        "Of every 1,000 spam it stops 990; of every 1,000 good messages it loses 5."
    ]
    assert answer.read("#evidence li > *")[:8] == [
        *("Spam hit", "198 of 200 = .990", "Reviewed by you", "200"),
        *("Presumed right", "0", "95% interval", ".964 to .998"),
    ]
    assert answer.read(".confusion td")[:5] == ["200", "99.5%", "1", "199", "1"]
    assert "someone else's mail" in answer.text


async def test_neglect_does_not_look_like_perfection(ui):
    await played(ui, hits=5, misses=1, passes=5, strikes=1)
    await record(ui, ("unsure", None, 0.5))
    answer = await ui.get("/dashboard")
    assert "not checked yet" in answer.read(".headline h2")[0]
    assert answer.read("#combined, #accuracy + dd, #unsure") == ["—", "not checked yet", "1"]
    assert "hiding among the 5 called junk" in answer.read("#reading")[0]
    assert "the hit rate is .714" in answer.text
    assert not answer.tree.css("path.period")


async def test_a_spot_check_counts_once_it_is_finished_and_draws_no_strangers_mail(ui):
    await played(ui, hits=110, misses=0, passes=400, strikes=0)
    eve = Account("pop.odd.example", "eve")
    await record(ui, *[("planted", INBOX, 0.1)] * 400, account=eve, known=False)
    page = await ui.post("/spot-check/begin")
    assert page.read(".subject") == ["hit"] * 10 + ["pass"] * 10
    *rest, wrong = page.values("form.finish [name=id]")
    await ui.post("/file", id=wrong, bucket=INBOX)
    assert not (await ui.figures()).spot_checked
    assert (await ui.post("/spot-check/begin")).url == page.url

    answer = await ui.post("/spot-check/finish", id=rest)
    assert "found 1 of 20 verdicts on the wrong side" in answer.text
    assert "it stops at least" in answer.read("#reading")[0]
    assert (await ui.figures()).estimated_strike_rate == 11 / 811
    await ui.post("/undo")
    assert not (await ui.figures()).checked


async def test_a_spot_check_whose_mail_was_purged_gives_way_to_a_new_one(ui):
    assert "no verdict to draw" in (await ui.post("/spot-check/begin")).text
    await record(ui, ("old", SPAM, 0.9), days_ago=40)
    await ui.post("/spot-check/begin")
    await upkeep.tidy(ui.home)
    await record(ui, ("new", SPAM, 0.9))
    assert (await ui.post("/spot-check/begin")).read(".subject") == ["new"]


def table(answer):
    """Each bucket's row, by the headings."""
    headings, *rows = (
        [" ".join(cell.text().split()) for cell in row.css("th, td")]
        for row in answer.tree.css(".confusion tr")
    )
    return {row[0]: dict(zip(headings, row, strict=False)) for row in rows}


async def test_the_table_agrees_with_the_headline_after_a_merge(ui):
    lists = await buckets.create(ui.home, "lists", junk=False)
    wrong, *_ = await record(ui, *[("note", INBOX, 0.1)] * 4)
    await ui.post("/file", id=wrong, bucket=lists.id)
    await buckets.merge(ui.home, lists.id, INBOX)
    answer = await ui.get("/dashboard")
    rows = table(answer)
    assert [rows["inbox"]["Filed rightly"]] == answer.read("#accuracy") == ["75.0%"]
    assert (rows["inbox"]["Called inbox"], rows["inbox"]["Called another"]) == ("3", "1")


async def test_a_bucket_that_becomes_junk_holds_spam_that_was_missed(ui):
    offers = await buckets.create(ui.home, "offers", junk=False)
    await record(ui, *[("hit", SPAM, 0.9)] * 27, *[("offer", offers.id, 0.1)] * 3)
    await buckets.change(ui.home, replace(offers, junk=True))
    figures, rows = await ui.figures(), table(await ui.get("/dashboard"))
    assert (figures.spam, figures.spam_hit, figures.ham) == (30, 27, 0)
    assert (rows["offers junk"]["Messages"], rows["All"]["Marked as junk"]) == ("3", "27")


async def test_a_deleted_bucket_is_told_from_its_namesake_and_purged_mail_does_not_wait(ui):
    for _ in range(2):
        work = await buckets.create(ui.home, "work", junk=False)
        await record(ui, ("note", work.id, 0.1), ("unsure", None, 0.5), days_ago=40)
        await buckets.delete(ui.home, work.id)
    await record(ui, ("note", (await buckets.create(ui.home, "work", junk=False)).id, 0.1))
    await record(ui, ("unsure", None, 0.5))
    await upkeep.tidy(ui.home)
    answer = await ui.get("/dashboard")
    assert {"work", "work (deleted)"} < table(answer).keys()
    assert answer.read("#unsure, #unsure + dd") == ["1", "not yet filed; 2 too old to file"]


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

    answer = await ui.post("/dashboard/reset")
    assert "No mail in this period" in answer.text
    assert "Set up an account" not in answer.text
    await played(ui, hits=1, misses=0, passes=1, strikes=0)
    assert await headline(ui, period="reset") == "1.000/.000"
    assert await headline(ui) == ".444/.556"

    (epoch,) = (await ui.post("/dashboard/reset")).values("[name=epoch]")
    await played(ui, hits=0, misses=1, passes=0, strikes=0)
    for _ in range(2):
        await ui.post("/dashboard/reset/undo", epoch=epoch)
    assert await headline(ui, period="reset") == ".500/.000"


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
    answer = await ui.post("/engines/compare")
    while answer.tree.css("progress"):
        answer = await ui.get("/engines")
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
    await ui.post("/settings/cutoffs", ham_cutoff=0.2, spam_cutoff=0.5)
    assert not (await ui.get("/engines")).tree.css("path.engine")


def test_the_chart_has_room_near_the_best_corner():
    best, near, worst = (
        charts.Point("period", "", *rates) for rates in ((1, 0), (0.999, 0.001), (0, 1))
    )
    assert (best.x, best.y, worst.x, worst.y) == (100, 100, 0, 0)
    assert max(near.x, near.y) < 80
    assert [it.numbers for it in charts.scatter([best, near, best]).labels] == [[2], [1, 3]]
