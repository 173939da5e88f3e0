"""Logging in to an IMAP account, and taking turns at its mailbox."""

import asyncio
import hashlib
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from popfilter.config import Account, Config, Settings
from popfilter.files import make_private_folder
from popfilter.models import PopfilterError
from popfilter.remote.imap.login import LoginRefusedError, log_in
from popfilter.remote.imap.session import ImapSession
from popfilter.service.accounts import secrets
from popfilter.service.accounts.logins import Accounts

CANNOT_MOVE = (
    "This server offers neither MOVE nor UIDPLUS, so mail cannot be moved safely, and popfilter "
    "only learns from it."
)


def imap_accounts(config: Config) -> dict[str, Account]:
    """By name. A mailbox that has two names is sorted under the first."""
    first: dict[str, str] = {}
    for name, account in config.accounts.items():
        if account.protocol == "imap":
            first.setdefault(account.mailbox, name)
    return {name: config.accounts[name] for name in first.values()}


@asynccontextmanager
async def logged_in(
    settings: Settings, account: Account, secret: str | None = None
) -> AsyncIterator[ImapSession]:
    """With the stored password, or OAuth key, unless another is given."""
    logins = Accounts(settings)
    secret = secret or await asyncio.to_thread(secrets.read, settings, account)
    if account.oauth_client_id:
        key = secret.encode()
        try:
            session = await log_in(settings, account, await logins.access_token(account, key))
        except LoginRefusedError:  # it may have been revoked early, so a new one gets one try
            await logins.token_refused(account, key)
            session = await log_in(settings, account, await logins.access_token(account, key))
    else:
        session = await log_in(settings, account, secret)
    try:
        await session.list_folders()
        yield session
    finally:
        session.close()


@asynccontextmanager
async def turn_at(data_dir: Path, mailbox: str, patience: float = math.inf) -> AsyncIterator[None]:
    """One sorter at a time, of all processes. The system frees the lock of one that is killed."""
    folder = data_dir / "locks"
    make_private_folder(folder)
    lock = FileLock(folder / hashlib.sha256(mailbox.encode()).hexdigest()[:32], mode=0o600)
    deadline = time.monotonic() + patience
    while True:
        try:
            lock.acquire(blocking=False)
            break
        except Timeout:
            if time.monotonic() > deadline:
                raise PopfilterError("The mailbox is being sorted; try again shortly.") from None
            await asyncio.sleep(0.05)
    try:
        yield
    finally:
        lock.release()
