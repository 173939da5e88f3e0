import asyncio
import logging
import subprocess
import sys
import urllib.error

import pytest

from popfilter.config import Account, Config, Settings
from popfilter.models import PopfilterError
from popfilter.service.accounts import oauth_setup
from popfilter.service.accounts.logins import Accounts, Grant
from tests.support.authority import CLIENT_ID, Authority
from tests.support.certificates import Certificates
from tests.support.dovecot import Dovecot
from tests.support.pop3_server import Pop3Server, letter
from tests.support.proxy import Proxy

USER = "ann@example.com"


async def test_checking_a_login_counts_the_mail_and_changes_nothing(tmp_path):
    accounts = Accounts(Settings(tmp_path))
    with Pop3Server([letter(1), letter(2)]) as server:
        account = Account("127.0.0.1", "ann", server.port)
        assert await accounts.check_login(account, "secret") == 2
        assert server.commands == ["USER ann", "PASS secret", "STAT"]
        with pytest.raises(PopfilterError, match="Those are not the words"):
            await accounts.check_login(account, "other")
        with pytest.raises(PopfilterError, match="line break"):
            await accounts.check_login(account, "secret\r\nDELE 1")
    assert not server.sent("DELE")
    assert not list(tmp_path.iterdir())


def test_a_new_microsoft_account_needs_only_an_address_and_a_client_id():
    wanted = oauth_setup.wanted_account(Config(), "work", USER, CLIENT_ID)
    assert wanted == Account("outlook.office365.com", USER, oauth_client_id=CLIENT_ID)


