"""A fetch at any speed and delay, in virtual time: direct, or through a real session."""

import asyncio
import contextlib
import selectors
from collections import deque
from dataclasses import dataclass, field
from types import SimpleNamespace
from unittest import mock

from popfilter import pop3
from popfilter.config import Account
from popfilter.models import Delivery, Stamp, Verdict
from popfilter.proxy.client import ClientGoneError
from popfilter.proxy.session import Session
from popfilter.remote.errors import ServerError
from popfilter.remote.pop3 import link
from popfilter.remote.pop3.connection import Connection
from popfilter.remote.pop3.login import Login
from popfilter.remote.stream import ServerStream
from popfilter.service.delivery.judging import Arrival
from tests.support.pop3_server import FULL, Pop3Session

_PACKETS = 64  # that a long reply is cut into, at most
_PATIENCE = 60.0


class VirtualLoop(asyncio.SelectorEventLoop):
    """Its clock jumps to the next timer whenever there is nothing else to do."""

    def __init__(self):
        self.now = 0.0
        loop = self

        class Jumping(selectors.SelectSelector):
            def select(self, timeout=None):
                assert timeout is not None, "everything waits, for nothing"
                loop.now += timeout
                return []

        super().__init__(Jumping())
        self._clock_resolution = 1e-9

    def time(self):
        return self.now


@dataclass
class World:
    messages: list = field(repr=False)
    round_trip: float
    bytes_per_second: float
    thinking: float = 0.0  # seconds that the server takes for each command
    reading: float = 0.0  # and on top of that for each message
    pause: float = 0.0  # seconds that the client takes before each command
    vanished: range = range(0)  # as in Dovecot, 20 errors in a row then end the session
    fatal: str = ""  # the server hangs up at a command that begins so
    most_errors: int = 10**9  # in the whole session
    broken_off: set = field(default_factory=set)


