"""Going through mail that is saved in files, on every core."""

from collections import Counter
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from popfilter.mail import batches
from popfilter.mail.batches import Findings, Part, Saved
from popfilter.mail.extract import extract, extracts
from popfilter.mail.mailboxes import Remark, find
from popfilter.mail.quarantine import unwrap
from popfilter.models import Extract, PopfilterError
from popfilter.service.workers import in_pool

if TYPE_CHECKING:
    from popfilter.service.learning.judge import Judge

__all__ = ["Remark"]

R = TypeVar("R")


class Classified(NamedTuple):
    path: str
    number: int
    subject: str
    bucket: str
    score: float


class SavedMail:
    """A bad file gets a remark, once, and the rest go on."""

    def __init__(self, paths: Mapping[Path, str], remark: Callable[[Remark], None]) -> None:
        self.failed = False
        self.found = 0  # messages, in the latest pass
        self.done = 0  # bytes
        self._remark = remark
        self._remarked: set[Remark] = set()
        self.files = find(paths, self._remark_once)
        self.size = sum(file.size for file in self.files)

    def _remark_once(self, remark: Remark) -> None:
        self.failed |= remark.failure
        if remark not in self._remarked:
            self._remarked.add(remark)
            self._remark(remark)

    def each_batch(
        self, job: Callable[[list[Saved]], R]
    ) -> "aclosing[AsyncGenerator[tuple[R, int], None]]":
        """Each result in order, with how many messages come before that batch in its file."""
        return aclosing(self._results(job))

    async def _results(
        self, job: Callable[[list[Saved]], R]
    ) -> AsyncGenerator[tuple[R, int], None]:
        self.found = self.done = 0
        deleted: Counter[str] = Counter()
        passed: Counter[str | None] = Counter()
        work = batches.batches(self.files, self._remark_once)
        async with in_pool(partial(_read, job), work) as results:
            async for result, findings in results:
                self.done += findings.size
                self.found += findings.count - sum(findings.deleted.values())
                deleted.update(findings.deleted)
                for remark in findings.remarks:
                    self._remark_once(remark)
                yield result, passed[findings.part_of]
                if findings.part_of:
                    passed[findings.part_of] += findings.count
        self.done = self.size
        for title, count in deleted.items():
            self._remark_once(Remark(f"Skipped {count} deleted or moved in {title}."))

    def only_message(self) -> Extract | None:
        found: list[Saved] = []
        for batch in batches.batches(self.files, self._remark_once):
            mail, findings = batches.read(batch)
            for remark in findings.remarks:
                self._remark_once(remark)
            if len(found := found + mail) > 1:
                raise PopfilterError(
                    "That holds several messages; save one as .eml, or use `classify`."
                )
        self.found = len(found)
        return extract(unwrap(found[0].start)) if found else None


def _read(job: Callable[[list[Saved]], R], batch: list[Part]) -> tuple[R, Findings]:
    mail, findings = batches.read(batch)
    return job(mail), findings


def verdicts(judge: "Judge", mail: list[Saved]) -> list[Classified]:
    contents = extracts([unwrap(saved.start) for saved in mail], keyed=False)
    return [
        Classified(saved.path, saved.number, content.subject, verdict.name, verdict.score)
        for saved, content, verdict in zip(mail, contents, judge.verdicts(contents), strict=True)
    ]


async def classify(judge: "Judge", mail: SavedMail) -> AsyncGenerator[list[Classified], None]:
    async with mail.each_batch(partial(verdicts, judge)) as results:
        async for batch, before in results:
            yield [it._replace(number=before + it.number) for it in batch] if before else batch
