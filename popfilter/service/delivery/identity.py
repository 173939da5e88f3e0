"""A delivered message's ID. It needs no database, and an old link never opens other mail."""

import hashlib

from popfilter.mail.identity import identifying_start


def message_id(mailbox: str, uid: str | None, prefix: bytes) -> int:
    """53 bits, which JSON carries exactly. A reused UID with other content gets another."""
    digest = hashlib.sha256(ascii((mailbox, uid)).encode() + identifying_start(prefix)).digest()
    return int.from_bytes(digest[:8]) >> 11
