import stat
import sys

import keyring
import pytest
from keyring.backends import fail, null
from msgspec.structs import replace

from popfilter.config import Account, Settings
from popfilter.models import PopfilterError
from popfilter.service.accounts import secrets
from tests.support.keyrings import MemoryKeyring, in_use

ACCOUNT = Account("imap.example.com", "ann", protocol="imap")


@pytest.fixture
def settings(tmp_path):
    return Settings(tmp_path)


def test_the_keyring_comes_first_and_gives_the_password_to_its_own_server_alone(settings):
    with in_use(MemoryKeyring()):
        assert secrets.keep(settings, ACCOUNT, "pä ss", allow_file=True) == ACCOUNT
        assert secrets.read(settings, ACCOUNT) == "pä ss"
        assert not list(settings.data_dir.iterdir())
        with pytest.raises(PopfilterError, match="No password is stored"):
            secrets.read(settings, replace(ACCOUNT, host="other.example.com"))
        secrets.forget(settings, ACCOUNT)
        assert keyring.get_keyring().kept == {}


@pytest.mark.parametrize("backend", [fail.Keyring, null.Keyring])
def test_without_a_keyring_a_private_file_is_used_only_if_allowed(settings, backend):
    with in_use(backend()):
        assert not secrets.has_keyring()
        with pytest.raises(secrets.NoKeyringError):
            secrets.keep(settings, ACCOUNT, "pass", allow_file=False)
        kept = secrets.keep(settings, ACCOUNT, " pass ", allow_file=True)
        path = settings.resolve(kept.password_file)
        assert secrets.read(settings, kept) == " pass "
        assert sys.platform == "win32" or stat.S_IMODE(path.stat().st_mode) == 0o600
        secrets.forget(settings, kept)
        assert not path.exists()


@pytest.mark.parametrize(
    "content", [b"pass", b"pass\n", b"\xef\xbb\xbfpass\r\n", b"pass\nurl: x\n"]
)
def test_a_file_as_editors_save_it_is_read_and_never_removed(settings, content):
    (settings.data_dir / "mine").write_bytes(content)
    account = replace(ACCOUNT, password_file="mine")
    assert secrets.read(settings, account) == "pass"
    secrets.forget(settings, account)
    assert (settings.data_dir / "mine").exists()


@pytest.mark.parametrize("content", [b"", b"\npass", "pass".encode("utf-16")])
def test_a_file_with_no_password_is_named(settings, content):
    (settings.data_dir / "mine").write_bytes(content)
    with pytest.raises(PopfilterError, match="mine holds no password in UTF-8"):
        secrets.read(settings, replace(ACCOUNT, password_file="mine"))


def test_a_command_gives_the_password_and_its_failure_quotes_nothing(settings):
    python = f'"{sys.executable}" -c'
    assert (
        secrets.read(settings, replace(ACCOUNT, password_command=f'{python} "print(42)"')) == "42"
    )
    with pytest.raises(PopfilterError, match="ended with status 3") as failed:
        secrets.read(settings, replace(ACCOUNT, password_command=f'{python} "print(42); exit(3)"'))
    assert "42" not in str(failed.value)
