"""A logged-in mailbox. It relays commands, and learns from the replies as they pass."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from functools import partial

from popfilter import pop3
from popfilter.pop3 import Command
from popfilter.remote.pop3.connection import Connection
from popfilter.remote.pop3.listing import MAX_LISTING, Listing
from popfilter.remote.pop3.pipeline import Pipeline, Reply, Whole

_MAX_CAPABILITIES = 64 * 1024
LISTING_LINE = 40  # bytes, about, that a message adds to LIST and UIDL together
_ONE_PACKET = 1500  # bytes
_UNKNOWN_COUNT = 200


class Mailbox:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.pipeline = Pipeline(connection)
        self.capabilities: dict[str, bytes] = {}  # each one's whole line, by its name
        self.capa_status = b""
        self.retrievals = 0  # that the client has waited for
        self.count: int | None = None
        self.deleted: set[int] = set()
        self._listings: dict[str, Listing] = {}
        self._listings_asked: set[str] = set()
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
        reply = await self.pipeline.ask(Command("CAPA"))
        self.capa_status = reply.status
        lines = (await reply.read(_MAX_CAPABILITIES)).splitlines()
        self.capabilities = {pop3.split_command(line)[0]: line for line in lines if line}
        self.connection.link.restart()

    async def probe_capabilities(self) -> list[str]:
        """Which of UIDL and TOP work, on a server that has no CAPA to say so."""
        working = []
        for command in (Command("UIDL"), Command("TOP", 1, 0)):
            reply = self._noting(command, await self.pipeline.ask(command))
            await reply.read(0)
            working += [command.verb] * pop3.is_ok(reply.status)
        return working

    async def send_early(self, commands: Sequence[Command]) -> bool:
        """Passes on at once what a client has pipelined, if the server takes that.

        The next calls must then `ask` for exactly these.
        """
        await self.learn_capabilities()
        if "PIPELINING" not in self.capabilities:
            return False
        if self._lacks_uids_for(commands):
            self.ask_for_listing("UIDL")
        self.pipeline.send_early(commands)
        return True

    def send_more(self, commands: Sequence[Command]) -> int:
        """Adds to what `send_early` began, unless one of ours must come first. Says how many."""
        if self._lacks_uids_for(commands):
            return 0
        self.pipeline.send_early(commands)
        self.pipeline.flush()
        return len(commands)

    def _lacks_uids_for(self, commands: Sequence[Command]) -> bool:
        retrieves = any(command.verb in ("RETR", "TOP") for command in commands)
        return retrieves and "UIDL" not in self._listings_asked

    def upcoming(self) -> Iterator[Whole]:
        """Between two replies: the messages that were asked for early, as far as they are here."""
        if not self.pipeline.sent_early:
            return
        reader = self.connection.unread()
        with suppress(pop3.ProtocolError):
            for command in list(self.pipeline.sent_early):  # more may join meanwhile
                if (status := reader.line()) is None:
                    return
                if command.number is not None and command.multiline and pop3.is_ok(status):
                    data, whole = reader.data()
                    if not whole:
                        return
                    yield self.uid(command.number), data

    def listed(self, verb: str, number: int) -> bytes | None:
        """What the LIST or UIDL listing in hand says of a message that is not deleted."""
        listing = self._listings.get(verb)
        return None if listing is None or number in self.deleted else listing.get(number)

    def uid(self, number: int) -> str | None:
        return _uid(self.listed("UIDL", number))

    def has_listing(self, verb: str) -> bool:
        """Whether it is here, or on its way."""
        return verb in self._listings

    def listing_lines(self, number: int) -> int:
        """A guess, unless the client has asked for the count. `number` is of some message."""
        return number + _UNKNOWN_COUNT if self.count is None else self.count

    def ask_for_listing(self, verb: str) -> None:
        if verb not in self._listings_asked:
            self._listings_asked.add(verb)
            self._listings[verb] = Listing(b"")  # until it comes, and for good if it is refused
            self.pipeline.later(Command(verb), partial(self._read_listing, verb))

    async def _read_listing(self, verb: str, reply: Reply) -> None:
        await self._noting(Command(verb), reply).read(0)

    async def _retrieve(self, command: Command, number: int) -> Reply:
        single = None if self.pipeline.sent_early else await self._ask_for_uid(number)
        self.retrievals += 1
        status, body, _ = await self.pipeline.ask(command)
        if single is None:
            return Reply(status, body, self.uid(number))
        # Some servers answer `UIDL n` with a whole listing.
        overrun = self.connection.overrun
        listed = Listing(bytes(overrun)).get(number) if overrun else single.result()
        self._single_uid_failed |= bool(overrun or not listed)
        return Reply(status, body, _uid(listed))

    async def _ask_for_uid(self, number: int) -> asyncio.Future[bytes | None] | None:
        """None if the UID is in the listing, or will be by the time that the message comes."""
        await self.learn_capabilities()
        pipelining, single = "PIPELINING" in self.capabilities, None
        # After a failure, the server has no UIDL or the number was wrong. More of our own errors
        # could make it hang up, and the listing tells which it was.
        if self._single_uid_failed or self._listing_pays(number, pipelining):
            self.ask_for_listing("UIDL")
        if not pipelining:
            await self.pipeline.settle()
        if "UIDL" not in self._listings and number not in self.deleted:
            single = self.pipeline.later(Command("UIDL", number), self._read_single_uid)
            if not pipelining:
                await self.pipeline.settle()
        return single

    def _listing_pays(self, number: int, pipelining: bool) -> bool:
        """It is small beside the mail so far, or no slower than the single requests so far."""
        link, size = self.connection.link, self.listing_lines(number) * LISTING_LINE
        if size <= 2 * _ONE_PACKET + link.received // 10:
            return True
        return not pipelining and link.seconds_for(size) <= self.retrievals * link.round_trip

    async def _read_single_uid(self, reply: Reply) -> bytes | None:
        self.connection.allow_overrun()
        words = reply.status.split(maxsplit=2)
        return words[2].strip() if pop3.is_ok(reply.status) and len(words) == 3 else None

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
