import asyncio
import os
import poplib
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest

from popfilter import app, listening
from popfilter.config import Settings
from popfilter.proxy import listener
from tests.support.certificates import Certificates
from tests.support.command import Popfilter
from tests.support.letters import ham, spam
from tests.support.pop3_client import Pop3Client
from tests.support.pop3_server import Pop3Server
from tests.support.programs import posix_only


def browser():
    return build_opener(ProxyHandler({}), HTTPCookieProcessor())


def logged_in(daemon, server):
    client = poplib.POP3("127.0.0.1", daemon.pop3_port, timeout=30)
    client.user(f"127.0.0.1:{server.port}:ann")
    client.pass_("secret")
    return closing(client)


def test_serve_keeps_its_link_out_of_logs_and_open_prints_one(popfilter):
    assert "is not running" in popfilter.error("open", "--print")
    with popfilter.serving() as daemon:
        assert "token" not in daemon.sign_in
        advised = daemon.sign_in.split("`")[1]
        assert subprocess.check_output(f"{advised} --print", shell=True).startswith(b"http://")
        link = popfilter.run("open", "--print").stdout.decode().strip()
        assert link.startswith(daemon.web_url)
        assert browser().open(link).status == 200
        assert "already running" in popfilter.error("serve", "--pop3-port", 0, "--web-port", 0)
    assert "is not running" in popfilter.error("open", "--print")


@pytest.mark.parametrize(
    ("busy", "free"), [("--pop3-port", "--web-port"), ("--web-port", "--pop3-port")]
)
def test_a_chosen_port_in_use_gets_one_sentence(popfilter, busy, free):
    with socket.create_server(("127.0.0.1", 0)) as other:
        sentence = popfilter.error("serve", busy, other.getsockname()[1], free, 0)
    assert busy in sentence
    assert sentence in (popfilter.data_dir / "popfilter.log").read_text()


@pytest.mark.parametrize("fault", ["config.toml", "aiohttp.py"])
def test_any_failure_to_start_reaches_the_log(popfilter, fault):
    popfilter.data_dir.mkdir()
    (popfilter.data_dir / fault).write_text("nonsense")
    popfilter.env["PYTHONPATH"] = str(popfilter.data_dir)
    popfilter.run("serve", status=1)
    assert fault in (popfilter.data_dir / "popfilter.log").read_text()


@posix_only
def test_the_link_on_a_browsers_command_line_is_for_this_user_alone(popfilter, tmp_path):
    noted = tmp_path / "link"
    popfilter.env["BROWSER"] = f"sh -c 'echo \"$0\" > {noted}' %s"
    with popfilter.serving():
        assert not popfilter.run("open").stdout
        link = noted.read_text().strip()
        with pytest.raises(HTTPError, match="403"):
            browser().open(link.replace("?local=", "?token="))
        assert browser().open(link).status == 200


@posix_only
def test_sighup_reloads_and_few_descriptors_are_raised(popfilter):
    import resource

    def as_launchd():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 1024))

    with popfilter.serving(stderr=subprocess.PIPE, preexec_fn=as_launchd) as daemon:
        daemon.send_signal(signal.SIGHUP)
        assert "Reloaded" in daemon.stderr.readline()
        with Pop3Server() as server, ExitStack() as stack:
            for _ in range(150):
                stack.enter_context(logged_in(daemon, server))


@posix_only
def test_closing_its_terminal_stops_it(popfilter):
    ours, its = os.openpty()
    name = os.ttyname(its)
    with popfilter.serving(
        start_new_session=True, preexec_fn=lambda: os.open(name, os.O_RDWR), stdin=its
    ) as daemon:
        os.close(its)
        os.close(ours)
        assert daemon.wait(30) == 0


async def test_an_edit_to_loopback_does_not_lift_the_relay_guard(tmp_path, monkeypatch):
    certificates, settings = Certificates(tmp_path / "tls"), Settings(tmp_path / "data")
    for module in (app, listener):  # the sockets are only taken for public ones
        monkeypatch.setattr(module, "bind", lambda _, port: listening.bind("127.0.0.1", port))
    settings.replace(
        "[network]\nlisten = '0.0.0.0'\npublic_host = 'localhost'\n"
        f"cert_file = '{certificates.cert_file}'\nkey_file = '{certificates.key_file}'"
    )

    def ask_to_relay():
        with Pop3Client(daemon.pop3_port, context=certificates.client_context()) as client:
            return client.ask(f"USER 127.0.0.1:{server.port}:ann")

    with Pop3Server() as server:
        async with app.running(settings, pop3_port=0, web_port=0) as daemon:
            settings.path.write_text(settings.text().replace("0.0.0.0", "localhost"))
            assert not (await asyncio.to_thread(ask_to_relay)).ok
        assert server.connections == 0


async def test_a_busy_default_web_port_never_stops_mail(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        busy = other.getsockname()[1]
        monkeypatch.setattr(app, "DEFAULT_WEB_PORT", busy)
        async with app.running(Settings(tmp_path), pop3_port=0) as daemon:
            assert int(daemon.web_url.rpartition(":")[2]) > busy


@posix_only
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_stopping_in_mid_fetch_deletes_nothing_and_keeps_the_history(popfilter, stop):
    with (
        Pop3Server([ham(1), ham(2)]) as server,
        popfilter.serving(stderr=subprocess.PIPE) as daemon,
        logged_in(daemon, server) as client,
    ):
        client.retr(1)
        client.dele(1)
        daemon.send_signal(stop)
        assert daemon.wait(30) == 0
        assert "Traceback" not in daemon.stderr.read()
        assert not server.sent("QUIT")
    assert len(popfilter.json("history")) == 1


def test_commands_take_effect_on_a_running_daemon(popfilter, tmp_path):
    with (
        Pop3Server([spam(1), spam(1).replace(b"<1@", b"<2@")]) as server,
        popfilter.serving() as daemon,
    ):
        with logged_in(daemon, server) as client:
            assert client.retr(1)[1][0] != b"X-Text-Classification: spam"
            client.quit()
        popfilter.run("reclassify", popfilter.json("history")[0]["id"], "spam")
        with logged_in(daemon, server) as client:
            assert client.retr(2)[1][0] == b"X-Text-Classification: spam"
            client.quit()
    shared = [path for path in popfilter.data_dir.rglob("*") if path.stat().st_mode & 0o077]
    assert sys.platform == "win32" or not shared
    log = (popfilter.data_dir / "popfilter.log").read_text().splitlines()
    assert ["127.0.0.1:ann: 1 fetched" in line for line in log] == [True, True]


def test_the_demo_shows_a_living_dashboard_and_leaves_nothing(popfilter):
    with popfilter.serving("demo") as daemon:
        folder = next(daemon.stdout).split("--data-dir ")[1].strip()
        (stats,) = Popfilter(folder).json("stats")
        assert stats["messages"] > 300
        assert stats["checked"]
        assert 0 < stats["corrections"] < stats["messages"] / 4
        assert "sample mail" in browser().open(daemon.sign_in).read().decode().lower()
    assert not popfilter.data_dir.exists()
    # On Windows the test can only kill it.
    assert sys.platform == "win32" or not popfilter.data_dir.joinpath(folder).exists()


def test_usage_errors_and_the_version(popfilter):
    assert "--help" in popfilter.error("stats", "--jsno", status=2)
    assert "--config" in popfilter.error("stats", "--config", "missing.toml")
    assert "check " in popfilter.error("stats", "--config", "x" * 5000)
    assert popfilter.run("--version").stdout.startswith(b"popfilter 0.")
