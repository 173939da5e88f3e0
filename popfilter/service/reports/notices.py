"""News that stays on every page until the user dismisses it."""

from popfilter.service.home import Home
from popfilter.store import status


async def current(home: Home) -> list[status.Notice]:
    async with home.database.reading() as sql:
        return await status.notices(sql)


async def dismiss(home: Home, notice_id: int) -> None:
    async with home.database.writing() as sql:
        await status.dismiss(sql, notice_id)
