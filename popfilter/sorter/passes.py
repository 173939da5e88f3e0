"""One pass over a mailbox: see what has happened, learn from it, and move what is due."""

import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from popfilter.config import Account
from popfilter.models import PopfilterError
from popfilter.remote.imap.session import ImapSession
from popfilter.service.accounts import account_list
from popfilter.service.home import Home
from popfilter.service.learning.judge import Judge
from popfilter.service.sorting.activity import Activity
from popfilter.service.sorting.folder_map import FolderMap, map_folders
from popfilter.service.sorting.sessions import CANNOT_MOVE, turn_at
from popfilter.sorter import elsewhere, filing, moves, teaching
from popfilter.sorter.context import Context, PassReport
from popfilter.sorter.survey import survey
from popfilter.special_folders import FolderRole
from popfilter.store import status

log = logging.getLogger(__name__)

_MAX_ROUNDS = 100  # copies of one message move one a round


@dataclass
class Sorter:
    """All that it knows between passes is in the database, so another process can take a turn."""

    home: Home
    account: Account
    judge: Callable[[], Awaitable[Judge]]
    activity: Activity = field(default_factory=Activity)
    in_daemon: bool = False
    dry_run: bool = False

    async def make_pass(
        self,
        session: ImapSession,
        report: PassReport,
        *,
        thorough: bool = True,
        new_mail: bool = True,
    ) -> FolderMap:
        """`report` grows as it goes. Without `new_mail` it only carries out the user's labels."""
        home, account = self.home, self.account
        self.activity.limitation = None if session.can_move else CANNOT_MOVE
        async with turn_at(home.settings.data_dir, account.mailbox):
            await account_list.follow_configuration(home)
            folder_map = await map_folders(home, account, session, dry_run=self.dry_run)
            context = Context(
                home,
                account,
                session,
                folder_map,
                self.judge,
                self.activity,
                report,
                self.in_daemon,
                self.dry_run,
            )
            await _work(context, thorough, new_mail)
        if folder_map.refusal:
            raise folder_map.refusal
        return folder_map

    async def note_success(self, report: PassReport) -> None:
        async with self.home.database.writing() as sql:
            await status.note_fetches(sql, {self.account.mailbox: (time.time(), report.judged)})

    async def note_failure(self, problem: str) -> None:
        try:
            await account_list.follow_configuration(self.home)
            async with self.home.database.writing() as sql:
                await status.note_error(sql, self.account.mailbox, time.time(), problem)
        except PopfilterError as error:
            log.warning("%s", error)


async def _work(context: Context, thorough: bool, new_mail: bool) -> None:
    session, moved = context.session, context.report.moved
    sent = elsewhere.unwatched(context, [FolderRole.SENT])
    # Without a modseq, only a look into a folder shows that flags have changed.
    names = [*sent, *(it.name for it in context.folder_map.watched if it.modseq or not thorough)]
    for number in range(_MAX_ROUNDS):
        before = moved.total()
        states = await session.states(it for it in names if it in session.folders)
        if number == 0:
            await elsewhere.read_sent(context, sent, states)
        await survey(context, states)
        await teaching.learn_corrections(context)
        if new_mail:
            await teaching.note_reading(context)
            await teaching.learn_folders(context)
            await filing.judge_new_mail(context)
        await filing.follow_labels(context)
        unfinished = await moves.move_mail(context)
        # A round follows each move, or the next pass would miss how things stood just after it.
        if moved.total() == before and (number or not unfinished):
            break
