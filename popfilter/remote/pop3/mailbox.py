"""A logged-in mailbox. It relays commands, and learns from the replies as they pass."""

import time
from collections.abc import AsyncIterator
from functools import partial

from popfilter import pop3
from popfilter.pop3 import Command
from popfilter.remote.pop3.connection import Connection
from popfilter.remote.pop3.listing import MAX_LISTING, Listing
from popfilter.remote.pop3.pipeline import Pipeline, Reply

_MAX_CAPABILITIES = 64 * 1024
# So many lines of a listing take about as long as one more round trip.
_LINES_PER_ROUND_TRIP = 1000


class Mailbox:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.pipeline = Pipeline(connection)
        self.capabilities: dict[str, bytes] = {}  # each one's whole line, by its name
        self.capa_status = b""
        self.round_trip = 0.0
        self.count: int | None = None
        self.deleted: set[int] = set()
        self._listings: dict[str, Listing] = {}
        self._listings_asked: set[str] = set()
        self._retrievals = 0
        self._single_uid_failed = False

    async def ask(self, command: Command) -> Reply:
        """The server's reply. One that carries a message names its UID, if the server has any."""
        if command.verb in ("RETR", "TOP") and command.number is not None:
            return await self._retrieve(command, command.number)
        if command.verb == "QUIT":
            await self.pipeline.settle()
        return self._noting(command, await self.pipeline.ask(command))

    async def learn_capabilities(self) -> None:
        if self.capa_status:
            return
        started = time.perf_counter()
        reply = await self.pipeline.ask(Command("CAPA"))
        self.round_trip = time.perf_counter() - started
        self.capa_status = reply.status
        lines = (await reply.read(_MAX_CAPABILITIES)).splitlines()
        self.capabilities = {pop3.split_command(line)[0]: line for line in lines if line}

    def listed(self, verb: str, number: int) -> bytes | None:
        """What the LIST or UIDL listing in hand says of a message that is not deleted."""
        listing = self._listings.get(verb)
        return None if listing is None or number in self.deleted else listing.get(number)

    def uid(self, number: int) -> str | None:
        return _uid(self.listed("UIDL", number))

    def want_listing(self, verb: str, number: int) -> bool:
        """Asks for a listing once this fetch is long enough to be worth it. True from then on."""
        if self.count is None:
            worth_it = self._retrievals >= 3 + number // _LINES_PER_ROUND_TRIP
        else:
            worth_it = self._retrievals >= self.count // _LINES_PER_ROUND_TRIP
        if worth_it:
            self._ask_for_listing(verb)
        return verb in self._listings

    def _ask_for_listing(self, verb: str) -> None:
        if verb not in self._listings_asked:
            self._listings_asked.add(verb)
            self._listings[verb] = Listing(b"")  # until it comes, and for good if it is refused
            self.pipeline.later(Command(verb), partial(self._read_listing, verb))

    async def _read_listing(self, verb: str, reply: Reply) -> None:
        await self._noting(Command(verb), reply).read(0)

    async def _retrieve(self, command: Command, number: int) -> Reply:
        await self.learn_capabilities()
        self.want_listing("UIDL", number)
        if self._single_uid_failed:
            # The server has no UIDL, or the number was wrong. More of our own errors could make
            # it hang up, and the listing tells which it was.
            self._ask_for_listing("UIDL")
        self._retrievals += 1
        pipelining = "PIPELINING" in self.capabilities
        if not pipelining:
            await self.pipeline.settle()
        single = None
        if "UIDL" not in self._listings and number not in self.deleted:
            single = self.pipeline.later(Command("UIDL", number), self._read_single_uid)
            if not pipelining:
                await self.pipeline.settle()
        status, body, _ = await self.pipeline.ask(command)
        return Reply(status, body, single.result() if single else self.uid(number))

    async def _read_single_uid(self, reply: Reply) -> str | None:
        words = reply.status.split(maxsplit=2)
        if pop3.is_ok(reply.status) and len(words) == 3:
            return _uid(words[2].strip())
        self._single_uid_failed = True
        return None

    def _noting(self, command: Command, reply: Reply) -> Reply:
        if not pop3.is_ok(reply.status):
            return reply
        if command.verb == "DELE" and command.number is not None:
            self.deleted.add(command.number)
        elif command.verb == "RSET" and self.deleted:
            # A listing that was taken after a deletion lacks that message.
            self.deleted.clear()
            self._listings.clear()
            self._listings_asked.clear()
        elif command.verb == "STAT":
            count = b"".join(reply.status.split()[1:2])
            if count.isdigit() and len(count) < 10:
                self.count = int(count) + len(self.deleted)
        elif reply.body and command.verb in ("LIST", "UIDL"):
            return Reply(reply.status, self._keeping(command.verb, reply.body))
        return reply

    async def _keeping(self, verb: str, body: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        self._listings_asked.add(verb)
        blocks, size = [], 0
        async for block in body:
            size += len(block)
            if size <= MAX_LISTING:
                blocks.append(block)
            yield block
        if size > MAX_LISTING:
            self._listings.pop(verb, None)
            return
        listing = self._listings[verb] = Listing(b"".join(blocks))
        if self.count is None:
            self.count = len(listing) + len(self.deleted)


def _uid(listed: bytes | None) -> str | None:
    return listed.decode("latin-1") if listed else None
