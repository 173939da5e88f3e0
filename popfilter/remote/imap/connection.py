"""One connection to an IMAP server: tagged commands out, responses in."""

import asyncio
import itertools
import logging
from collections.abc import AsyncIterator, Sequence

from msgspec import Struct

from popfilter.remote.errors import ServerError
from popfilter.remote.imap.responses import ProtocolError, Response, ResponseReader
from popfilter.remote.stream import ServerStream
from popfilter.text import printable

log = logging.getLogger(__name__)

_QUOTED = 300  # characters of a server's reply that an error repeats


class CommandRefusedError(ServerError):
    """The server said NO or BAD. The connection can go on."""


class NotImapError(ServerError):
    def __init__(self, host: str) -> None:
        # What it sent is not shown, because that may be part of a message.
        super().__init__(
            f"{host} answered with something that is not IMAP; check the server's name and port.",
            "port",
        )


class Reply(Struct, frozen=True):
    status: Response
    data: list[Response]

    @property
    def ok(self) -> bool:
        return self.status.kind == "OK"

    def all(self, kind: str) -> list[Response]:
        return [response for response in self.data if response.kind == kind]

    def codes(self, name: str) -> list[bytes]:
        """The arguments of each response code of that name."""
        codes = [response.code for response in (*self.all("OK"), self.status)]
        return [arguments for found, arguments in codes if found == name]


class ImapConnection:
    def __init__(self, stream: ServerStream, patience: float) -> None:
        self.stream = stream
        self.host = stream.host
        self.patience = patience
        self.reader = ResponseReader()
        self._tags = (b"p%d" % number for number in itertools.count(1))
        self._secrets: list[bytes] = []

    def hide(self, *secrets: bytes) -> None:
        """Keeps these out of the log and of errors, even if the server repeats them."""
        self._secrets += filter(None, secrets)

    def quote(self, line: bytes) -> str:
        for secret in self._secrets:
            line = line.replace(secret, b"***")
        return printable(line.decode(errors="replace")[:_QUOTED]).strip(" .") or "no reason given"

    def send(self, *commands: bytes) -> list[bytes]:
        """Gives their tags."""
        tags = [next(self._tags) for _ in commands]
        if log.isEnabledFor(logging.DEBUG):
            for command in commands:
                shown = "LOGIN ***" if command.startswith(b"LOGIN") else self.quote(command)
                log.debug("to %s: %s", self.host, shown)
        self.stream.write(b"".join(b"%b %b\r\n" % it for it in zip(tags, commands, strict=True)))
        return tags

    async def replies(self, commands: Sequence[bytes]) -> list[Reply]:
        """Sends them all at once, so that they cost one round trip."""
        tags = self.send(*commands)
        replies: dict[bytes, Reply] = {}
        data: list[Response] = []
        while len(replies) < len(tags):
            response = await self.receive()
            if response.tag in tags:
                replies[response.tag], data = Reply(response, data), []
            else:
                data.append(response)
        return [replies[tag] for tag in tags]

    async def ask(self, command: bytes, what: str) -> Reply:
        """`what` completes "The server refused to …"."""
        (reply,) = await self.replies([command])
        return self.accepted(reply, what)

    def accepted(self, reply: Reply, what: str) -> Reply:
        if reply.ok:
            return reply
        full = reply.status.code[0] == "OVERQUOTA"
        advice = "the mailbox is full, so delete some mail" if full else "try again later"
        raise CommandRefusedError(
            f"{self.host} refused to {what} ({self.quote(reply.status.text)}); {advice}."
        )

    async def converse(self, command: bytes, continuations: Sequence[bytes]) -> Reply:
        """Answers each "+" with the next continuation, and after those with an empty line."""
        (tag,), remaining, data = self.send(command), iter(continuations), []
        while (response := await self.receive()).tag != tag:
            if response.tag == b"+":
                self.stream.write(next(remaining, b"") + b"\r\n")
            else:
                data.append(response)
        return Reply(response, data)

    async def each(self, commands: Sequence[bytes]) -> AsyncIterator[Response]:
        """Responses as they come, the tagged ones too. The caller must take them all."""
        tags = set(self.send(*commands))
        while tags:
            response = await self.receive()
            tags.discard(response.tag)
            yield response

    async def receive(self, *, timed: bool = True) -> Response:
        """Nothing is lost if this is cancelled."""
        try:
            while (response := self.reader.next()) is None:
                async with asyncio.timeout(self.patience if timed else None):
                    self.reader.feed(await self.stream.read())
        except TimeoutError:
            raise ServerError(
                f"{self.host} did not answer within {self.patience:g} seconds; try again later."
            ) from None
        except ProtocolError:
            raise NotImapError(self.host) from None
        if response.kind == "BYE":
            raise ServerError(
                f"{self.host} ended the connection ({self.quote(response.text)}); try again later."
            )
        if response.tag not in (b"*", b"+") and log.isEnabledFor(logging.DEBUG):
            log.debug("from %s: %s %s", self.host, response.kind, self.quote(response.text))
        return response


def quoted(text: bytes) -> bytes:
    return b'"%b"' % text.replace(b"\\", b"\\\\").replace(b'"', b'\\"')