def test_oauth_libraries_are_loaded_only_when_needed():
    code = (
        "import sys, popfilter.proxy.listener; print({'msal', 'cryptography'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.fixture
def authority(tmp_path):
    with Authority(Certificates(tmp_path / "certificates"), USER) as running:
        yield running


@pytest.fixture
def server(authority):
    context = authority.certificates.server_context()
    with Pop3Server([letter(1)], tls="stls", context=context) as running:
        running.tokens = authority.access_tokens
        yield running


@pytest.fixture
def proxy(tmp_path, authority, server):
    with Proxy(tmp_path / "data") as running:
        running.configure(
            user=USER,
            port=server.port,
            ca_file=authority.certificates.ca_file,
            oauth_client_id=CLIENT_ID,
            oauth_authority=authority.url,
        )
        yield running


def begin(proxy, **how):
    return proxy.run(proxy.accounts.begin_oauth(proxy.settings.current.accounts["home"], **how))


def sign_in(proxy, authority):
    pending = begin(proxy)
    authority.browse(pending.url)
    return proxy.run(pending.finish())


def log_in(proxy, password):
    with proxy.connect() as client:
        return [client.ask(line) for line in ("USER home", f"PASS {password}", "RETR 1")]


def works(proxy, password):
    return all(reply.ok for reply in log_in(proxy, password))


def grant(proxy):
    return proxy.accounts.grant(proxy.settings.current.accounts["home"])


def test_before_the_sign_in_user_says_how_to_do_it(proxy, server):
    assert grant(proxy) == Grant.MISSING
    assert b" sign-in home --data-dir" in log_in(proxy, "x")[0].status
    assert server.connections == 0


def test_the_local_password_is_checked_on_every_login(proxy, authority, server):
    password = sign_in(proxy, authority)
    assert grant(proxy) == Grant.GOOD
    assert works(proxy, password)
    assert log_in(proxy, password[:-1])[1].status.startswith(b"-ERR [AUTH] That is not the local")
    assert server.sent("AUTH") == ["AUTH XOAUTH2"]
    assert password not in " ".join(server.commands)


def test_dovecot_takes_the_token(proxy, authority):
    password = sign_in(proxy, authority)
    with Dovecot(authority) as dovecot:
        dovecot.deliver(USER, [letter(1)])
        both = proxy.settings.data_dir / "both.pem"
        both.write_bytes(
            b"".join(owner.certificates.ca_file.read_bytes() for owner in (authority, dovecot))
        )
        home = ("accounts", "home")
        proxy.settings.update({(*home, "port"): dovecot.port, (*home, "ca_file"): str(both)})
        assert log_in(proxy, password)[2].data.endswith(letter(1))
        authority.access_tokens.clear()
        assert log_in(proxy, password)[1].status.startswith(b"-ERR [AUTH]")


def test_tokens_rotate_and_are_never_readable(proxy, authority, caplog):
    caplog.set_level(logging.DEBUG)
    authority.lifetime = 1
    password = sign_in(proxy, authority)
    account = proxy.settings.current.accounts["home"]

    async def three_at_once():
        return await asyncio.gather(*(proxy.accounts.check_login(account, password) for _ in "123"))

    assert proxy.run(three_at_once()) == [1, 1, 1]
    assert len(authority.issued) == 8
    (file,) = (proxy.settings.data_dir / "tokens").iterdir()
    assert sys.platform == "win32" or not file.stat().st_mode & 0o077
    readable = file.read_text() + proxy.settings.text() + caplog.text
    assert not [secret for secret in (password, *authority.issued) if secret[:32] in readable]


def test_a_refused_token_gets_its_empty_line_and_is_replaced(proxy, authority, server):
    def script(line, _):
        return f"-ERR bad {authority.issued[0]}\r\n".encode() if server.sent("") else None

    password = sign_in(proxy, authority)
    authority.access_tokens.clear()
    server.script = script
    assert log_in(proxy, password)[1].status == b"-ERR bad ***"
    assert server.commands[-1] == ""
    server.script = None
    assert works(proxy, password)


def test_an_expired_grant_is_reported_at_the_next_user_until_a_new_sign_in(proxy, authority):
    authority.lifetime = 1
    old = sign_in(proxy, authority)
    authority.revoke()
    advice = "has expired; run `"
    assert advice in log_in(proxy, old)[1].status.decode()
    assert advice in log_in(proxy, old)[0].status.decode()
    assert advice in proxy.problems[-1]
    assert grant(proxy) == Grant.EXPIRED
    assert works(proxy, sign_in(proxy, authority))
    assert not works(proxy, old)


def test_an_authority_that_is_out_of_reach_does_not_end_the_grant(proxy, authority):
    authority.lifetime = 1
    password = sign_in(proxy, authority)
    authority.serve = lambda _: None
    assert log_in(proxy, password)[1].status.startswith(b"-ERR [SYS/TEMP] Cannot sign in at")
    del authority.serve
    assert works(proxy, password)


def test_tokens_are_not_sent_to_an_edited_host(proxy, authority):
    sign_in(proxy, authority)
    proxy.settings.update({("accounts", "home", "host"): "127.0.0.1"})
    assert grant(proxy) == Grant.MISSING


@pytest.mark.parametrize("setting", ["host", "user", "oauth_client_id", None])
def test_tokens_go_when_their_account_is_edited_or_removed(proxy, authority, setting):
    sign_in(proxy, authority)
    proxy.accounts.remove_unused_tokens()
    assert grant(proxy) == Grant.GOOD
    home = ("accounts", "home")
    proxy.settings.update({(*home, setting): "other"} if setting else {home: None})
    proxy.accounts.remove_unused_tokens()
    assert not list((proxy.settings.data_dir / "tokens").iterdir())


def test_a_new_sign_in_removes_the_tokens_from_before_an_edit_by_hand(proxy, authority):
    sign_in(proxy, authority)
    proxy.settings.update({("accounts", "home", "host"): "127.0.0.1"})
    sign_in(proxy, authority)
    assert len(list((proxy.settings.data_dir / "tokens").iterdir())) == 1


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_busy_authority_is_a_temporary_problem(proxy, authority, status):
    authority.lifetime = 1
    password = sign_in(proxy, authority)
    authority.outage = status
    refusal = log_in(proxy, password)[1].status.decode()
    assert refusal.startswith("-ERR [SYS/TEMP]")
    assert f"temporarily unavailable (HTTP {status})" in refusal
    authority.outage = 0
    assert works(proxy, password)


def test_an_imap_account_gets_a_grant_of_its_own_with_its_own_scope(proxy, authority):
    sign_in(proxy, authority)
    proxy.settings.update({("accounts", "home", "protocol"): "imap"})
    assert grant(proxy) == Grant.MISSING
    authority.scope = "https://outlook.office.com/IMAP.AccessAsUser.All"
    key, account = sign_in(proxy, authority), proxy.settings.current.accounts["home"]
    assert proxy.run(proxy.accounts.access_token(account, key.encode())) in authority.access_tokens
    assert b"sorted by IMAP" in log_in(proxy, key)[0].status


def test_the_redirect_ignores_strangers_and_the_password_comes_once(proxy, authority):
    pending = begin(proxy)
    with pytest.raises(urllib.error.HTTPError, match="400"):
        authority.browse(pending.url, state="guessed")
    assert not pending.done
    authority.browse(pending.url)
    assert works(proxy, proxy.run(pending.finish()))
    with pytest.raises(PopfilterError, match="is over"):
        proxy.run(pending.finish())


def test_a_declined_sign_in_leaves_the_old_password_working(proxy, authority):
    password = sign_in(proxy, authority)
    pending = begin(proxy)
    authority.browse(pending.url, code=None, error="access_denied", error_description="No\x1b.")
    with pytest.raises(PopfilterError, match=r"was refused \(No\)"):
        proxy.run(pending.finish())
    assert works(proxy, password)


def test_a_device_code_serves_where_there_is_no_browser(proxy, authority):
    pending = begin(proxy, device=True)
    assert (pending.url, pending.code) == (f"{authority.url}/devicelogin", "ABCD1234")
    authority.device_approved = True
    assert works(proxy, proxy.run(pending.finish()))


def test_a_wrong_client_id_is_explained(proxy):
    proxy.settings.update({("accounts", "home", "oauth_client_id"): "mistyped"})
    with pytest.raises(PopfilterError, match=r"AADSTS700016.*check the client ID"):
        begin(proxy, device=True)
