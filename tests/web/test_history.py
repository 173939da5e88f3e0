from datetime import date, timedelta

import pytest

from popfilter.config import Account
from popfilter.service.admin import upkeep
from popfilter.service.reports import history
from popfilter.service.teaching import magnets
from popfilter.web.pages.message import marked
from tests.support.letters import INBOX, SPAM, ham, mail, spam
from tests.support.web import record


async def found(ui, **query):
    answer = await ui.get("/history", **query)
    assert answer.status == 200
    return answer.read(".subject")


async def test_search_covers_sender_subject_and_text(ui):
    await ui.deliver(
        mail("Picnic", "Bring sandwiches", "Zoë <zoe@park.example>"),
        mail("Invoice", "Pay NOT later", "shop@store.example"),
        mail("项目进度报告", "你好"),
    )
    assert await found(ui, q="zoe@park.example") == await found(ui, q="picn") == ["Picnic"]
    assert await found(ui, q="SANDWICHES bring") == ["Picnic"]
    assert await found(ui, q="进度") == ["项目进度报告"]
    assert await found(ui, q="pay NOT later") == await found(ui, q='"pay*') == ["Invoice"]
    for syntax in ("picnic OR invoice", "words:picnic", "NEAR(a b)", '"', "*", "'; --"):
        assert await found(ui, q=syntax) == []


async def test_filters_and_orders(ui):
    work = Account("pop.work.example", "ann")
    await record(ui, ("b old", INBOX, 0.1), days_ago=10)
    await record(ui, ("D work", INBOX, 0.2), account=work)
    *_, wrong = await record(ui, ("a unsure", None, 0.5), ("c wrong", INBOX, 0.0))
    await ui.post("/file", id=wrong, bucket=SPAM)
    week_ago = str(date.today() - timedelta(days=7))

    assert await found(ui) == ["c wrong", "a unsure", "D work", "b old"]
    assert await found(ui, sort="oldest") == ["b old", "D work", "a unsure", "c wrong"]
    assert await found(ui, sort="subject") == ["a unsure", "b old", "c wrong", "D work"]
    assert await found(ui, sort="high") == ["a unsure", "D work", "b old", "c wrong"]
    assert await found(ui, sort="low", q="number") == ["c wrong", "b old", "D work", "a unsure"]
    assert await found(ui, bucket=SPAM) == await found(ui, only="corrected") == ["c wrong"]
    assert await found(ui, only="unsure") == ["a unsure"]
    assert await found(ui, account=work.mailbox) == ["D work"]
    assert await found(ui, until=week_ago) == ["b old"]
    assert await found(ui, since=week_ago, bucket=INBOX, q="number") == ["D work"]


async def test_junk_that_is_not_yet_reviewed_has_a_filter(ui):
    seen, *_ = await record(ui, ("seen", SPAM, 0.9), ("unseen", SPAM, 0.9), ("good", INBOX, 0.1))
    await ui.post("/file", id=seen, bucket=SPAM)
    assert await found(ui, only="junk") == ["unseen"]


async def test_senders_sort_as_they_are_shown(ui):
    senders = ["Ann <z@a.example>", '"Ann Lee" <y@a.example>', "<bob@a.example>"]
    senders += ["cy@a.example", '"Doe, Dan" <a@a.example>']
    await ui.deliver(*(mail(str(n), "Hello", senders[n]) for n in (3, 4, 0, 2, 1)))
    assert await found(ui, sort="sender") == list("01234")


async def test_a_page_past_the_end_leads_to_the_last(ui):
    await record(ui, *[("note", INBOX, 0.1)] * 51)
    assert "Page 2 of 2" in (await ui.get("/history", page=3)).text


@pytest.mark.parametrize("sort", ["newest", "oldest", "sender", "subject", "high", "low"])
async def test_paging_shows_each_message_once(ui, sort):
    await record(ui, *[(f"note {n}", INBOX, n % 3 / 10) for n in range(120)])
    answer = await ui.get("/history", sort=sort, q="note")
    seen = answer.read(".subject")
    while following := answer.values("[rel=next]", "href"):
        answer = await ui.get(following[0])
        seen += answer.read(".subject")
    assert "Page 3 of 3" in answer.text
    assert sorted(seen) == sorted(f"note {n}" for n in range(120))


