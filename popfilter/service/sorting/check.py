"""Tries an IMAP account without changing anything."""

from popfilter.config import Account, Settings
from popfilter.remote.imap.folders import INBOX
from popfilter.service.sorting.folder_map import find_folder, junk_folder
from popfilter.service.sorting.sessions import CANNOT_MOVE, logged_in


async def check(settings: Settings, account: Account) -> str:
    """A real login. Says what it found, or raises what is wrong."""
    async with logged_in(settings, account) as session:
        count = (await session.select(INBOX)).count
        table = {name.lower(): folder for name, folder in account.folders.items()}
        junk = table.get("spam") or junk_folder(session.folders) or "Junk"
        missing = [it for it in {junk, *table.values()} if not find_folder(it, session.folders)]
        found = [f"Logged in by IMAP; the inbox holds {count:,} message{'s' * (count != 1)}."]
        if not session.can_move:
            found.append(CANNOT_MOVE)
        elif not account.sort:
            found.append("Sorting is off, so popfilter only learns.")
        else:
            found.append(f"Junk is moved to {junk}.")
            found += [f"The folder {name} will be created." for name in sorted(missing)]
        return " ".join(found)
