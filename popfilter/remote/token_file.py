"""An account's OAuth tokens, in a private file that only its key can open.

For POP3 the key is the local password, which only the mail client keeps.
"""

import base64
import contextlib
import hashlib
import secrets
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from popfilter.config import Account, Settings
from popfilter.files import make_private_folder, write_private
from popfilter.models import PopfilterError

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

_FOLDER = "tokens"


class Grant(StrEnum):
    NOT_NEEDED = "not needed"  # the account logs in with a password
    MISSING = "missing"
    EXPIRED = "expired"
    GOOD = "good"


class OAuthTokens(Struct, frozen=True):
    refresh: str
    access: str = ""
    expires: float = 0.0

    def __repr__(self) -> str:
        return "OAuthTokens(***)"


class TokenFile:
    def __init__(self, data_dir: Path, account: Account) -> None:
        # The name ties the tokens to the server, so an edited host is never sent them.
        owner = f"{account.mailbox}\n{account.oauth_client_id}"
        if account.protocol == "imap":
            owner += "\nimap"  # a grant has the scope of one protocol
        self.path = data_dir / _FOLDER / hashlib.sha256(owner.encode()).hexdigest()[:32]
        # USER comes before the password, so this much must be readable without it.
        self._expired = self.path.with_suffix(".expired")

    @property
    def grant(self) -> Grant:
        if not self.path.exists():
            return Grant.MISSING
        return Grant.EXPIRED if self._expired.exists() else Grant.GOOD

    def create(self, tokens: OAuthTokens) -> str:
        """Keeps a new grant, and gives its new key."""
        key = secrets.token_hex(16)
        make_private_folder(self.path.parent)
        self._write(tokens, key.encode())
        self._expired.unlink(missing_ok=True)
        return key

    def open(self, key: bytes) -> OAuthTokens | None:
        """None for a wrong key."""
        from cryptography.fernet import InvalidToken

        try:
            return msgspec.json.decode(
                _cipher(key).decrypt(self.path.read_bytes()), type=OAuthTokens
            )
        except InvalidToken:
            return None
        except OSError as error:
            raise PopfilterError(
                f"Cannot read {self.path} ({error.strerror}); check its permissions."
            ) from None

    def update(self, tokens: OAuthTokens | None, key: bytes) -> None:
        """Saves rotated tokens, or with None the grant's end, unless a new sign-in came first."""
        if self.open(key) is None:
            return
        if tokens is None:
            write_private(self._expired, b"")
        else:
            self._write(tokens, key)

    def _write(self, tokens: OAuthTokens, key: bytes) -> None:
        write_private(self.path, _cipher(key).encrypt(msgspec.json.encode(tokens)))


def remove_unused(settings: Settings) -> None:
    """Deletes the tokens that belong to no account of the configuration."""
    accounts = settings.current.accounts.values()
    used = {TokenFile(settings.data_dir, account).path.name for account in accounts}
    for path in (settings.data_dir / _FOLDER).glob("[0-9a-f]*"):
        if path.stem not in used:
            with contextlib.suppress(OSError):  # the next call tries again
                path.unlink()


def _cipher(key: bytes) -> "Fernet":
    from cryptography.fernet import Fernet

    # The key is 128 random bits, so a slow hash would add nothing.
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(key).digest()))