class _Wire:
    """The server's end. Its replies leave one after another, and arrive in packets."""

    def __init__(self, world):
        self.world, self.loop = world, asyncio.get_running_loop()
        self.reader = asyncio.StreamReader(1 << 30)
        self.mail = {f"{n:016x}": it for n, it in enumerate(world.messages)}
        server = SimpleNamespace(messages=self.mail, capabilities=FULL, tls=None, seen=set())
        self.session = Pop3Session(server)
        self.server_free = self.link_free = 0.0
        self.errors = self.errors_in_a_row = self.uid_requests = 0
        self.in_flight, self.closed = deque(), False

    def write(self, data):
        world = self.world
        for line in data.decode().splitlines():
            if self.closed:
                return
            verb, *numbers = line.split()
            self.uid_requests += verb == "UIDL"
            retrieves = verb in ("RETR", "TOP")
            arrival = self.loop.time() + world.round_trip / 2
            self.server_free = max(self.server_free, arrival) + world.thinking
            self.server_free += world.reading * retrieves
            if world.fatal and f"{line} ".startswith(world.fatal):
                self._hang_up()
                return
            gone = retrieves and int(numbers[0]) in world.vanished
            reply = b"-ERR Message was deleted.\r\n" if gone else self.session.answer(line)
            size = max(1448, len(reply) // _PACKETS)
            for start in range(0, len(reply), size):
                self._send(reply[start : start + size])
            failed = reply.startswith(b"-ERR")
            self.errors += failed
            self.errors_in_a_row = self.errors_in_a_row + 1 if failed else 0
            if self.errors_in_a_row > 20 or self.errors > world.most_errors:
                self._hang_up()

    def _hang_up(self):
        self.closed = True
        self._send(b"")

    def _send(self, packet):
        self.link_free = max(self.link_free, self.server_free)
        self.link_free += len(packet) / self.world.bytes_per_second
        self.in_flight.append(packet)
        self.loop.call_at(self.link_free + self.world.round_trip / 2, self._arrive)

    def _arrive(self):
        packet = self.in_flight.popleft()
        self.reader.feed_data(packet) if packet else self.reader.feed_eof()

    def is_closing(self):
        return self.closed

    def abort(self):
        self.closed = True


@dataclass
class Outcome:
    replies: list = field(default_factory=list)  # each with whether it was good, and its data
    seconds: float = 0.0
    longest_silence: float = 0.0
    left: int = 0  # messages on the server
    uid_requests: int = 0


class _Client:
    """Stands where the proxy's `Client` does. One that `pipelines` does so for its messages."""

    def __init__(self, commands, pipelines, pause):
        self.commands, self.pipelines, self.pause = deque(commands), pipelines, pause
        self.mid_reply, self.outcome, self.received = False, Outcome(), []
        self.clock = asyncio.get_running_loop().time
        self.heard = self.clock()

    async def command(self):
        if not self.commands:
            raise ClientGoneError
        self.received.append(bytearray())
        await asyncio.sleep(self.pause)
        self.last = self.commands.popleft()
        return pop3.split_command(self.last.encode())

    def run(self):
        numbered = self.pipelines and " " in self.last
        return [line for line in self.commands if " " in line] if numbered else []

    def pipelined(self):
        return (pop3.split_command(line.encode()) for line in self.run())

    async def receive_more(self):
        return False

    async def reply(self, status):
        await self.send(status + pop3.CRLF)

    async def send(self, data):
        self.received[-1] += data
        outcome, now = self.outcome, self.clock()
        outcome.longest_silence = max(outcome.longest_silence, now - self.heard)
        outcome.seconds = self.heard = now

    def close(self):
        for reply in self.received:
            status, _, data = bytes(reply).partition(pop3.CRLF)
            if b"[SYS/TEMP]" not in status:
                self.outcome.replies.append((pop3.is_ok(status), data))


async def _logged_in(wire):
    await asyncio.sleep(2 * wire.world.round_trip)  # the connection, and the greeting
    connection = Connection(ServerStream(wire, wire.reader, "server"), _PATIENCE)
    for line in (b"USER ann", b"PASS secret"):
        await connection.ask(line)
    return connection


async def _direct(connection, client):
    with contextlib.suppress(ServerError, ClientGoneError):
        sent = 0
        while True:
            command = pop3.parse_command(*await client.command())
            if not sent:
                for line in [client.last, *client.run()]:
                    connection.queue(line.encode())
                    sent += 1
            sent -= 1
            connection.flush()
            await client.reply(status := await connection.status())
            if command.multiline and pop3.is_ok(status):
                async for block in connection.blocks():
                    await client.send(block)
                await client.send(pop3.END)
    client.close()


async def _proxied(connection, client, world):
    async def nothing(*_):
        pass

    async def judge(arrivals):
        return [delivery for _ in arrivals]

    delivery = mock.Mock(Delivery, verdict=Verdict(None, 0.5))
    fetch = SimpleNamespace(
        arrival=lambda _, prefix: Arrival(0, "", 0, prefix),
        judge=judge,
        stamp=lambda _: Stamp(()),
        record=lambda _: None,
        finish=nothing,
    )
    service = SimpleNamespace(
        begin=lambda _: fetch,
        may_read_ahead=lambda _: True,
        keep_true_copy=nothing,
        report=lambda *_: None,
    )
    login = Login(Account("server", "ann"), connection, b"")
    with contextlib.suppress(ClientGoneError):
        await Session(client, login, service, world.broken_off).run()


def fetch(world, commands, *, proxied, pipelines=False):
    async def run():
        wire = _Wire(world)
        connection = await _logged_in(wire)
        client = _Client(commands, pipelines, world.pause)
        await (_proxied(connection, client, world) if proxied else _direct(connection, client))
        client.outcome.left, client.outcome.uid_requests = len(wire.mail), wire.uid_requests
        return client.outcome

    with (
        asyncio.Runner(loop_factory=VirtualLoop) as runner,
        mock.patch.multiple(link, perf_counter=runner.get_loop().time, process_time=lambda: 0.0),
        mock.patch("popfilter.proxy.retrieval.replace"),
    ):
        return runner.run(run())
