"""The main journeys, in a real browser."""

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

from popfilter.models import LINK_FIELD, VERDICT_FIELD
from popfilter.service.reports import history
from tests.support.dovecot import PASSWORD, Dovecot
from tests.support.letters import INBOX, SPAM, ham, mail, mbox, spam
from tests.support.web import button, record

SMALL_TARGETS = """[...document.querySelectorAll("a[href], button, summary, input, select")]
    .filter(it => it.checkVisibility() && !it.matches(".skip, p a, li:not(.row) a, small a"))
    .map(it => it.closest("label.check") ?? it)
    .filter(it => Math.min(it.offsetWidth, it.offsetHeight) < 44)
    .map(it => it.outerHTML)"""


def disguised(number):
    """Spam that reads like the good mail."""
    body = f"Thanks for the meeting notes. Lunch tomorrow in the garden? Family photos, {number}."
    return mail(f"Agenda draft {number}", body, "Pat <pat@friendly.example>")


async def test_from_the_first_run_to_a_correction_that_changes_the_next_verdict(ui, page):
    user = "ann@example.com"
    with Dovecot() as dovecot:
        dovecot.deliver(user, [*map(spam, range(3)), *map(ham, range(4)), disguised(1)])
        await page.get_by_label("Your email address").fill(user)
        await page.keyboard.press("Enter")
        await page.get_by_label("POP3 server").fill("localhost")
        await page.get_by_text("More options").click()
        await page.get_by_label("Port").fill(str(dovecot.port))
        await page.get_by_label("Certificate authority").fill(str(dovecot.certificates.ca_file))
        await button(page, "Test and save").click()
        await expect(page.get_by_role("alert")).to_contain_text("Type the password")
        await page.locator("[name=password]").fill(PASSWORD)
        await button(page, "Test and save").click()
        await expect(page.get_by_role("status")).to_contain_text("holds 8 messages")
        await expect(page.locator(".settings")).to_contain_text(str(ui.daemon.pop3_port))

        for bucket, make in (("inbox", ham), ("spam", spam)):
            content = mbox(map(make, range(100, 140)))
            file = {"name": bucket, "mimeType": "application/mbox", "buffer": content}
            await page.get_by_label("They belong in").select_option(label=bucket)
            await page.get_by_label("Files").set_input_files(file)
            await button(page, "Learn from these").click()
            await expect(page.locator("#upload")).to_contain_text(f"40 messages as {bucket}")
        await ui.services.classifier.settled()

        fetched = await ui.fetch(user)
        assert [m[VERDICT_FIELD] for m in fetched] == ["spam"] * 3 + ["inbox"] * 5
        await expect(page.locator("#first-fetch")).to_contain_text("It works")
        await page.get_by_role("link", name="Dashboard").click()
        await expect(page.locator("#average")).to_have_text("1.000/.000")

        await page.goto(fetched[-1][LINK_FIELD])
        await button(page, "spam").click()
        await expect(page.get_by_text("was inbox")).to_be_visible()
        await page.get_by_role("link", name="Dashboard").click()
        await expect(page.locator("#average")).to_have_text(".750/.000")

        dovecot.deliver(user, [disguised(2)])
        assert (await ui.fetch(user))[-1][VERDICT_FIELD] == "spam"
        await expect(page.locator("#average")).to_have_text(".800/.000")  # with no reload


async def test_a_review_from_the_keyboard_alone(ui, page):
    await record(ui, ("a", None, 0.5), ("b", SPAM, 0.7), ("c", INBOX, 0.2), ("d", INBOX, 0.1))
    await page.goto(f"{ui.url}/review")
    for key in "j212u":  # faster than the answers come
        await page.keyboard.press(key)
    await expect(page.get_by_role("status")).to_contain_text("Undone: filing 1 message under spam")
    await expect(page.locator(".row .tag")).to_have_text(["was unsure", "was spam"])
    await expect(page.locator(".row").last).to_be_focused()
    await page.keyboard.press("Shift+A")
    await expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert await history.example_counts(ui.home) == {SPAM: 1, INBOX: 3}

    await page.goto(f"{ui.url}/history")
    for key in "jxjx2":
        await page.keyboard.press(key)
    await expect(page.get_by_role("status")).to_contain_text("Filed 2 messages under spam.")
    await page.keyboard.press("/")
    await page.keyboard.type("b\n")
    await expect(page.locator(".subject")).to_have_text(["b"])
    for key in "jo":
        await page.keyboard.press(key)
    await expect(page.locator("h1")).to_have_text("b")


