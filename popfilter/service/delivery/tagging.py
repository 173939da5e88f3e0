"""The earlier form of identifying, judging and stamping, until `filter` has moved."""

import time
from functools import partial
from typing import Any

from popfilter.config import SubjectTag
from popfilter.models import Delivery
from popfilter.service.delivery.identity import message_id
from popfilter.service.delivery.judging import Arrival, judged_once
from popfilter.service.delivery.stamps import stamp
from popfilter.service.learning.judge import Judge


class Tagger:
    def __init__(
        self, mailbox: str, earlier: "partial[Any]", web_url: str, style: SubjectTag
    ) -> None:
        self._parts = mailbox, earlier, web_url, style

    def tag(self, judge: Judge, uid: str | None, prefix: bytes) -> Delivery:
        mailbox, earlier, web_url, style = self._parts
        arrival = Arrival(message_id(mailbox, uid, prefix), mailbox, time.time(), prefix)
        it = judged_once(judge, [arrival], earlier.args[0], {})[0]
        marks = stamp(it.verdict, it.id, web_url, style)
        return Delivery(it.id, it.account, it.at, it.verdict, marks, it.extract)
