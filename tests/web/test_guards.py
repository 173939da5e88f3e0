import asyncio
import os
import sqlite3
import time
from contextlib import closing

import aiohttp
import psutil
import pytest
from yarl import URL

from popfilter.config import Account, Settings
from popfilter.service.admin import access
from popfilter.store import status
from popfilter.web import guards, peer
from popfilter.web.routes import ROUTES
from tests.support.certificates import Certificates
from tests.support.letters import SPAM, ham, mail
from tests.support.programs import posix_only
from tests.support.web import running

GETS = [path for method, path, _ in ROUTES if method == "GET"]
POSTS = [path for method, path, _ in ROUTES if method == "POST"]


def content(ui):
    with closing(sqlite3.connect(ui.home.database.path)) as database:
        tables = ("messages", "labels", "buckets", "magnets", "accounts", "tallies")
        rows = [database.execute(f"SELECT * FROM {table}").fetchall() for table in tables]
    return rows, ui.settings.text()


async def test_anyone_else_is_told_how_to_sign_in_and_sees_no_mail(ui):
    (number,) = await ui.deliver(mail("Private matter"))
    before = content(ui)
    ui.http.cookie_jar.clear()
    answers = [await ui.get(path, view=number) for path in GETS]
    answers += [await ui.post(path, id=number, bucket=SPAM) for path in POSTS]
    for answer in answers:
        assert answer.status == 403
        assert "popfilter open" in answer.text
        assert "Private matter" not in answer.html
    assert content(ui) == before


async def test_a_link_works_once_and_a_head_does_not_spend_it(ui):
    link = ui.link()
    ui.http.cookie_jar.clear()
    assert (await ui.ask("HEAD", link)).status == 403
    assert (await ui.ask("GET", link)).url.path == "/setup"
    assert (await ui.ask("GET", link)).url.path == "/setup"  # its owner may click it again
    ui.http.cookie_jar.clear()
    again = await ui.ask("GET", link)
    assert (again.status, "has been used" in again.text) == (403, True)


async def test_a_link_expires(ui):
    link = ui.link()
    ui.http.cookie_jar.clear()
    long_ago = time.time() - access.LINK_SECONDS - 1
    for path in ui.settings.data_dir.glob("access/*.link"):
        os.utime(path, (long_ago, long_ago))
    assert (await ui.ask("GET", link)).status == 403


async def test_the_cookie_is_out_of_scripts_reach_and_nothing_on_disk_holds_a_token(ui):
    link = ui.link()
    answer = await ui.ask("GET", ui.link(), allow_redirects=False)
    assert {"HttpOnly", "SameSite=Lax"} <= set(answer.headers["Set-Cookie"].split("; "))
    tokens = [URL(link).query["token"], *(cookie.value for cookie in ui.http.cookie_jar)]
    for path in ui.settings.data_dir.rglob("*"):
        stored = path.name.encode() + (path.read_bytes() if path.is_file() else b"")
        assert not any(token.encode() in stored for token in tokens)


async def test_a_sign_in_survives_a_restart_and_a_second_daemon(settings, tmp_path):
    jar = aiohttp.CookieJar(unsafe=True)
    async with running(settings, jar=jar):
        pass
    async with running(Settings(tmp_path / "demo"), jar=jar, signed_in=False, sample=True) as demo:
        assert (await demo.get("/history")).status == 403
        assert "sample mail" in (await demo.ask("GET", demo.link())).text
        assert "Start at login" not in (await demo.get("/settings")).text
    async with running(settings, jar=jar, signed_in=False) as ui:
        assert (await ui.get("/history")).status == 200


async def test_signing_out_ends_the_sign_in_and_not_only_the_cookie(ui):
    cookies = {cookie.key: cookie.value for cookie in ui.http.cookie_jar}
    assert (await ui.ask("GET", "/history", cookies=cookies)).status == 200
    answer = await ui.post("/sign-out")
    assert (answer.status, "You are signed out of every browser" in answer.text) == (200, True)
    assert (await ui.ask("GET", "/history", cookies=cookies)).status == 403


