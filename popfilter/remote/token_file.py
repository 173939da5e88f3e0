"""An account's OAuth tokens, in a private file that only its local password can open."""

import base64
import hashlib
import secrets
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from popfilter.config import Account
from popfilter.files import make_private_folder, write_private
from popfilter.models import PopfilterError

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


class Grant(StrEnum):
    NOT_NEEDED = "not needed"  # the account logs in with a password
    MISSING = "missing"
    EXPIRED = "expired"
    GOOD = "good"


class Tokens(Struct, frozen=True):
    refresh: str
    access: str = ""
    expires: float = 0.0

    def __repr__(self) -> str:
        return "Tokens(***)"


class TokenFile:
    def __init__(self, data_dir: Path, account: Account) -> None:
        # The name ties the tokens to the server, so an edited host is never sent them.
        name = hashlib.sha256(f"{account.mailbox}\n{account.oauth_client_id}".encode()).hexdigest()
        self.path = data_dir / "tokens" / name[:32]
        # USER comes before the password, so this much must be readable without it.
        self._expired = self.path.with_suffix(".expired")

    @property
    def grant(self) -> Grant:
        if not self.path.exists():
            return Grant.MISSING
        return Grant.EXPIRED if self._expired.exists() else Grant.GOOD

    def create(self, tokens: Tokens) -> str:
        """Keeps a new grant, and gives its new local password."""
        password = secrets.token_hex(16)
        make_private_folder(self.path.parent)
        self._write(tokens, password.encode())
        self._expired.unlink(missing_ok=True)
        return password

    def open(self, password: bytes) -> Tokens | None:
        """None for a wrong password."""
        from cryptography.fernet import InvalidToken

        try:
            return msgspec.json.decode(
                _cipher(password).decrypt(self.path.read_bytes()), type=Tokens
            )
        except InvalidToken:
            return None
        except OSError as error:
            raise PopfilterError(
                f"Cannot read {self.path} ({error.strerror}); check its permissions."
            ) from None

    def update(self, tokens: Tokens | None, password: bytes) -> None:
        """Saves rotated tokens, or with None the grant's end, unless a new sign-in came first."""
        if self.open(password) is None:
            return
        if tokens is None:
            write_private(self._expired, b"")
        else:
            self._write(tokens, password)

    def remove(self) -> None:
        try:
            self.path.unlink(missing_ok=True)
            self._expired.unlink(missing_ok=True)
        except OSError as error:
            raise PopfilterError(
                f"Cannot remove {self.path} ({error.strerror}); delete it by hand."
            ) from None

    def _write(self, tokens: Tokens, password: bytes) -> None:
        write_private(self.path, _cipher(password).encrypt(msgspec.json.encode(tokens)))


def _cipher(password: bytes) -> "Fernet":
    from cryptography.fernet import Fernet

    # The password is 128 random bits, so a slow hash would add nothing.
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(password).digest()))
