"""The Training and Magnets pages, in a browser."""

import io
import zipfile

import pytest
from playwright.async_api import expect

from popfilter.config import Account
from popfilter.models import MagnetField
from popfilter.service.reports import history
from popfilter.service.teaching import buckets, magnets
from tests.support.letters import INBOX, SPAM, ham, mail, mbox, spam, teach


@pytest.fixture(autouse=True)
def patience():
    expect.set_options(timeout=60_000)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def test_a_magnet_shows_what_it_would_catch_as_it_is_typed(ui, page):
    work = Account("pop.work.example", "ann")
    await ui.deliver(mail("Your invoices", sender="noreply@shop.example"), mail("Lunch"))
    await ui.deliver(mail("<b>Rota</b>", sender="noreply@work.example"), account=work)
    await page.goto(f"{ui.url}/magnets")
    value, catches = page.get_by_label("matches"), page.locator("#catches")
    await value.press_sequentially("noreply")
    await expect(catches).to_contain_text("or *noreply* to find that text")
    await button(page, "Save").click()
    await expect(page.get_by_role("alert")).to_contain_text("is not an address")
    await value.press("End")
    await value.press("@")
    await expect(catches.locator(".subject")).to_have_text(["<b>Rota</b>", "Your invoices"])
    await page.locator("[name=account]").select_option(work.mailbox)
    await expect(catches).to_contain_text("It would catch 1 of your last 3 messages")
    await page.locator("[name=bucket]").select_option(label="spam")
    await button(page, "Save").click()
    await expect(page.locator("#magnets")).to_contain_text("only in ann at pop.work.example")

    (here,) = await ui.deliver(mail("Again", sender="noreply@a.example"), account=work)
    (there,) = await ui.deliver(mail("And again", sender="noreply@a.example"))
    found = {it.id: it.method for it in await history.some(ui.home, [here, there])}
    assert found == {here: "magnet", there: "engine"}


async def test_an_old_form_neither_undoes_an_edit_nor_revives_a_magnet(ui, page):
    number = (await magnets.save(ui.home, MagnetField.SUBJECT, "sale", INBOX)).id
    await page.goto(f"{ui.url}/magnets?edit={number}")
    await magnets.save(ui.home, MagnetField.SUBJECT, "sale", SPAM, number)
    await page.get_by_label("matches").fill("sale*")
    await button(page, "Save").click()
    await expect(page.locator("#magnets")).to_contain_text("sale*")
    assert [it.bucket_id for it in await magnets.current(ui.home)] == [SPAM]

    await page.goto(f"{ui.url}/magnets?edit={number}")
    await magnets.delete(ui.home, number)
    await button(page, "Save").click()
    await expect(page.get_by_role("alert")).to_contain_text("was deleted")
    assert await magnets.current(ui.home) == []


async def test_an_upload_by_folder_shows_its_plan_first(ui, page):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for number, name in enumerate(["Inbox", "Clubs", "Taxes", "Papierkorb"]):
            archive.writestr(f"Mail/{name}", mbox([ham(number), ham(number + 10)]))
        archive.writestr("Mail/Junk-E-Mail", mbox([spam(1)]))
    file = {"name": "mail.zip", "mimeType": "application/zip", "buffer": packed.getvalue()}
    await page.goto(f"{ui.url}/training")
    await page.get_by_label("They belong in").select_option("folders")
    await page.get_by_label("Files").set_input_files(file)
    await button(page, "Learn from these").click()
    await page.get_by_label("Bucket for Mail/Taxes").select_option(label="Leave out")
    assert await history.example_counts(ui.home) == {}
    await button(page, "Learn these folders").click()
    await expect(page.locator("#upload")).to_contain_text("Learned 5 messages in 3 buckets")
    await expect(page.locator("#upload")).to_contain_text("Mail/Papierkorb (2), Mail/Taxes (2)")
    await expect(page.locator("#examples .row")).to_have_count(5)
    assert [it.name for it in (await buckets.current(ui.home)).values()][2:] == ["clubs"]
    await button(page, "Dismiss").click()
    await expect(page.locator("#upload")).to_be_empty()


async def test_a_word_is_current_and_the_last_page_can_be_erased(ui, page):
    await teach(ui.home, INBOX, [mail("Oldest", "A quokka."), *map(ham, range(100))])
    await page.goto(f"{ui.url}/training?word=quokka&page=3")
    await expect(page.locator("#word")).to_contain_text("has a spam ratio")
    await page.get_by_role("checkbox", name="Oldest").check()
    await button(page, "Erase the ticked").click()
    await expect(page.locator(".pager")).to_contain_text("Page 2 of 2")
    await expect(page.locator("#word")).to_contain_text("has not met")
