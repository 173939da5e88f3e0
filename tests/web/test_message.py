import pytest

from popfilter.mail.prefix import MAX_PREFIX
from popfilter.service.teaching import magnets
from popfilter.web.pages.message import marked
from tests.support.letters import INBOX, SPAM, mail, spam
from tests.support.web import record

MIXED = mail("Hi", "casino prizes cashier, or garden lunch tomorrow?")


async def page_of(ui, number):
    return await ui.get("/jump_to_message", view=number)


async def test_the_reason_at_delivery_outlasts_a_correction(ui):
    (number,) = await record(ui, ("Offer", SPAM, 0.97))
    await ui.post("/file", id=number, bucket=INBOX)
    assert (await page_of(ui, number)).read("#why") == [
        "When it came, its junk score was 0.97. That reached the spam cut-off."
    ]


async def test_a_magnet_is_shown_as_it_was_and_as_it_is(ui):
    await ui.post("/magnets/save", field="from", value="user0@offers.test", bucket=SPAM)
    (number,) = await ui.deliver(spam(0))
    (magnet,) = await magnets.current(ui.home)
    await ui.post("/magnets/save", id=magnet.id, field="subject", value="lunch", bucket=INBOX)
    assert (await page_of(ui, number)).read("#why") == [
        "A magnet decided: from user0@offers.test went to spam. "
        "Today it sends subject lunch to inbox. Edit the magnet"
    ]


async def test_todays_view_follows_a_refiling_at_once(taught):
    (number,) = await taught.deliver(MIXED)
    for bucket, name in ((SPAM, "spam"), (INBOX, "inbox"), (SPAM, "spam")):
        back = f"/jump_to_message?view={number}"
        answer = await taught.post("/file", back, id=number, bucket=bucket)
        if "still learning" in answer.text:
            await taught.services.classifier.settled()
            answer = await taught.get(back)
        assert answer.read("#today > p .bucket") == [name]


async def test_the_sum_adds_up_and_every_link_finds_its_word(taught):
    (number,) = await taught.deliver(MIXED)
    answer = await page_of(taught, number)
    *terms, total = map(float, answer.read("#sum .number"))
    assert sum(terms) == pytest.approx(total)
    assert sum(map(float, answer.read("#today .clues:not(#sum) .number"))) == pytest.approx(
        sum(terms[:2])
    )
    links = answer.values("#today .clues a", "href")
    assert links
    for link in links:
        assert "has not met" not in (await taught.ask("GET", link)).text


async def test_attachments_are_listed_and_a_part_says_so(ui):
    def message(size):
        files = (f"--b\nContent-Type: image/png; name={n}.png\n\n{'A' * size}\n" for n in "ab")
        return mail(body="".join(files), extra="Content-Type: multipart/mixed; boundary=b\n")

    short, long = await ui.deliver(message(30_000), message(MAX_PREFIX))
    answer = await page_of(ui, short)
    assert (answer.read("#attachments bdi"), answer.read("#partial")) == (["a.png", "b.png"], [])
    assert (await page_of(ui, long)).read("#partial")


def test_a_disguised_word_is_marked_as_it_is_written():
    assert ("pаy\u200bout", 1) in marked("A pаy\u200bout.", {"payout": 1})


async def test_the_evidence_is_in_plain_words(ui):
    (number,) = await ui.deliver(mail(extra="Reply-To: thief@elsewhere.test\n"))
    assert "replies go to another domain" in (await page_of(ui, number)).read("#evidence li")
