"""What the status panel shows."""

from popfilter.service.home import Home
from popfilter.store import status
from popfilter.store.accounts import AccountStatus, statuses
from popfilter.store.status import Notice


async def accounts(home: Home) -> list[AccountStatus]:
    async with home.database.reading() as sql:
        return await statuses(sql)


async def notices(home: Home) -> list[Notice]:
    async with home.database.reading() as sql:
        return await status.notices(sql)


async def dismiss(home: Home, notice_id: int) -> None:
    async with home.database.writing() as sql:
        await status.dismiss(sql, notice_id)
