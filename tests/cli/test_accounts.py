import re
import socket
import sys

import pytest

from popfilter.config import Settings
from tests.support.authority import CLIENT_ID, Authority
from tests.support.certificates import Certificates
from tests.support.command import Popfilter
from tests.support.pop3_server import FULL, Pop3Server, letter
from tests.support.programs import free_port


@pytest.fixture
def settings(tmp_path):
    settings = Settings(tmp_path / "data")
    settings.update({("proxy", "port"): free_port()})
    return settings


def run(settings, *words, status=0):
    return Popfilter(settings.data_dir).run(*words, status=status).stdout.decode()


def fixes(settings, *words):
    lines = run(settings, "doctor", *words, status=1).splitlines()
    return [line for line in lines if line.startswith("FIX")]


def test_doctor_checks_a_server_without_logging_in(settings, tmp_path):
    certificates = Certificates(tmp_path / "certificates")
    offered = (*FULL, "EXPIRE 0", "X\x1b[2J")
    context = certificates.server_context()
    with Pop3Server([letter(1)], capabilities=offered, tls="stls", context=context) as server:
        account = {"host": "localhost", "user": "ann", "port": server.port}
        settings.update({("accounts", "home"): account | {"ca_file": str(certificates.ca_file)}})
        said = run(settings, "doctor")
    assert "home: localhost answers over verified TLS" in said
    assert "mail expires there" in said
    assert "\x1b" not in said
    assert server.commands == ["STLS", "CAPA"]


def test_doctor_names_each_thing_to_fix(settings):
    (settings.data_dir / "popfilter.db").write_bytes(b"not a database" * 100)
    with socket.create_server(("127.0.0.1", settings.current.proxy.port)):
        found = fixes(settings, f"127.0.0.1:{free_port()}:ann")
    assert len(found) == 3
    assert "is damaged" in found[0]
    assert "change port under [proxy]" in found[1]
    assert "connection refused" in found[2]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
def test_doctor_notices_a_data_folder_that_others_can_open(settings):
    settings.data_dir.chmod(0o755)
    (found,) = fixes(settings)
    assert "chmod 700" in found


def test_doctor_knows_its_own_daemon(settings):
    with Popfilter(settings.data_dir).serving() as daemon:
        said = run(settings, "doctor")
    assert f"running, on POP3 port {daemon.pop3_port}" in said


def test_sign_in_says_what_a_new_account_needs(settings):
    assert "give --address and --client-id" in Popfilter(settings.data_dir).error("sign-in", "work")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems would open a real browser")
def test_sign_in_with_no_browser_shows_a_code_and_then_the_password(
    settings, tmp_path, monkeypatch
):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    certificates = Certificates(tmp_path / "certificates")
    context = certificates.server_context()
    with (
        Authority(certificates) as authority,
        Pop3Server(capabilities=("SASL XOAUTH2",), tls="stls", context=context) as server,
    ):
        account = {"host": "localhost", "user": "ann", "port": server.port}
        account |= {"ca_file": str(certificates.ca_file), "oauth_authority": authority.url}
        settings.update({("accounts", "work"): account | {"oauth_client_id": CLIENT_ID}})
        assert " sign-in work --data-dir" in fixes(settings, "work")[0]
        authority.device_approved = True
        said = run(settings, "sign-in", "work", "--address", "ann@example.com")
        assert "FIX" not in run(settings, "doctor", "work")
    assert "type the code ABCD1234" in said
    assert re.search(r"Password: +[0-9a-f]{32}\n", said)
    assert 'user = "ann@example.com"' in settings.text()
