"""Hides round trips from a client that waits for each reply, and leaves the server none the wiser.

Copies come by TOP, which changes nothing on the server. The client's own RETR and DELE still go
there, in order and once each, behind the answers that they got here. QUIT waits for them all.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

from popfilter import pop3
from popfilter.pop3 import Command
from popfilter.remote.errors import ServerError
from popfilter.remote.pop3.mailbox import Mailbox
from popfilter.remote.pop3.pipeline import Reply
from popfilter.remote.pop3.window import Window

_MAX_WAITING = 1024
_MAX_TRUE_COPY = 64 * 1024 * 1024
_MANY_LINES = 5_000  # a TOP this long is a retrieval, and not a preview


class ReadAhead:
    def __init__(
        self,
        mailbox: Mailbox,
        keep_true_copy: Callable[[bytes], Awaitable[None]],
        on_use: Callable[[], None],
    ) -> None:
        """`on_use` is called before each command that the client has not waited for."""
        self.window = Window(mailbox, on_use)
        self._on_use = on_use
        self._mailbox = mailbox
        self._pipeline = mailbox.pipeline
        self._keep_true_copy = keep_true_copy
        self._on: bool | None = None  # decided at the first retrieval
        self._proven = False  # a message has come by both TOP and RETR, identical
        self._deletes = False  # the server has accepted a DELE

    async def ask(self, command: Command) -> Reply:
        self._pipeline.check()
        if len(self._pipeline) >= _MAX_WAITING:
            await self._pipeline.settle()
        verb, number, lines = command
        reply = None
        if number is None:
            if verb == "RSET":
                self.window.empty()  # the listings that it rests on may be forgotten
        elif verb == "RETR" or (lines or 0) >= _MANY_LINES:
            reply = await self._retrieve(command, number)
        elif verb == "DELE":
            reply = await self._delete(command, number)
        elif self._on and verb != "TOP" and (listed := self._mailbox.listed(verb, number)):
            reply = Reply(b"+OK %d %b" % (number, listed))
        reply = reply or await self._mailbox.ask(command)
        if self._on and number is not None and not pop3.is_ok(reply.status):
            self.window.end_errors()
        return reply

    async def _retrieve(self, command: Command, number: int) -> Reply | None:
        if self._on is None:
            await self._mailbox.learn_capabilities()
            self._on = not obstacle_to_reading_ahead(self._mailbox)
        if not self._on:
            return None
        coming = self.window.move_to(number)
        if coming is None:
            return None
        if command.verb == "RETR" and not self._proven:
            reply = await self._mailbox.ask(command)
            if reply.body and (copy := coming.result()):
                return reply._replace(body=self._proving(reply.body, copy))
            return reply
        if not coming.done():
            self._pipeline.flush()
        copy = await coming
        self._pipeline.check()
        if not copy or (command.lines is not None and command.lines < copy.count(b"\n")):
            return None
        self.window.served()
        if command.verb == "RETR":
            self._pipeline.later(command, partial(self._check_retrieval, copy))
        return Reply(b"+OK", _blocks(copy), self._mailbox.uid(number))

    async def _proving(self, body: AsyncIterator[bytes], copy: bytes) -> AsyncIterator[bytes]:
        same, position = True, 0
        async for block in body:
            same = same and copy.startswith(block, position)
            position += len(block)
            yield block
        self._proven = same and position == len(copy)
        if not self._proven:
            self._on = False
            self.window.empty()

    async def _check_retrieval(self, served: bytes, reply: Reply) -> None:
        # After a good copy, a RETR that merely fails has cost nobody anything.
        if reply.body and (true := await reply.read(_MAX_TRUE_COPY)) != served:
            self._pipeline.fail(
                ServerError(
                    f"{self._mailbox.connection.host} sent two versions of one message, so "
                    "nothing was deleted; fetch again, and see popfilter's page for the true one."
                )
            )
            await self._keep_true_copy(pop3.unstuff(true))

    async def _delete(self, command: Command, number: int) -> Reply:
        self.window.forget(number)
        if self._on:
            self.window.ask_for_listings()  # they can share this round trip
        if self._on and self._deletes and self._mailbox.listed("LIST", number):
            self._on_use()
            self._pipeline.later(command, self._check_deletion)
            self._mailbox.deleted.add(number)
            return Reply(b"+OK")
        # The first one is real, or a read-only mailbox would break off every session.
        reply = await self._mailbox.ask(command)
        self._deletes = self._deletes or pop3.is_ok(reply.status)
        return reply

    async def _check_deletion(self, reply: Reply) -> None:
        if not pop3.is_ok(reply.status):
            connection = self._mailbox.connection
            self._pipeline.fail(
                ServerError(
                    f"{connection.host} refused to delete a message "
                    f"({connection.quote(reply.status)}), so nothing was deleted; fetch again."
                )
            )


def obstacle_to_reading_ahead(mailbox: Mailbox) -> str | None:
    offered = mailbox.capabilities
    for needed in ("TOP", "PIPELINING"):
        if needed not in offered:
            return f"no {needed}"
    # Where mail expires once fetched, the server might count a TOP as fetching it.
    if offered.get("EXPIRE", b"EXPIRE NEVER").upper().split()[1:2] != [b"NEVER"]:
        return "mail expires there"
    return None


async def _blocks(copy: bytes) -> AsyncIterator[bytes]:
    yield copy
