"""Accounts, and forms that answer in their own words, in a real browser."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.support.letters import INBOX, ham
from tests.support.pop3_server import PASSWORD, Pop3Server
from tests.support.web import button, record


async def fill_in(page, ui, port):
    await page.goto(f"{ui.url}/account?address=ann")
    await page.get_by_label("POP3 server").fill("127.0.0.1")
    await page.locator("[name=password]").fill(PASSWORD)
    await page.get_by_text("More options").click()
    await page.locator("[name=port]").fill(str(port))


async def test_an_account_has_one_life(ui, page):
    state = page.locator("#first-fetch")
    with Pop3Server([ham(1)]) as server:
        await fill_in(page, ui, server.port)
        await button(page, "Test and save").click()
        await expect(page.locator(".settings")).not_to_contain_text("popfilter encrypts")
        await page.evaluate("history.back()")
        await expect(page.locator("[name=port]")).to_have_value(str(server.port))
        await button(page, "Save without a test").click()
        await expect(state).to_contain_text("Waiting for its first fetch")
        await ui.fetch("ann")
        await expect(state).to_contain_text("It works")

        await page.goto(f"{ui.url}/account?name=ann")
        await page.get_by_label("POP3 server").fill("localhost")
        await page.get_by_label("Name of this account").fill("home")
        await button(page, "Save without a test").click()
        await expect(state).to_contain_text("Waiting for its first fetch")
        await ui.fetch("home")
    assert (await ui.figures()).messages == 1

    old_form = await ui.get("/account", name="home")
    await page.goto(f"{ui.url}/settings")
    await expect(page.locator(".account")).to_have_count(1)
    await page.locator("summary", has_text="Remove").click()
    await button(page, "Remove").click()
    await expect(page.locator("#status")).to_contain_text("No account yet")
    assert "no longer exists" in (await ui.submit(old_form, "/account", untested="true")).text
    assert not ui.settings.current.accounts
    assert "new account" not in (await ui.get("/review")).text


@pytest.mark.parametrize("script", [True, False])
async def test_a_refusal_points_at_its_field_and_keeps_what_was_typed(ui, browser, script):
    page = await browser.new_page(java_script_enabled=script)
    await page.goto(ui.link())
    with Pop3Server([]) as server:
        await fill_in(page, ui, server.port)
        await page.get_by_label("Encryption").select_option("implicit")
        await page.get_by_label("Certificate authority").fill("~certs/ca.pem")
        await page.get_by_text("More options").click()
        await button(page, "Test and save").click()
        field = page.locator("[aria-invalid]")
        await expect(field).to_have_value("~certs/ca.pem")
    await expect(field).to_be_focused()
    await expect(page.get_by_role("alert")).to_contain_text("Cannot read certificates")
    await expect(page.get_by_role("alert")).not_to_contain_text("ca_file")
    await expect(page.get_by_label("Encryption")).to_have_value("implicit")
    assert PASSWORD not in await page.content()


async def test_a_slow_test_shows_that_it_is_working(ui, page):
    connected = asyncio.Queue()
    async with await asyncio.start_server(lambda _, it: connected.put(it), "127.0.0.1") as silent:
        await fill_in(page, ui, silent.sockets[0].getsockname()[1])
        await button(page, "Test and save").click()
        await expect(page.get_by_text("Testing the login")).to_be_visible()
        (await connected.get()).close()
        await expect(page.get_by_role("alert")).to_be_visible()
    await expect(page.get_by_text("Testing the login")).to_be_hidden()


async def test_cutoffs_are_previewed_as_typed_and_old_news_goes_with_a_refusal(ui, page):
    await record(ui, ("Close call", INBOX, 0.28))
    await page.goto(f"{ui.url}/cutoffs")
    await page.get_by_label("Good mail up to").fill(".25")
    await expect(page.locator("#shifts")).to_contain_text("0.25 changes 1 verdict")
    await button(page, "Save").click()
    await expect(page.get_by_role("status")).to_contain_text("Saved")
    await page.get_by_label("Good mail up to").fill("0,9")
    await button(page, "Save").click()
    await expect(page.get_by_role("alert")).to_contain_text("would overlap")
    await expect(page.get_by_role("status")).to_be_empty()
    assert ui.settings.current.classifier.ham_cutoff == 0.25


async def test_a_reset_asks_first_and_can_be_undone(ui, page):
    await record(ui, ("Hi", INBOX, 0.1))
    await page.goto(f"{ui.url}/dashboard")
    await page.locator("summary", has_text="Reset the count").click()
    await button(page, "Reset the count").click()
    await expect(page.get_by_text("No mail in this period")).to_be_visible()
    await page.get_by_role("button", name="Undo the reset").click()
    await expect(page.locator("#messages")).to_have_text("1 message")


async def test_signing_out_ends_on_the_sign_in_page(ui, page):
    await page.goto(f"{ui.url}/settings")
    await button(page, "Sign out of every browser").click()
    await expect(page.get_by_text("signed out of every browser")).to_be_visible()
    await expect(page.get_by_role("navigation")).to_have_count(0)