async def test_a_cookie_is_useless_to_another_user_of_the_computer(ui, monkeypatch):
    users, look_up = [], guards.local_user
    monkeypatch.setattr(guards, "local_user", lambda *e: users.append(look_up(*e)) or "other")
    await ui.ask("GET", "/history", headers={"Connection": "close"})
    assert (await ui.get("/history")).status == 403
    assert users == [access.this_user()]


async def test_a_link_for_one_user_is_useless_to_another(settings, monkeypatch):
    async with running(settings, signed_in=False) as ui:
        link = access.new_link(settings.data_dir, ui.url, only_mine=True)
        with monkeypatch.context() as patch:
            patch.setattr(guards, "local_user", lambda *_: "other")
            assert (await ui.ask("GET", link, headers={"Connection": "close"})).status == 403
        assert (await ui.ask("GET", link)).status == 200


@pytest.mark.parametrize(
    "one_process_at_a_time",
    [pytest.param(False, id="Windows"), pytest.param(True, id="macOS", marks=posix_only)],
)
async def test_other_systems_tell_the_owner_by_the_process(
    settings, monkeypatch, tmp_path, one_process_at_a_time
):
    def denied(*_):
        raise psutil.AccessDenied

    monkeypatch.setitem(peer._TABLES, 4, tmp_path / "no table")
    if one_process_at_a_time:
        monkeypatch.setattr(psutil, "net_connections", denied)
    async with running(settings) as ui:
        assert (await ui.ask("GET", "/history", headers={"Connection": "close"})).status == 200
        monkeypatch.setattr(peer, "_holders", lambda *_: [])  # as for another user's process
        await ui.ask("GET", "/history", headers={"Connection": "close"})
        assert (await ui.get("/history")).status == 403
        assert "cannot sign in" in (await ui.ask("GET", ui.link())).text


async def test_other_local_servers_cookies_do_no_harm(ui):
    (ours,) = ui.http.cookie_jar
    header = f'a={{"b": [1, "c"]}}; big={"x" * 20_000}; no name; {ours.key}={ours.value}'
    async with (
        aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as http,
        http.get(f"{ui.url}/history", headers={"Cookie": header}) as response,
    ):
        assert response.status == 200


async def test_localhost_redirects_and_other_names_are_refused(ui):
    port = URL(ui.url).port

    async def ask(host):
        path = "/jump_to_message?view=7"
        return await ui.ask("GET", path, headers={"Host": host}, allow_redirects=False)

    for host in (f"localhost:{port}", f"LOCALHOST:{port}", f"[::1]:{port}"):
        assert (await ask(host)).headers["Location"] == f"{ui.url}/jump_to_message?view=7"
    for host in (f"rebound.example:{port}", f"127.0.0.1.example:{port}", "127.0.0.1:1", ""):
        assert (await ask(host)).status == 421


@pytest.mark.parametrize("origin", ["http://127.0.0.1:1", "https://other.example", "null", None])
async def test_a_post_from_anywhere_else_is_refused(ui, origin):
    (number,) = await ui.deliver(ham(1))
    before, headers = content(ui), {"Origin": origin} if origin else {}
    for path in POSTS:
        answer = await ui.ask("POST", path, data={"id": number, "bucket": SPAM}, headers=headers)
        assert answer.status == 403
    assert content(ui) == before


async def test_no_get_changes_anything_and_no_page_allows_inline_script(ui):
    (number,) = await ui.deliver(ham(1))
    before = content(ui)
    for path in [*GETS, *POSTS, "/static/script.js"]:
        answer = await ui.get(path, id=SPAM, view=number, bucket=SPAM)
        policy = answer.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
        assert not answer.tree.css("script:not([src]), [style], style")
    assert content(ui) == before


async def test_a_post_goes_back_only_to_our_own_pages(ui):
    headers = {"Origin": ui.url, "Referer": f"{ui.url}.example/"}
    answer = await ui.ask(
        "POST", "/notices/dismiss", data={"id": 1}, headers=headers, allow_redirects=False
    )
    assert answer.headers["Location"] == f"{ui.url}/"