async def test_many_are_filed_at_once_and_one_is_taken_back(ui):
    numbers = await record(ui, *[("offer", INBOX, 0.1)] * 3)
    answer = await ui.post("/file", "/history?q=offer", id=numbers, bucket=SPAM)
    assert answer.url.query["q"] == "offer"
    assert answer.read(".row .tag") == ["was inbox"] * 3
    await ui.post("/undo", id=numbers[0])
    assert (await ui.figures()).corrections == 2
    assert "Tick the messages" in (await ui.post("/file", bucket=SPAM)).text


async def test_the_message_page_explains_the_verdict(taught):
    ui = taught
    (number,) = await ui.deliver(mail("Hi", "casino prize cash, or garden lunch tomorrow?"))
    answer = await ui.get("/jump_to_message", view=number)
    assert set(answer.read(".text mark.junk")) & {"casino", "prize", "cash"}
    assert set(answer.read(".text mark.good")) & {"garden", "lunch", "tomorrow"}
    assert answer.read(".text") == ["Hi", "casino prize cash, or garden lunch tomorrow?"]
    assert sorted(answer.read(".shares th")) == ["inbox", "spam"]
    assert "ann@example.com" in answer.read(".header dd")
    assert "does not move mail that your mail client already has" in answer.text


def test_only_whole_words_are_marked():
    pieces = marked("Cash, cashew; 免费领取 a.b", {"cash": 1, "免费": 2, "a.b": -1})
    assert [piece for piece in pieces if piece[1]] == [("Cash", 1), ("免费", 2), ("a.b", -1)]


async def test_the_link_of_an_unknown_or_purged_message_explains(ui):
    for view in ("12345", "", "abc", "9" * 40):
        answer = await ui.get("/jump_to_message", view=view)
        assert (answer.status, "no record of this message" in answer.text) == (404, True)
    (number,) = await record(ui, ("Old secret", INBOX, 0.1), days_ago=40)
    await upkeep.tidy(ui.home)
    answer = await ui.get("/jump_to_message", view=number)
    assert "The text of this message is purged" in answer.text
    assert "Old secret" not in answer.html
    assert "counts but teaches nothing" in (await ui.post("/file", id=number, bucket=SPAM)).text


async def test_a_magnet_is_made_from_a_message_and_offered_when_overruled(ui):
    (first,) = await ui.deliver(spam(0))
    draft = await ui.get("/magnets", message=first)
    assert draft.values("[name=value]") == ["user0@offers.test"]
    await ui.post("/magnets/save", field="from", value="user0@offers.test", bucket=SPAM)
    second, _ = await ui.deliver(spam(5), ham(1))
    assert "A magnet decided" in (await ui.get("/jump_to_message", view=second)).text

    answer = await ui.post("/file", id=second, bucket=INBOX)
    assert "Edit the magnet" in answer.read(".toast a")
    assert "magnets sent 1 good message to junk" in (await ui.get("/dashboard")).text
    (number,) = (await ui.get(answer.values(".toast a", "href")[0])).values(".form [name=id]")
    await ui.post("/magnets/save", id=number, field="from", value="offers.test", bucket=INBOX)
    assert [(m.value, m.bucket_id) for m in await magnets.current(ui.home)] == [
        ("offers.test", INBOX)
    ]
    assert "No magnets yet" in (await ui.post("/magnets/delete", id=number)).text


async def test_a_listing_runs_across_its_chunks_and_stops_at_its_limit(ui, monkeypatch):
    monkeypatch.setattr(history, "_CHUNK", 4)
    numbers = await record(ui, *[("note", INBOX, 0.1)] * 8)
    for limit in (None, 0, 4, 7):
        listed = history.everything(ui.home, history.Filter(text="note"), limit)
        assert [it.id async for it in listed] == numbers[::-1][:limit]
