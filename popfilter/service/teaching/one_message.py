"""Teaching about one message, with its bucket given by name, as commands and the API do."""

from msgspec import Struct

from popfilter.mail import mailfile
from popfilter.mail.batches import Saved
from popfilter.mail.extract import extract
from popfilter.mail.folders import Folder
from popfilter.mail.prefix import MAX_PREFIX
from popfilter.mail.quarantine import unwrap
from popfilter.models import UNCLASSIFIED, Bucket, PopfilterError
from popfilter.service.home import Home
from popfilter.service.teaching import buckets, folder_training, labelling
from popfilter.service.teaching.labelling import Change, TrainingReport

BYTES_READ = MAX_PREFIX + 100  # with room for what may stand before the header


class NoMessageError(PopfilterError):
    pass


class Trained(Struct, frozen=True):
    bucket: str
    junk: bool
    created: bool
    learned: int
    known: int
    corrected: int
    dropped: int


def as_saved(start: bytes) -> Saved:
    """The first BYTES_READ bytes of a message are enough."""
    try:
        return Saved("-", 1, next(mailfile.messages([start], single=True)), Folder(()))
    except mailfile.NotMailError:
        raise NoMessageError("That is not a mail message; send one whole, header first.") from None


async def train(home: Home, message: Saved, name: str, *, junk: bool) -> Trained:
    target, report = await folder_training.target(home, name, junk=junk), TrainingReport()
    bucket, created = await buckets.find_or_create(home, target.name, target.junk)
    await labelling.learn_saved(home, [(extract(unwrap(message.start)), bucket.id)], report)
    counts = (report.learned, report.known, report.corrected, report.dropped)
    return Trained(bucket.name, bucket.junk, created, *counts)


async def reclassify(home: Home, message_id: int, name: str) -> tuple[Bucket, Change] | None:
    """The name "unclassified" withdraws the label, and gives None."""
    if name.strip().lower() == UNCLASSIFIED:
        await labelling.withdraw(home, message_id)
        return None
    bucket = await buckets.require_named(home, name)
    return bucket, await labelling.label(home, [message_id], bucket.id)
