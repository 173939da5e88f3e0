import os

import pytest
from playwright.async_api import async_playwright, expect

from popfilter.config import Settings
from tests.support import letters
from tests.support.programs import program
from tests.support.web import running


@pytest.fixture
def settings(tmp_path):
    return Settings(tmp_path / "data")


@pytest.fixture
async def ui(settings, caplog):
    async with running(settings) as ui:
        yield ui
    assert not [r for r in caplog.get_records("call") if r.levelname == "ERROR"]


@pytest.fixture
async def taught(ui):
    await letters.teach_both(ui.home)
    return ui


@pytest.fixture
async def browser():
    """Chromium, or with BROWSER_UNDER_TEST=firefox-esr, Firefox by WebDriver BiDi."""
    name = os.environ.get("BROWSER_UNDER_TEST", "chromium")
    path = program(name)
    expect.set_options(timeout=20_000)
    async with async_playwright() as playwright:
        if "firefox" in name:
            browser = await playwright.firefox.launch(channel="moz-firefox", executable_path=path)
        else:
            browser = await playwright.chromium.launch(executable_path=path)
        yield browser
        await browser.close()


@pytest.fixture
async def page(ui, browser):
    """Signed in. A script error, a broken policy or a request to another host fails the test."""
    page, faults = await browser.new_page(), []
    page.set_default_timeout(20_000)
    for event in ("pageerror", "dialog"):
        page.on(event, lambda it: faults.append(it))
    page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
    page.on("request", lambda it: it.url.startswith(ui.url) or faults.append(it.url))
    await page.goto(ui.link())
    yield page
    await page.close()
    assert not faults
