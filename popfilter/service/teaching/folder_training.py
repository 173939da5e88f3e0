"""Training on saved mail: workers read it and make its features, while this process learns."""

import contextlib
import pickle
import re
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Callable
from functools import partial
from itertools import repeat
from typing import NamedTuple

from popfilter.config import EngineName
from popfilter.engine.features.extraction import Features, features_of
from popfilter.mail.batches import Saved
from popfilter.mail.extract import extracts
from popfilter.mail.folders import Folder
from popfilter.mail.quarantine import unwrap
from popfilter.models import Bucket, Extract, LabelSource, PopfilterError
from popfilter.service.home import Home
from popfilter.service.learning.correspondents import SentAddresses
from popfilter.service.learning.learner import Learner
from popfilter.service.teaching import buckets, labelling
from popfilter.service.teaching.folder_choice import (
    ByFolder,
    Choice,
    Planned,
    Target,
    propose,
    target_named,
)
from popfilter.service.teaching.labelling import MAX_EXAMPLES, TrainingReport
from popfilter.service.teaching.saved_mail import SavedMail
from popfilter.special_folders import FolderRole
from popfilter.store import examples, history
from popfilter.text import counted

_PER_TRANSACTION = 500
_RECEIVED_AT = re.compile(rb"^received:(?:[^;\n]|\n[ \t])*+;\s*(.{1,60})", re.I | re.M)
_DATE = re.compile(rb"^date:\s*(.{1,60})", re.I | re.M)


class _Message(NamedTuple):
    target: Target
    extract: Extract
    features: Features
    time: float = 0  # when it came, if that is needed


class _Prepared(NamedTuple):
    """One batch, as a worker leaves it."""

    folders: Counter[Folder]
    sent: SentAddresses
    messages: list[_Message]


def _prepare(choice: Choice, engine: EngineName, mail: list[Saved]) -> _Prepared:
    folders, sent = _count(mail), SentAddresses()
    chosen = {folder: choice(folder) for folder in folders}
    sent_folders = {folder for folder in folders if folder.role is FolderRole.SENT}
    targets, starts = [], []
    for saved in mail:
        target = chosen[saved.folder]
        if saved.folder in sent_folders and not (target and target.junk):
            sent.read(saved.start)
        if target:
            targets.append(target)
            starts.append(unwrap(saved.start))
    contents = extracts(starts)
    times = map(_arrival, contents) if isinstance(choice, ByFolder) else repeat(0)
    found = features_of(engine, contents)
    return _Prepared(folders, sent, list(map(_Message, targets, contents, found, times)))


def _arrival(message: Extract) -> float:
    """By the provider's clock where it can, since junk lies about its date."""
    from email.utils import mktime_tz, parsedate_tz

    for pattern in (_RECEIVED_AT, _DATE):
        if date := pattern.search(message.header):
            with contextlib.suppress(ValueError, OverflowError, IndexError):
                if parsed := parsedate_tz(date[1].decode("latin-1")):
                    return mktime_tz(parsed)
    return 0


def _count(mail: list[Saved]) -> Counter[Folder]:
    return Counter(saved.folder for saved in mail)


async def plan(
    home: Home, mail: SavedMail, told: Callable[[], None] = lambda: None
) -> list[Planned]:
    """What learning by folder would do. It changes nothing."""
    counts: Counter[Folder] = Counter()
    async with mail.each_batch(_count) as results:
        async for folders, _ in results:
            counts += folders
            told()
    return propose(counts, (await buckets.current(home)).values())


async def target(home: Home, name: str, *, junk: bool = False) -> Target:
    """The bucket that the user has named. A new one is also junk if its name says so."""
    name = buckets.valid_name(name)
    existing = (await buckets.current(home)).values()
    found = target_named(name, existing, junk=junk or buckets.sounds_like_junk(name))
    if junk and not found.junk:
        raise PopfilterError(
            f"The bucket {found.name} is not junk; leave out --junk, or change it in the web UI."
        )
    return found


