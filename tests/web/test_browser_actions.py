"""An action hits what the user saw, in a real browser."""

from playwright.async_api import expect

from popfilter.service.reports import history
from popfilter.service.teaching import buckets, review
from tests.support.letters import INBOX, SPAM, mail
from tests.support.web import button, record


def row(page, subject):
    return page.locator(".row", has=page.get_by_role("link", name=subject, exact=True))


def tick(page, subject):
    return page.get_by_role("checkbox", name=subject, exact=True)


async def in_spam(ui):
    found, _ = await history.find(ui.home, history.Filter(bucket_id=SPAM), 100)
    return sorted(it.subject for it in found)


async def notes(ui, count, start=0):
    return await record(ui, *[(f"n{n}", INBOX, 0.1) for n in range(start, start + count)])


async def test_back_returns_to_the_row_and_the_same_ticks_though_mail_has_come(ui, page):
    await notes(ui, 40)
    await page.goto(f"{ui.url}/history")
    for subject in ("n9", "n7", "n5"):
        await tick(page, subject).check()
    await page.get_by_role("link", name="n6", exact=True).click()
    await expect(page.locator("h1")).to_have_text("n6")
    await notes(ui, 9, start=40)
    await page.evaluate("history.back()")
    await expect(row(page, "n48")).to_be_attached()
    await expect(row(page, "n6")).to_be_focused()
    await expect(row(page, "n6")).to_be_in_viewport()
    await button(page.locator(".bulk"), "spam").click()
    await expect(page.get_by_role("status")).to_contain_text("Filed 3 messages")
    assert await in_spam(ui) == ["n5", "n7", "n9"]
    await expect(page.locator(".bulk")).to_be_hidden()


async def test_back_to_review_shows_the_same_messages(ui, page):
    await notes(ui, 2)
    await page.goto(f"{ui.url}/review")
    await page.get_by_role("link", name="n0").click()
    await button(page, "spam").click()
    await expect(page.get_by_role("status")).to_contain_text("Filed 1 message")
    await notes(ui, 1, start=2)
    await page.evaluate("history.back()")
    await expect(page.locator(".row .subject")).to_have_text(["n1", "n0"])
    await expect(row(page, "n0")).to_be_focused()


async def test_ticks_are_counted_take_a_range_and_outlast_the_filing_of_one_row(ui, page):
    await notes(ui, 6)
    await page.goto(f"{ui.url}/history")
    await tick(page, "n4").check()
    await tick(page, "n2").click(modifiers=["Shift"])
    await button(row(page, "n5"), "spam").click()
    await expect(row(page, "n5")).to_contain_text("was inbox")
    await expect(page.locator(".bulk")).to_contain_text("3 ticked")
    await button(page.locator(".bulk"), "spam").click()
    await expect(page.get_by_role("status")).to_contain_text("Filed 3 messages")
    assert await in_spam(ui) == ["n2", "n3", "n4", "n5"]
    await page.get_by_label("Tick all").check()
    await expect(page.locator(".bulk")).to_contain_text("6 ticked")


async def test_every_undo_takes_back_one_step(ui, page):
    await notes(ui, 2)
    await page.goto(f"{ui.url}/history")
    for subject, bucket in (("n0", "spam"), ("n1", "spam"), ("n1", "inbox")):
        await button(row(page, subject), bucket).click()
        await expect(row(page, subject).locator(".filed")).to_contain_text(bucket)
    await button(row(page, "n1"), "Undo").click()
    await expect(row(page, "n1").locator(".filed")).to_contain_text("spam")
    for _ in range(3):
        await page.keyboard.press("u")
    await expect(page.get_by_role("status")).to_contain_text("nothing more to undo")
    assert await in_spam(ui) == []


async def test_a_second_press_does_not_confirm_a_page_that_nobody_has_seen(ui, page):
    await notes(ui, 50)
    await page.goto(f"{ui.url}/review")
    # One press while the answer is awaited, and one as soon as the next page shows.
    await page.evaluate("""() => {
        const press = () => document.body.dispatchEvent(
            new KeyboardEvent("keydown", {key: "A", bubbles: true}));
        new MutationObserver(press).observe(document.body, {childList: true});
        press(), press();
    }""")
    await expect(page.get_by_text("30 messages not reviewed")).to_be_visible()
    await expect(button(page, "The rest are right")).to_be_enabled()
    assert (await review.queue(ui.home)).waiting == 30


async def test_with_ten_buckets_the_sender_can_be_read_and_the_pager_reached(ui, page):
    for number in range(8):
        await buckets.create(ui.home, f"newsletters {number}", junk=False)
    await notes(ui, 50)
    (number,) = await ui.deliver(mail("Hi", "Hello", "Alexandra Papadopoulos <alex@example.com>"))
    await ui.post("/file", id=number, bucket=10)
    for width in (1200, 920, 750, 360):
        await page.set_viewport_size({"width": width, "height": 640})
        await page.goto(f"{ui.url}/history?q=&page=1#{width}")
        assert (await row(page, "Hi").locator(".who").bounding_box())["width"] >= 125
    await tick(page, "n49").check()
    await page.evaluate("scrollTo(0, document.body.scrollHeight)")
    pager, bar = [await page.locator(it).bounding_box() for it in (".pager", ".bulk")]
    assert pager["y"] + pager["height"] <= bar["y"]
