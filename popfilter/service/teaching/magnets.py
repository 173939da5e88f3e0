"""Creating, trying out, changing and deleting magnets."""

import asyncio

from msgspec import Struct

from popfilter.engine.policy.magnets import literal, normalised
from popfilter.models import Extract, FieldError, Magnet, MagnetField, PopfilterError
from popfilter.service.accounts import account_list
from popfilter.service.home import Home
from popfilter.service.learning.magnet_matching import MagnetMatcher, compared
from popfilter.service.teaching.buckets import require_bucket
from popfilter.store import buckets

PREVIEWED = 500  # of the newest messages


class Catch(Struct, frozen=True):
    message_id: int
    sender: str
    subject: str
    beaten_by: Magnet | None  # a more specific one, into another bucket


class Preview(Struct, frozen=True):
    value: str  # as it would be stored
    tried: int
    caught: list[Catch]


async def current(home: Home) -> list[Magnet]:
    """By bucket."""
    async with home.database.reading() as sql:
        return sorted(await buckets.magnets(sql), key=lambda m: (m.bucket_id, m.field, m.value))


async def account_titles(home: Home) -> dict[str, str]:
    """By mailbox: the accounts that a magnet can be, or already is, limited to."""
    used = {m.account: account_list.title(m.account) for m in await current(home) if m.account}
    return used | {mailbox: it.title for mailbox, it in (await account_list.read(home)).items()}


async def account_named(home: Home, name: str) -> str:
    """The mailbox of the account with this name in the configuration or in the history."""
    if configured := home.settings.current.accounts.get(name):
        return configured.mailbox
    titles = await account_titles(home)
    for mailbox, title in titles.items():
        if name.lower() in (mailbox.lower(), title.lower()):
            return mailbox
    choice = f"choose one of {', '.join(titles.values())}" if titles else "none is set up yet"
    raise PopfilterError(f"There is no account {name!r}; {choice}.")


def proposals(extract: Extract) -> dict[MagnetField, str]:
    """For each field that this message has, a value that matches it."""
    found = {field: compared(extract, field) for field in MagnetField}
    return {field: literal(it[0][1]) for field, it in found.items() if it and it[0][1]}


async def save(
    home: Home,
    field: MagnetField,
    typed: str,
    bucket_id: int,
    magnet_id: int | None = None,
    account: str = "",
) -> Magnet:
    """Change the magnet with this ID, or create one."""
    value = _value(field, typed, account)
    if account and account not in await account_titles(home):
        raise PopfilterError("That account no longer exists; choose another.")
    async with home.teaching() as sql:
        await require_bucket(sql, bucket_id)
        existing = {(m.field, m.value, m.account): m for m in await buckets.magnets(sql)}
        twin = existing.get((field, value, account))
        if twin and magnet_id is None and twin.bucket_id == bucket_id:
            return twin  # a second press
        if twin and twin.id != magnet_id:
            raise FieldError(f"There is already a magnet for “{value}”; change that one.", "value")
        if magnet_id is not None and all(m.id != magnet_id for m in existing.values()):
            raise PopfilterError("That magnet was deleted meanwhile; cancel, and make a new one.")
        saved = await buckets.save_magnet(
            sql, Magnet(magnet_id or 0, field, value, bucket_id, account)
        )
    return Magnet(saved, field, value, bucket_id, account)


async def preview(home: Home, draft: Magnet) -> Preview:
    """The recent messages that a magnet would catch. Its value is as it was typed."""
    value = _value(draft.field, draft.value, draft.account)
    magnet = Magnet(draft.id, draft.field, value, draft.bucket_id, draft.account)
    async with home.database.reading() as sql:
        await require_bucket(sql, magnet.bucket_id)
        among, recent = await buckets.current(sql), await buckets.recent_headers(sql, PREVIEWED)
        others = [m for m in await buckets.magnets(sql) if m.id != magnet.id]

    def caught() -> list[Catch]:
        alone, together = MagnetMatcher([magnet], among), MagnetMatcher([*others, magnet], among)
        found = []
        for number, account, extract in recent:
            if alone.match(extract, account) and (winner := together.match(extract, account)):
                beaten_by = None if winner.bucket_id == magnet.bucket_id else winner
                found.append(Catch(number, extract.sender, extract.subject, beaten_by))
        return found

    return Preview(value, len(recent), await asyncio.to_thread(caught))


def _value(field: MagnetField, typed: str, account: str) -> str:
    value = normalised(field, typed)
    if value == "*" and not account:
        raise FieldError("That would catch all mail; add text, or choose one account.", "value")
    return value


async def delete(home: Home, magnet_id: int) -> bool:
    """And whether it was still there."""
    async with home.teaching() as sql:
        return await buckets.delete_magnet(sql, magnet_id)
