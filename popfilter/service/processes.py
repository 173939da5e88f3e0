"""Runs a long computation in a process of its own, so that the daemon's mail never waits for it.

All of its memory goes back to the system when it ends. `multiprocessing` is not used, since it
would keep a helper process alive beside the daemon.
"""

import asyncio
import inspect
import logging
import os
import pickle
import queue
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from logging.handlers import QueueHandler
from typing import IO, Any, TypeVar, overload

from popfilter.models import PopfilterError
from popfilter.service.priority import give_way

T = TypeVar("T")
Progress = Callable[[Any], None]

_NICENESS = 10


@overload
async def in_process(
    function: Callable[..., Coroutine[Any, Any, T]], *args: object, progress: Progress | None = None
) -> T: ...
@overload
async def in_process(
    function: Callable[..., T], *args: object, progress: Progress | None = None
) -> T: ...
async def in_process(
    function: Callable[..., Any], *args: object, progress: Progress | None = None
) -> Any:
    """The function, its arguments and its result must pickle. Cancelling this kills the process.

    With `progress`, the function gets a keyword of that name, whose calls are repeated here.
    """
    request = pickle.dumps((partial(function, *args), progress is not None))
    loop = asyncio.get_running_loop()
    # A thread of its own: Windows' selector loop has no pipes, and the shared ones are few.
    with ThreadPoolExecutor(1) as thread, _started() as child:
        assert child.stdin
        assert child.stdout
        try:
            await loop.run_in_executor(thread, _send, child.stdin, request)
            while True:
                kind, content = await loop.run_in_executor(thread, pickle.load, child.stdout)
                if kind == "result":
                    return content
                if kind == "error":
                    raise content
                if kind == "log":
                    logging.getLogger(content.name).handle(content)
                elif progress:
                    progress(content)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise PopfilterError(
                "A background process ended early; check that there is enough free memory."
            ) from None
        finally:
            child.kill()
            await asyncio.shield(loop.run_in_executor(thread, child.wait))


def _started() -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            # Ctrl-C is for the parent to handle. A new session would do that too, but Linux gives
            # each session an equal share of the processor, whatever its niceness.
            process_group=0,
        )
    except OSError as error:
        raise PopfilterError(f"Cannot start a background process ({error.strerror}).") from None


def _send(pipe: IO[bytes], data: bytes) -> None:
    pipe.write(data)
    pipe.flush()


class _Parent(queue.Queue[logging.LogRecord]):
    """The child's end of the pipes."""

    def __init__(self) -> None:
        self._from = os.fdopen(os.dup(0), "rb")
        self._to = os.fdopen(os.dup(1), "wb")
        nowhere = os.open(os.devnull, os.O_RDWR)
        os.dup2(nowhere, 0)
        os.dup2(nowhere, 1)

    def request(self) -> Any:
        return pickle.load(self._from)

    def tell(self, kind: str, content: object) -> None:
        _send(self._to, pickle.dumps((kind, content)))

    def put_nowait(self, item: logging.LogRecord) -> None:
        self.tell("log", item)

    def exit_when_gone(self) -> None:
        os.read(self._from.fileno(), 1)
        os._exit(1)


def _serve(parent: _Parent) -> None:
    logging.basicConfig(format="%(message)s", handlers=[QueueHandler(parent)])
    give_way(_NICENESS)
    try:
        call, with_progress = parent.request()
        threading.Thread(target=parent.exit_when_gone, daemon=True).start()
        result = call(progress=partial(parent.tell, "progress")) if with_progress else call()
        parent.tell("result", asyncio.run(result) if inspect.iscoroutine(result) else result)
    except PopfilterError as error:
        parent.tell("error", error)
    except Exception as error:
        # The error's own text might quote a message.
        trace = "".join(traceback.format_tb(error.__traceback__))
        parent.tell("error", RuntimeError(f"{type(error).__name__} in another process:\n{trace}"))


if __name__ == "__main__":
    _serve(_Parent())
