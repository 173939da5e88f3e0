import pytest
from msgspec.structs import replace

from popfilter.config import Account, Settings
from popfilter.remote.errors import AccountError
from popfilter.remote.imap.login import LoginRefusedError, log_in
from tests.support.dovecot import PASSWORD, Dovecot
from tests.support.imap_server import ImapServer


@pytest.fixture(scope="module")
def dovecot():
    with Dovecot(imap="") as running:
        yield running


@pytest.fixture
def attempt(tmp_path):
    async def logged_in(port, password=PASSWORD, **more):
        account = replace(Account("localhost", "ann", port, protocol="imap"), **more)
        session = await log_in(Settings(tmp_path), account, password)
        try:
            return list(await session.list_folders())
        finally:
            session.close()

    return logged_in


@pytest.mark.parametrize(("port", "tls"), [("imap_port", "stls"), ("imaps_port", "implicit")])
async def test_the_certificate_is_verified(dovecot, attempt, port, tls):
    port, ca_file = getattr(dovecot, port), str(dovecot.certificates.ca_file)
    assert await attempt(port, tls=tls, ca_file=ca_file) == ["INBOX"]
    with pytest.raises(AccountError, match="cannot be trusted"):
        await attempt(port, tls=tls)


async def test_no_password_is_sent_where_tls_is_due_and_not_offered(dovecot, attempt):
    with ImapServer() as server, pytest.raises(AccountError, match="password was not sent"):
        await attempt(server.port, ca_file=str(dovecot.certificates.ca_file))
    assert server.logins == 0


async def test_a_pop3_port_is_named_as_the_fault(dovecot, attempt):
    with pytest.raises(AccountError, match="not IMAP"):
        await attempt(dovecot.port)


@pytest.mark.parametrize("offered", ["IMAP4rev1", "IMAP4rev1 AUTH=PLAIN"])
@pytest.mark.parametrize("password", ['a "b" \\ {3}', "pässwörd"])
async def test_any_password_arrives_as_typed(attempt, offered, password):
    with ImapServer() as server:
        server.before_login = offered
        server.accepts = lambda _, message: message == b"\0ann\0" + password.encode()
        assert "INBOX" in await attempt(server.port, password)
        with pytest.raises(LoginRefusedError, match=r"\*\*\*") as refused:
            await attempt(server.port, "hunter2")
    assert "hunter2" not in str(refused.value)


async def test_a_line_break_in_a_password_starts_no_command(attempt):
    with ImapServer() as server, pytest.raises(AccountError, match="line break"):
        await attempt(server.port, "x\r\np9 DELETE Junk")
    assert server.commands == ["CAPABILITY"]
