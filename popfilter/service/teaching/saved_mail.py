"""Training on, and classifying, mail that is saved in files."""

from collections.abc import AsyncIterator, Iterable
from functools import partial
from typing import NamedTuple

from popfilter.mail.extract import extract
from popfilter.mail.mailboxes import Progress, Remark, Saved, read_mail
from popfilter.mail.quarantine import unwrap
from popfilter.models import Bucket, Extract
from popfilter.service.home import Home
from popfilter.service.learning.judge import Judge
from popfilter.service.teaching import labelling
from popfilter.service.teaching.labelling import TrainingReport
from popfilter.service.workers import batched, mapped

__all__ = ["Progress", "Remark", "Saved", "read_mail"]

_PER_TRANSACTION = 500


class Classified(NamedTuple):
    path: str
    number: int
    subject: str
    bucket: str
    score: float


def extracts(mail: list[Saved]) -> list[Extract]:
    return [extract(unwrap(saved.start)) for saved in mail]


async def train(
    home: Home, bucket: Bucket, mail: Iterable[Saved], report: TrainingReport, *, parallel: bool
) -> None:
    """`report` grows as batches reach the disk, so an interruption keeps what it counts."""
    waiting: list[Extract] = []
    async with mapped(extracts, batched(mail), parallel=parallel) as batches:
        async for batch in batches:
            waiting += batch
            if len(waiting) >= _PER_TRANSACTION:
                await labelling.learn(home, waiting, bucket, report)
                waiting = []
    if waiting:
        await labelling.learn(home, waiting, bucket, report)


def _classify(judge: Judge, mail: list[Saved]) -> list[Classified]:
    contents = extracts(mail)
    return [
        Classified(saved.path, saved.number, content.subject, verdict.name, verdict.score)
        for saved, content, verdict in zip(mail, contents, judge.verdicts(contents), strict=True)
    ]


async def classify(judge: Judge, mail: Iterable[Saved]) -> AsyncIterator[list[Classified]]:
    async with mapped(partial(_classify, judge), batched(mail), parallel=True) as batches:
        async for batch in batches:
            yield batch
