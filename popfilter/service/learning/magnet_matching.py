"""Finds the magnet that decides a message."""

from collections.abc import Iterable, Mapping

from popfilter.authentication import Outcome, authentication
from popfilter.engine.policy.magnets import ADDRESS_FIELDS, Magnets, Mailbox
from popfilter.mail.headers import addresses, header_fields
from popfilter.models import Bucket, Extract, Magnet, MagnetField
from popfilter.spelling import plain_spelling


class MagnetMatcher:
    def __init__(self, magnets: Iterable[Magnet], buckets: Mapping[int, Bucket]) -> None:
        self._buckets = buckets
        self._magnets = Magnets(m for m in magnets if m.bucket_id in buckets)

    def match(self, extract: Extract, account: str = "") -> Magnet | None:
        if not self._magnets.fields:
            return None
        seen = {field: compared(extract, field) for field in self._magnets.fields}
        for magnet in self._magnets.fitting(seen):
            if magnet.account in ("", account) and not self._covers_forgery(magnet, extract):
                return magnet
        return None

    def _covers_forgery(self, magnet: Magnet, extract: Extract) -> bool:
        return (
            magnet.field in (MagnetField.FROM, MagnetField.NAME)
            and not self._buckets[magnet.bucket_id].junk
            and authentication(extract.header, extract.sender).outcome is Outcome.FAILED
        )


def compared(extract: Extract, field: MagnetField) -> list[Mailbox]:
    """What a magnet on this field is compared with."""
    if field is MagnetField.SUBJECT:
        return [
            ("", it) for it in dict.fromkeys([extract.subject, plain_spelling(extract.subject)])
        ]
    if field is MagnetField.NAME:
        return [("", name) for name, _ in addresses(extract.header, MagnetField.FROM)]
    if field in ADDRESS_FIELDS and (mailboxes := addresses(extract.header, field)):
        return mailboxes
    values = [value for name, value in header_fields(extract.header) if name.lower() == field]
    # A field without an address, such as "undisclosed-recipients:;", is all name.
    return [(value, "") if field in ADDRESS_FIELDS else ("", value) for value in values]
