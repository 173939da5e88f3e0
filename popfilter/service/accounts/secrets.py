"""Where an IMAP account's password is kept: a command, a private file or the system's keyring.

Each function may block, on a command or on a keyring that asks to be unlocked.
"""

import contextlib
import hashlib
import subprocess
from pathlib import Path

from msgspec.structs import replace

from popfilter.config import Account, Settings
from popfilter.files import make_private_folder, write_private
from popfilter.models import PopfilterError
from popfilter.remote.errors import AccountError

_SERVICE = "popfilter"
_FOLDER = "passwords"
_COMMAND_SECONDS = 120  # a password manager may ask for its own password first


class NoKeyringError(PopfilterError):
    pass


def read(settings: Settings, account: Account) -> str:
    if account.password_command:
        where, content = "password_command", _run(settings, account.password_command)
    elif account.password_file:
        path = settings.resolve(account.password_file)
        where, content = str(path), _read_file(path)
    else:
        return _from_keyring(account)
    try:
        # Editors add a line end, and password managers print notes below the password.
        password = content.decode("utf-8-sig").partition("\n")[0].removesuffix("\r")
    except UnicodeDecodeError:
        password = ""
    if not password:
        raise AccountError(
            f"The first line of {where} holds no password in UTF-8; put it there.", "password"
        )
    return password


def keep(settings: Settings, account: Account, password: str, *, allow_file: bool) -> Account:
    """Gives the account as it must be saved, which names the file if one was needed."""
    import keyring

    kept = replace(account, password_file=None, password_command=None)
    path = _own_file(settings, account)
    try:
        keyring.set_password(_SERVICE, account.mailbox, password)
        # Some back ends take a password and keep nothing.
        if keyring.get_password(_SERVICE, account.mailbox) == password:
            path.unlink(missing_ok=True)
            return kept
    except Exception:  # each back end raises its own platform's errors
        pass
    if not allow_file:
        raise NoKeyringError("This computer has no keyring that popfilter can use.")
    make_private_folder(path.parent)
    write_private(path, f"{password}\n".encode())
    inside = path.is_relative_to(settings.path.parent)
    name = path.relative_to(settings.path.parent).as_posix() if inside else str(path)
    return replace(kept, password_file=name)


def forget(settings: Settings, account: Account) -> None:
    """After an account is removed or edited. A file that the user made is theirs, and stays."""
    others = settings.current.accounts.values()
    if account.protocol != "imap" or any(it.mailbox == account.mailbox for it in others):
        return
    import keyring

    path = _own_file(settings, account)
    if all(settings.resolve(it.password_file) != path for it in others if it.password_file):
        with contextlib.suppress(OSError):
            path.unlink()
    if not (account.password_file or account.password_command):
        with contextlib.suppress(Exception):
            keyring.delete_password(_SERVICE, account.mailbox)


def has_keyring() -> bool:
    import keyring

    return keyring.get_keyring().priority >= 1  # what keyring itself calls recommended


def _own_file(settings: Settings, account: Account) -> Path:
    name = hashlib.sha256(account.mailbox.encode()).hexdigest()[:32]
    return settings.data_dir / _FOLDER / name


def _from_keyring(account: Account) -> str:
    import keyring

    try:
        password = keyring.get_password(_SERVICE, account.mailbox)
    except keyring.errors.NoKeyringError:
        password = None
    except Exception:
        raise AccountError(
            f"The keyring did not give the password of {account.user}; unlock it.", "password"
        ) from None
    if not password:
        raise AccountError(
            f"No password is stored for {account.user}; enter it under Settings in the web UI, "
            "or give the account a password_file or a password_command.",
            "password",
        )
    return password


def _read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise AccountError(
            f"Cannot read the password in {path} ({error.strerror}); check password_file.",
            "password",
        ) from None


def _run(settings: Settings, command: str) -> bytes:
    try:
        done = subprocess.run(
            command,
            shell=True,  # the user's own line, as in mbsync's PassCmd
            cwd=settings.path.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_COMMAND_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        outcome = "did not finish"
    else:
        if done.returncode == 0:
            return done.stdout
        outcome = f"ended with status {done.returncode}"
    # Neither the command nor its output is quoted, since either may hold the password.
    raise AccountError(f"The password_command {outcome}; try it in a terminal.", "password")
