"""Turns the start of a message into a delivery. Whatever goes wrong, the mail goes on."""

import hashlib
import logging
import time
from collections.abc import Callable

from popfilter.config import SubjectTag
from popfilter.mail.extract import extract
from popfilter.models import Delivery, Method, Verdict
from popfilter.service.delivery.stamps import stamp
from popfilter.service.learning.judge import NO_SCORE, Judge

log = logging.getLogger(__name__)

Earlier = Callable[[int], tuple[int | None, float] | None]


def message_id(mailbox: str, uid: str | None, prefix: bytes) -> int:
    """53 bits, which JSON carries exactly. A reused UID with other content gets another."""
    digest = hashlib.sha256(ascii((mailbox, uid)).encode() + prefix).digest()
    return int.from_bytes(digest[:8]) >> 11


class Tagger:
    def __init__(
        self,
        mailbox: str,
        earlier: Earlier,
        web_url: str,
        style: SubjectTag,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._clock = clock
        self._mailbox = mailbox
        self._earlier = earlier
        self._web_url = web_url
        self._style = style

    def tag(self, judge: Judge, uid: str | None, prefix: bytes) -> Delivery:
        number, content = message_id(self._mailbox, uid, prefix), None
        try:
            if known := self._earlier(number):
                bucket_id, score = known
                verdict = Verdict(judge.buckets.get(bucket_id or 0), score)
            else:
                content = extract(prefix)
                verdict = judge.verdict(content)
        except Exception as error:
            # The error's own text might quote the message.
            log.error("Message %d is unclassified after a %s.", number, type(error).__name__)
            verdict = Verdict(None, NO_SCORE, Method.FAILURE)
        marks = stamp(verdict, number, self._web_url, self._style)
        return Delivery(number, self._mailbox, self._clock(), verdict, marks, content)
