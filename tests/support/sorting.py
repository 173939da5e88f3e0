"""An IMAP account that has been set up, and passes over it."""

from popfilter.service.sorting.activity import Activity
from popfilter.sorter.context import PassReport
from popfilter.sorter.once import rehearse, sort_once
from popfilter.store.sql import rows
from tests.support.dovecot import PASSWORD, SPECIAL_FOLDERS
from tests.support.letters import ham, spam

# What Dovecot is made to advertise.
DOVECOTS = {
    "whole": SPECIAL_FOLDERS,
    "no-move": SPECIAL_FOLDERS + "imap_capability = IMAP4rev1 IDLE UIDPLUS CONDSTORE ESEARCH\n",
    "move-alone": SPECIAL_FOLDERS + "imap_capability = IMAP4rev1 MOVE\n",
    "uidplus-alone": SPECIAL_FOLDERS.replace("special_use", "#")
    + "imap_capability = IMAP4rev1 UIDPLUS\n",
}


def configure(settings, user, name="home", password=PASSWORD, **more):
    settings.data_dir.mkdir(mode=0o700, exist_ok=True)
    (settings.data_dir / "secret").write_text(f"{password}\n")
    settings.update({("accounts", name): user.account(password_file="secret", **more)})


def fill(user, junk="Junk", count=20):
    """Enough of each kind for the filter to be sure of `ham` and `spam`."""
    for number in range(1000, 1000 + count):
        user.deliver([ham(number)])
        user.deliver([spam(number)], junk)


async def sort(home, name="home", *, dry_run=False):
    report, account = PassReport(), home.settings.current.accounts[name]
    await (rehearse if dry_run else sort_once)(home, account, report, Activity())
    return report


async def query(home, statement, *parameters):
    async with home.database.reading() as sql:
        return await rows(sql, statement, parameters)


async def corrections(home):
    """The subject and the bucket of each label that is not a folder's, in order."""
    return await query(
        home,
        """SELECT subject, name FROM labels JOIN examples USING (position)
        JOIN buckets ON buckets.id = bucket_id WHERE source != 'folder' ORDER BY position""",
    )


def subject(message):
    return message.partition(b"Subject: ")[2].partition(b"\r\n")[0].decode()


async def history_id(home, message):
    ((number,),) = await query(home, "SELECT id FROM messages WHERE subject = ?", subject(message))
    return number
