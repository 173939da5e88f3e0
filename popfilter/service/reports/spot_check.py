"""The spot check: a few verdicts drawn at random, which speak for those that nobody looked at."""

from popfilter.accuracy import SAMPLE
from popfilter.models import PopfilterError
from popfilter.service.home import Home
from popfilter.store import accounts, history, spot_checks
from popfilter.store.history import Message


async def begin(home: Home) -> int:
    """Gives its number. An unfinished one comes back, so that a bad draw cannot be dodged."""
    async with home.database.writing() as sql:
        owned = await accounts.owned(sql, home.settings.current)
        number = await spot_checks.open_number(sql) or await spot_checks.draw(sql, SAMPLE, owned)
    if number is None:
        raise PopfilterError(
            "There is no verdict to draw. A spot check takes recent mail that you have not "
            "reviewed, from accounts that are marked as yours under Settings."
        )
    return number


async def messages(home: Home, number: int) -> list[Message]:
    async with home.database.reading() as sql:
        return await history.some(sql, "seq", await spot_checks.drawn(sql, number))
