"""Training on saved mail: workers read it and make its features, while this process learns."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import chain

from msgspec import Struct

from popfilter.config import EngineName
from popfilter.engine.model import Features, features
from popfilter.mail.batches import Saved
from popfilter.mail.extract import extract
from popfilter.mail.folders import Folder
from popfilter.mail.quarantine import unwrap
from popfilter.models import Bucket, Extract, PopfilterError
from popfilter.service.home import Home
from popfilter.service.learning.correspondents import SentAddresses
from popfilter.service.learning.learner import Learner
from popfilter.service.teaching import buckets, labelling
from popfilter.service.teaching.folder_choice import Choice, Planned, Target, propose, target_named
from popfilter.service.teaching.labelling import MAX_EXAMPLES, TrainingReport
from popfilter.service.teaching.saved_mail import SavedMail
from popfilter.special_folders import FolderRole

_PER_TRANSACTION = 500


class _Prepared(Struct):
    """One batch, as a worker leaves it."""

    folders: Counter[Folder]
    sent: SentAddresses
    targets: list[Target]
    extracts: list[Extract]
    features: list[Features]


def _prepare(choice: Choice, engine: EngineName, mail: list[Saved]) -> _Prepared:
    folders, sent = _count(mail), SentAddresses()
    targets = {folder: choice(folder) for folder in folders}
    sent_folders = {folder for folder in folders if folder.role is FolderRole.SENT}
    prepared = _Prepared(folders, sent, [], [], [])
    for saved in mail:
        target = targets[saved.folder]
        if saved.folder in sent_folders and not (target and target.junk):
            sent.read(saved.start)
        if target:
            prepared.targets.append(target)
            prepared.extracts.append(extract(unwrap(saved.start)))
    prepared.features = [features(engine, it) for it in prepared.extracts]
    return prepared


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
        waiting: list[_Prepared] = []

        async def learn() -> None:
            await self._store(waiting)
            told()
            pairs = (zip(it.extracts, it.features, strict=True) for it in waiting)
            if known := {content.key: found for content, found in chain(*pairs)}:
                await learner.catch_up(known)
            waiting.clear()

        async with mail.each_batch(partial(_prepare, self._choice, engine)) as results:
            async for prepared, _ in results:
                waiting.append(prepared)
                if sum(it.folders.total() for it in waiting) >= _PER_TRANSACTION:
                    await learn()
        await learn()
        await learner.finish()

    async def _store(self, batches: list[_Prepared]) -> None:
        sent = SentAddresses()
        filed: dict[bool, list[labelling.Filed]] = {True: [], False: []}
        for batch in batches:
            sent.own |= batch.sent.own
            sent.written_to |= batch.sent.written_to
            for target, found in zip(batch.targets, batch.extracts, strict=True):
                if found.key in self._filed:  # in two folders, the first wins
                    self.report.known += 1
                    continue
                if target.overrides:
                    self._filed.add(found.key)
                bucket = self._buckets.get(target.name) or await self._find_or_create(target)
                filed[target.overrides].append((found, bucket.id))
        await sent.save(self._home)
        self.written_to |= sent.written_to - sent.own
        for overrides, learn in ((True, labelling.learn_saved), (False, labelling.learn_found)):
            if filed[overrides]:
                await learn(self._home, filed[overrides], self.report)
        for batch in batches:
            self.folders += batch.folders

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


def counted(number: int, one: str, several: str = "") -> str:
    return f"{number:,} {one if number == 1 else several or one + 's'}"