async def test_beyond_loopback_it_is_tls_under_the_public_name(settings, tmp_path, monkeypatch):
    certificates = Certificates(tmp_path / "tls")
    network = {
        "listen": "127.0.0.1",
        "public_host": "localhost",
        "cert_file": str(certificates.cert_file),
        "key_file": str(certificates.key_file),
    }
    # The sockets stay on loopback, and are only taken for public ones.
    monkeypatch.setattr("popfilter.config.is_loopback", lambda _: False)
    settings.update({("network", key): value for key, value in network.items()})
    async with running(settings, tls=certificates.client_context()) as ui:
        assert ui.url.startswith("https://localhost:")
        assert [cookie["secure"] for cookie in ui.http.cookie_jar] == [True]
        await ui.post("/account", name="home", host="127.0.0.1", user="ann", untested="true")
        assert "Encryption SSL/TLS" in " ".join((await ui.get("/setup/client")).read("dt, dd"))


@pytest.mark.parametrize(
    "junk", ["", "-1", "nan", "9" * 30, "\0", "'\"<>{{", "é" * 700, "\r\nX: y"]
)
async def test_bad_values_get_a_plain_answer(ui, junk):
    await ui.deliver(ham(1))
    fields = "id bucket view page q word since sort account period ham_cutoff batch edit message"
    names = f"{fields} name address start stop position days value colour into mailbox".split()
    for path in GETS:
        for name in names:
            assert (await ui.get(path, **{name: junk})).status in (200, 400, 404), (path, name)
    for path in set(POSTS) - {"/sign-out", "/settings/autostart"}:
        assert (await ui.post(path, **dict.fromkeys(names, junk))).status in (200, 400), path


async def test_a_malformed_request_is_refused_and_stays_out_of_the_log(ui, caplog):
    reader, writer = await asyncio.open_connection("127.0.0.1", URL(ui.url).port)
    writer.write(b"GET / HTTP/1.1\r\nCookie: private\0\r\n\r\n")
    assert b" 400 " in await reader.readline()
    writer.close()
    assert not caplog.text


async def test_an_oversized_form_is_refused(ui):
    answer = await ui.post("/buckets/create", name="x" * 100_000)
    assert (answer.status, "up to 64 KB" in answer.text) == (400, True)


async def test_text_from_mail_and_servers_stays_text(taught):
    ui, markup = taught, "<img src=x onerror=alert(1)>\"'><script>alert(2)</script>"
    account = Account("pop.example.com", markup)
    message = mail(markup, markup, f'"{markup[:28]}" <a@b.example>', f"X-Odd: {markup}\n")
    (number,) = await ui.deliver(message, account=account, known=False)
    ui.services.deliveries.report(account, f"The server said {markup}")
    await ui.services.recorder.write()
    await ui.post("/magnets/save", field="subject", value=markup, bucket=SPAM)
    pages = ("/review", "/dashboard", "/magnets", "/settings", "/setup")
    answers = [await ui.get(path) for path in pages]
    answers += [
        await ui.post("/file", "/history", id=number, bucket=SPAM),
        await ui.get("/jump_to_message", view=number),
        await ui.get("/training", word=markup),
        await ui.get("/history", q=markup),
        await ui.get("/dashboard", account=markup),
        await ui.post("/buckets/create", name=markup),
    ]
    for answer in answers:
        assert "<script>alert(2)" in answer.text or answer.url.path == "/dashboard", answer.url
        assert not answer.tree.css("main img, main script, [onerror]")


async def test_a_failing_database_gives_a_page_in_plain_words(ui):
    (number,) = await ui.deliver(ham(1))
    async with ui.home.database.exclusive() as sql:
        await sql.execute_fetchall("PRAGMA query_only = ON")
    answer = await ui.post("/file", id=number, bucket=SPAM)
    assert (answer.status, "is read-only; give yourself" in answer.text) == (503, True)
    await ui.deliver(ham(2), known=False)
    assert "Mail is delivered, but not yet recorded" in (await ui.get("/review")).text


async def test_notices_show_until_dismissed(ui):
    async with ui.home.database.writing() as sql:
        await status.add_notice(sql, "The snapshot has taken over.")
    answer = await ui.get("/history")
    assert "The snapshot has taken over." in answer.text
    answer = await ui.post("/notices/dismiss", id=answer.values("#banners [name=id]")[0])
    assert "snapshot" not in answer.text
