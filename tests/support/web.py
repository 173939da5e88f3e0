"""A whole daemon in the test's own event loop, with its owner at the web UI."""

import asyncio
import email
import poplib
import secrets
import time
from contextlib import asynccontextmanager, closing

import aiohttp
from selectolax.lexbor import LexborHTMLParser

from popfilter import app
from popfilter.mail.extract import extract
from popfilter.models import Delivery, Verdict
from popfilter.service.accounts import account_list
from popfilter.service.admin.access import new_link
from popfilter.service.reports import dashboard
from popfilter.service.teaching import buckets
from popfilter.store import messages
from tests.support import letters


class Answer:
    def __init__(self, response, html):
        self.status, self.headers, self.url = response.status, response.headers, response.url
        self.html = html
        self.tree = LexborHTMLParser(html)
        self.text = self.read("body")[0]

    def read(self, selector):
        return [" ".join(node.text().split()) for node in self.tree.css(selector)]

    def values(self, selector, attribute="value"):
        return [node.attributes[attribute] for node in self.tree.css(selector)]


class Ui:
    def __init__(self, daemon, http):
        self.daemon, self.services, self.http = daemon, daemon.services, http
        self.home, self.url = daemon.services.home, daemon.web_url
        self.settings = self.home.settings

    def link(self):
        return new_link(self.settings.data_dir, self.url)

    async def ask(self, method, path, **options):
        url = self.url + path if path.startswith("/") else path
        async with self.http.request(method, url, **options) as response:
            return Answer(response, await response.text())

    async def get(self, path, **query):
        return await self.ask("GET", path, params=query)

    async def post(self, path, back="/review", **form):
        headers = {"Origin": self.url, "Referer": self.url + back}
        return await self.ask("POST", path, data=form, headers=headers)

    async def submit(self, page, action, **changes):
        """Sends a page's form as a browser with no script would. None unticks a box."""
        form, fields = page.tree.css_first(f'form[action="{action}"]'), {}
        for it in form.css("input[name]"):
            if it.attributes.get("type") != "checkbox" or "checked" in it.attributes:
                fields[it.attributes["name"]] = it.attributes.get("value") or ""
        for it in form.css("select"):
            chosen = it.css_first("[selected]") or it.css_first("option")
            fields[it.attributes["name"]] = chosen.attributes["value"] or ""
        typed = {name: it for name, it in (fields | changes).items() if it is not None}
        return await self.post(action, page.url.raw_path_qs, **typed)

    async def deliver(self, *messages, account=letters.ACCOUNT, known=True):
        """Gives their IDs."""
        await self.services.changed()
        await self.services.classifier.settled()
        delivered = await letters.deliver(self.services, messages, account)
        await self.services.recorder.write()
        if known:
            await account_list.acknowledge(self.home, account.mailbox)
        return [it.id for it in delivered]

    async def fetch(self, user, password="secret"):
        """Every message in a mailbox, as a mail client gets it through the proxy."""

        def fetch():
            with closing(poplib.POP3("127.0.0.1", self.daemon.pop3_port, timeout=10)) as client:
                client.user(user)
                client.pass_(password)
                lines = [client.retr(n + 1)[1] for n in range(client.stat()[0])]
                client.quit()
            return [email.message_from_bytes(b"\n".join(message)) for message in lines]

        return await asyncio.to_thread(fetch)

    async def figures(self):
        return await dashboard.overall(self.home, dashboard.Scope())


@asynccontextmanager
async def running(settings, *, signed_in=True, jar=None, tls=True, **options):
    jar = aiohttp.CookieJar(unsafe=True) if jar is None else jar
    async with (
        app.running(settings, pop3_port=0, web_port=0, **options) as daemon,
        aiohttp.ClientSession(cookie_jar=jar, connector=aiohttp.TCPConnector(ssl=tls)) as http,
    ):
        ui = Ui(daemon, http)
        if signed_in:
            await ui.ask("GET", ui.link(), allow_redirects=False)
        yield ui


async def record(ui, *verdicts, account=letters.ACCOUNT, known=True, **options):
    ids = await record_in(ui.home, *verdicts, account=account, **options)
    if known:
        await account_list.acknowledge(ui.home, account.mailbox)
    return ids


async def record_in(home, *verdicts, days_ago=0, account=letters.ACCOUNT):
    """Puts (subject, bucket ID, score) in the history, whatever the engine thinks. Gives IDs."""
    every, made = await buckets.current(home), []
    for subject, bucket_id, score in verdicts:
        number = secrets.randbits(50)
        verdict = Verdict(every.get(bucket_id), score, doubt=min(score, 1 - score))
        text = extract(letters.mail(subject, f"Number {number}"))
        at = time.time() - days_ago * 86400
        made.append(Delivery(number, account.mailbox, at, verdict, extract=text))
    async with home.database.writing() as sql:
        await messages.add(sql, made)
    return [it.id for it in made]


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)