async def test_it_works_without_javascript(ui, browser):
    await record(ui, ("a", None, 0.5), ("b", INBOX, 0.1), ("c", INBOX, 0.1))
    page = await browser.new_page(java_script_enabled=False)
    await page.goto(ui.link())
    await button(page, "spam").first.click()
    await button(page.get_by_role("status"), "Undo").click()
    await expect(page.get_by_role("status")).to_contain_text("Undone.")
    await expect(page.locator(".filed")).to_have_count(0)
    await button(page, "The rest are right").click()
    await page.get_by_role("link", name="History").click()
    await page.get_by_role("checkbox", name="a", exact=True).check()
    await button(page.locator(".bulk"), "spam").click()
    await expect(page.get_by_role("status")).to_contain_text("Filed 1 message")
    assert await history.example_counts(ui.home) == {SPAM: 1, INBOX: 2}


async def test_a_link_in_webmail_opens_the_message_and_a_form_there_does_nothing(ui, browser):
    (number,) = await ui.deliver(mail("Lunch"))
    html = f"""<a href="{ui.url}/jump_to_message?view={number}">link</a>
        <form method="post" action="{ui.url}/file"><input name="id" value="{number}">
        <button name="bucket" value="{SPAM}">post</button></form>"""

    async def webmail(_):
        return web.Response(text=html, content_type="text/html")

    page = await browser.new_page()
    await page.goto(ui.link())
    async with RawTestServer(webmail) as server:
        for host in ("localhost", "127.0.0.1"):  # another site, and another port of ours
            await page.goto(f"http://{host}:{server.port}/")
            await page.get_by_role("link").click()
            await expect(page.locator("h1")).to_have_text("Lunch")
            await page.goto(f"http://{host}:{server.port}/")
            await button(page, "post").click()
            await expect(page.locator("h1")).to_have_text("Refused")
    assert (await ui.figures()).corrections == 0


@pytest.mark.parametrize(("width", "scheme"), [(360, "dark"), (1200, "light")])
async def test_every_page_fits_and_passes_axe(taught, page, width, scheme):
    ui, subjects = taught, ["W" * 300, "פגישה ביום שלישי " * 9, "项目进度报告" * 20]
    await ui.post("/buckets/create", name="W" * 64)
    await ui.post("/magnets/save", field="subject", value="w" * 200, bucket=3)
    await ui.post("/account", name="a" * 100, host="127.0.0.1", user="ann", untested="true")
    odd = [mail(it, f"{it} casino lunch", f"{it} <{'a' * 90}@example.com>") for it in subjects]
    numbers = await ui.deliver(*odd, ham(1), spam(1), known=False)
    await ui.post("/file", id=numbers[2:4], bucket=3)
    await ui.post("/file", id=numbers[4], bucket=SPAM)
    await page.set_viewport_size({"width": width, "height": 800})
    await page.emulate_media(color_scheme=scheme)
    for path in (
        *("/review", "/history?sort=subject", "/dashboard", "/buckets", "/bucket?id=3"),
        *("/cutoffs", "/engines", "/spot-check", "/settings/history?days=1", "/imap/setup"),
        *("/magnets", "/training?word=cash&bucket=3", "/settings", "/setup", "/setup/client"),
        *("/account?address=a@outlook.com", f"/jump_to_message?view={numbers[0]}", "/nowhere"),
    ):
        await page.goto(ui.url + path)
        await page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
        assert await page.evaluate("document.documentElement.scrollWidth") <= width, path
        assert width > 400 or await page.evaluate(SMALL_TARGETS) == [], path
        results = await Axe().run(page)
        assert not results.violations_count, (path, results.generate_report())
