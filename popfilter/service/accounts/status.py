"""What the status panel shows."""

from popfilter.service.home import Home
from popfilter.store import status
from popfilter.store.status import AccountStatus, Notice

__all__ = ["AccountStatus", "Notice"]


async def accounts(home: Home) -> list[AccountStatus]:
    async with home.database.reading() as sql:
        return await status.accounts(sql)


async def acknowledge(home: Home, mailbox: str) -> None:
    """The owner says that this account is theirs."""
    async with home.database.writing() as sql:
        await status.acknowledge(sql, mailbox)


async def notices(home: Home) -> list[Notice]:
    async with home.database.reading() as sql:
        return await status.notices(sql)


async def dismiss(home: Home, notice_id: int) -> None:
    async with home.database.writing() as sql:
        await status.dismiss(sql, notice_id)