class Training:
    """Its figures grow as batches reach the disk, so an interruption keeps what they count."""

    def __init__(self, home: Home, choice: Choice) -> None:
        self.report = TrainingReport()
        self.folders: Counter[Folder] = Counter()
        self.written_to: set[str] = set()
        self._home = home
        self._choice = choice
        self._buckets: dict[str, Bucket] = {}
        self._created: list[Bucket] = []
        self._filed: set[bytes] = set()

    async def run(self, mail: SavedMail, told: Callable[[], None] = lambda: None) -> None:
        """`told` is called whenever there is more to tell."""
        engine = self._home.settings.current.classifier.engine
        learner = Learner(self._home)
        waiting: list[_Message] = []

        async def learn() -> None:
            await self._store(waiting)
            told()
            await learner.catch_up({it.extract.key: it.features for it in waiting})
            waiting.clear()

        async def read() -> AsyncIterator[_Message]:
            async for prepared, _ in results:
                self.folders += prepared.folders
                await prepared.sent.save(self._home)
                self.written_to |= prepared.sent.written_to - prepared.sent.own
                told()
                for message in prepared.messages:
                    yield message

        async with mail.each_batch(partial(_prepare, self._choice, engine)) as results:
            by_folder = isinstance(self._choice, ByFolder)
            async for message in self._by_arrival(read(), mail) if by_folder else read():
                waiting.append(message)
                if len(waiting) == _PER_TRANSACTION:
                    await learn()
        await learn()
        await learner.finish()

    async def _by_arrival(
        self, messages: AsyncIterator[_Message], mail: SavedMail
    ) -> AsyncIterator[_Message]:
        """One folder after another, the last would count for most. They wait on the disk."""
        with tempfile.TemporaryFile(dir=self._home.settings.data_dir) as spool:
            places = []
            async for message in messages:
                places.append((message.time, spool.tell()))
                spool.write(pickle.dumps(message))
            for count, (_, place) in enumerate(sorted(places), 1):
                mail.done = mail.size * count // len(places)
                spool.seek(place)
                yield pickle.load(spool)

    async def _store(self, messages: list[_Message]) -> None:
        filed, unsorted = [], []
        for target, found, *_ in messages:
            if found.key not in self._filed:  # in two folders, the first wins
                bucket = self._buckets.get(target.name) or await self._find_or_create(target)
                filed.append((found, bucket.id, target.overrides))
                if target.overrides:
                    self._filed.add(found.key)
                else:
                    unsorted.append(found.key)
        async with self._home.teaching() as sql:
            met = {
                *await examples.buckets_of(sql, unsorted),
                *await history.ids_by_key(sql, unsorted),
            }
            new = [
                (found, bucket_id)
                for found, bucket_id, overrides in filed
                if overrides or not (found.key in met or found.key in self._filed)
            ]
            change = await labelling.file_extracts(sql, new, LabelSource.FOLDER, override=True)
        self.report.add(change, len(messages))

    async def _find_or_create(self, target: Target) -> Bucket:
        """Not before it has mail, so that a mistyped path leaves no new bucket behind."""
        bucket, created = await buckets.find_or_create(self._home, target.name, target.junk)
        self._buckets[target.name] = bucket
        if created:
            self._created.append(bucket)
        return bucket

    def sentences(self, *, folders: bool = True) -> list[str]:
        """What has been done so far."""
        report = self.report
        lines = [
            f"Created the bucket {bucket.name}, which is {'junk' if bucket.junk else 'not junk'}."
            for bucket in self._created
        ]
        names = [bucket.name for bucket in self._buckets.values()]
        where = f" as {names[0]}" if len(names) == 1 else f" in {len(names)} buckets"
        lines.append(f"Learned {counted(report.learned, 'message')}{where if names else ''}.")
        if report.known:
            lines.append(f"Already known: {report.known:,}.")
        if report.corrected:
            lines.append(f"Corrected in the history: {report.corrected:,}.")
        if report.dropped:
            lines.append(
                f"At most {MAX_EXAMPLES:,} examples are kept, so {report.dropped:,} old ones went."
            )
        for title, learned in (("Learned from", True), ("Left out", False)):
            if folders and (listed := self._listed(learned)):
                lines.append(f"{title}: {listed}.")
        if self.written_to:
            people = counted(len(self.written_to), "address", "addresses")
            lines.append(f"Your sent mail went to {people}, whose mail will not be called junk.")
        return lines

    def _listed(self, learned: bool) -> str:
        counts: Counter[str] = Counter()
        for folder, count in sorted(self.folders.items()):
            if folder.levels and bool(self._choice(folder)) == learned:
                counts[folder.title] += count
        return ", ".join(f"{title} ({count:,})" for title, count in counts.items())
