"""Commands in flight on one connection, whose replies come back in order."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from popfilter import pop3
from popfilter.pop3 import Command
from popfilter.remote.pop3.connection import Connection

T = TypeVar("T")

# Commands that nobody waits for gather this long, to share one packet and one TLS record.
_GATHER_SECONDS = 0.005


class Reply(NamedTuple):
    status: bytes
    body: AsyncIterator[bytes] | None = None  # dot-stuffed; read it all before the next command
    uid: str | None = None  # of the message in the body

    async def read(self, limit: int) -> bytes:
        """Reads the whole body, and keeps its first `limit` bytes."""
        kept = []
        if self.body:
            async for block in self.body:
                if limit > 0:
                    kept.append(block[:limit])
                    limit -= len(block)
        return b"".join(kept)


Whole = tuple[str | None, bytes]  # a UID, and a whole dot-stuffed message
Handler = Callable[[Reply], Awaitable[T]]


class Pipeline:
    def __init__(self, connection: Connection) -> None:
        self.sent_early: deque[Command] = deque()  # gone out, and still to be asked
        self._connection = connection
        self._waiting: deque[tuple[Command, Handler[Any], asyncio.Future[Any]]] = deque()
        self._reading: asyncio.Task[None] | None = None
        self._gathering: asyncio.TimerHandle | None = None
        self._failure: Exception | None = None

    def __len__(self) -> int:
        return len(self._waiting)

    async def ask(self, command: Command) -> Reply:
        self.check()
        if self.sent_early:
            self.sent_early.popleft()
        else:
            self._connection.queue(str(command).encode())
        await self.settle()
        return await self._reply(command)

    def send_early(self, commands: Sequence[Command]) -> None:
        """The next calls must `ask` for exactly these, with no `later` among them."""
        self.check()
        for command in commands:
            self._connection.queue(str(command).encode())
        self.sent_early += commands

    def later(self, command: Command, handler: Handler[T]) -> asyncio.Future[T | None]:
        """Sends `command`; `handler` reads its reply in the background. None if that never came."""
        self.check()
        loop = asyncio.get_running_loop()
        result = loop.create_future()
        self._connection.queue(str(command).encode())
        self._waiting.append((command, handler, result))
        self._gathering = self._gathering or loop.call_later(_GATHER_SECONDS, self.flush)
        self._reading = self._reading or loop.create_task(self._read_waiting())
        return result

    def flush(self) -> None:
        if self._gathering:
            self._gathering.cancel()
            self._gathering = None
        self._connection.flush()

    async def settle(self) -> None:
        """Waits for every reply that is due, and raises if anything went wrong."""
        self.flush()
        if self._reading:
            await asyncio.shield(self._reading)
        self.check()

    def fail(self, error: Exception) -> None:
        """Allows no more commands, QUIT above all. Replies that are due are still read."""
        self._failure = self._failure or error

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def close(self) -> None:
        self._connection.close()
        self.flush()
        if self._reading:
            self._reading.cancel()

    async def _reply(self, command: Command) -> Reply:
        status = await self._connection.status()
        self._connection.link.status_came(of_message=command.verb in ("RETR", "TOP"))
        if command.multiline and pop3.is_ok(status):
            return Reply(status, self._connection.blocks())
        return Reply(status)

    async def _read_waiting(self) -> None:
        try:
            while self._waiting:
                command, handler, result = self._waiting[0]
                _resolve(result, await handler(await self._reply(command)))
                self._waiting.popleft()
        except Exception as error:
            self.fail(error)
        finally:
            self._reading = None
            while self._waiting:
                _resolve(self._waiting.popleft()[2], None)


def _resolve(result: asyncio.Future[Any], value: object) -> None:
    if not result.done():
        result.set_result(value)
