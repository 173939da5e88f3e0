"""The UI and the API behind real nginx, with the configuration that we ship."""

import asyncio
import socket
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import pytest

from popfilter import app
from tests.support.certificates import Certificates
from tests.support.command import Popfilter
from tests.support.letters import SPAM, ham
from tests.support.programs import free_port, program
from tests.support.threaded import eventually
from tests.support.web import Ui

DEPLOY = Path(__file__).parents[2] / "deploy"
HOST_FIELDS = {
    "as shipped": "$http_host",
    "with no port": "$host",
    "nginx's default": "$proxy_host",
}


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(params=HOST_FIELDS)
async def ui(request, settings, tmp_path):
    nginx, certificates, outer, inner = (
        program("nginx"),
        Certificates(tmp_path),
        free_port(),
        free_port(),
    )
    server = (DEPLOY / "nginx.conf").read_text()
    for shipped, ours in {
        "listen 8443": f"listen 127.0.0.1:{outer}",
        "/etc/ssl/nas.example": str(tmp_path),
        "127.0.0.1:8080": f"127.0.0.1:{inner}",
        "$http_host": HOST_FIELDS[request.param],
    }.items():
        assert shipped in server
        server = server.replace(shipped, ours)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = "".join(f"{kind}_temp_path {tmp_path / kind};" for kind in kinds)
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}}\n"
        f"http {{ {folders}\n{server} }}"
    )
    settings.replace(f"[proxy]\nenabled = false\n[web]\npublic_url = 'https://localhost:{outer}'")
    connector = aiohttp.TCPConnector(ssl=certificates.client_context(), family=socket.AF_INET)
    with subprocess.Popen([nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as process:
        try:
            eventually(lambda: answers(outer))
            async with (
                app.running(settings, web_port=inner) as daemon,
                aiohttp.ClientSession(connector=connector) as http,
            ):
                ui = Ui(daemon, http)
                ui.inner = f"http://127.0.0.1:{inner}"
                yield ui
        finally:
            process.terminate()


async def test_pages_links_and_guards_work_through_it(ui):
    assert not ui.daemon.pop3_port
    (number,) = await ui.deliver(ham(1))
    refused = await ui.get("/history")
    assert (refused.status, str(ui.settings.data_dir) in refused.text) == (403, False)

    command = Popfilter(ui.settings.data_dir)
    link = (await asyncio.to_thread(command.run, "open")).stdout.decode().split()[-1]
    assert str((await ui.ask("GET", link)).url) == f"{ui.url}/review"
    assert [cookie["secure"] for cookie in ui.http.cookie_jar] == [True]
    tagged = await asyncio.to_thread(command.run, "filter", stdin=ham(2))
    assert f"X-POPFile-Link: {ui.url}/jump".encode() in tagged.stdout

    form = {"id": number, "bucket": SPAM}
    for origin in (ui.inner, "https://other.example", "https://localhost"):
        assert (await ui.ask("POST", "/file", data=form, headers={"Origin": origin})).status == 403
    assert (await ui.figures()).corrections == 0
    assert (await ui.post("/file", **form)).status == 200
    rebound = {"Host": f"rebound.example:{urlsplit(ui.inner).port}"}
    for path in ("/history", "/api/v1/health"):
        assert (await ui.ask("GET", ui.inner + path, headers=rebound)).status == 421
    for url in (ui.url, ui.inner):
        assert (await ui.http.get(f"{url}/api/v1/health")).status == 200
    assert (await ui.http.get(f"{ui.url}/api/v1/stats")).status == 401  # despite the cookie


@pytest.mark.parametrize("ui", ["as shipped"], indirect=True)
async def test_a_signed_in_browser_makes_a_link_that_signs_a_phone_in_once(ui):
    assert (await ui.post("/sign-in/link")).status == 403
    await ui.ask("GET", ui.link())
    page = await ui.post("/sign-in/link")
    (link,) = page.read("#link")
    assert page.tree.css("main svg g rect")
    for status in (200, 403):
        ui.http.cookie_jar.clear()
        assert (await ui.ask("GET", link)).status == status


def test_systemd_accepts_the_unit_and_finds_it_hardened(tmp_path):
    analyze, unit = program("systemd-analyze"), tmp_path / "popfilter@ann.service"
    text = (DEPLOY / "popfilter@.service").read_text()
    unit.write_text(
        text.replace("/opt/popfilter/bin/popfilter", "/bin/true").replace("=kill", "=true")
    )
    assert not subprocess.run([analyze, "verify", unit], check=True, capture_output=True).stderr
    subprocess.run([analyze, "security", "--offline=true", "--threshold=25", unit], check=True)
