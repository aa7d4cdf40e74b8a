"""One function over many items, in forked processes that never outlive their caller."""

import os
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, TypeVar

from ..core.errors import ZenrigError
from ..core.runtime.child import poll_exit
from ..core.runtime.reaper import Reaper

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Lost:
    """In place of a result, when the worker died."""

    cause: str


def spread(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Generator[Result | Lost, None, None]:
    """`map(work, items)` on `jobs` cores. The workers inherit `work` and `items`, so both can be anything."""
    if jobs == 1:
        yield from map(work, items)
    else:
        with closing(_as_they_end(lambda index: work(items[index]), len(items), jobs)) as replies:
            yield from in_order(replies)


def in_order(replies: Iterable[tuple[int, Any]]) -> Generator[Any, None, None]:
    """Numbered results by their numbers. An error among them is raised when its turn comes."""
    early, due = {}, 0
    for index, reply in replies:
        early[index] = reply
        while due in early:
            if isinstance(result := early.pop(due), Exception):
                raise result
            yield result
            due += 1


def attempt(work: Callable[..., Any], *arguments: Any) -> Any:
    """The result, or the error in a form that another process can read."""
    try:
        return work(*arguments)
    except (ZenrigError, OSError) as error:
        return error
    except Exception:
        return RuntimeError(f"in a worker:\n{traceback.format_exc()}")


def _as_they_end(work: Callable[[int], Any], count: int, jobs: int) -> Generator[tuple[int, Any], None, None]:
    waiting, scratch = deque(range(count)), tempfile.mkdtemp(prefix="zenrig-")
    pids: dict[Connection, int] = {}
    busy: dict[Any, int] = {}

    def hand_out(link: Connection) -> None:
        busy[link] = waiting.popleft()
        with suppress(ConnectionError):  # its death shows when the link is read
            link.send(busy[link])

    reaper = Reaper(lambda: shutil.rmtree(scratch, ignore_errors=True))
    try:
        while waiting or busy:
            while waiting and len(busy) < jobs:
                link, pid = _fork(work, reaper, scratch)
                pids[link] = pid
                hand_out(link)
            ready: list[Any] = wait(list(busy))
            for link in ready:
                index = busy.pop(link)
                try:
                    reply = link.recv()
                except (EOFError, OSError):
                    link.close()
                    reply = Lost(_bury(pids.pop(link)))
                if waiting and link in pids:
                    hand_out(link)
                yield index, reply
    finally:
        reaper.dismiss()
        for link, pid in pids.items():
            link.close()
            _bury(pid)
        shutil.rmtree(scratch, ignore_errors=True)


def _fork(work: Callable[[int], Any], reaper: Reaper, scratch: str) -> tuple[Connection, int]:
    ours, theirs = Pipe()
    _flush()
    if (pid := os.fork()) == 0:
        try:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            reaper.enrol()
            ours.close()
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # to read the terminal would stop all workers
            tempfile.tempdir = scratch
            while True:
                reply = attempt(work, theirs.recv())
                _flush()
                theirs.send(reply)
        finally:
            os._exit(1)
    theirs.close()
    return ours, pid


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()


def _bury(pid: int) -> str:
    os.kill(pid, signal.SIGKILL)
    while not (exit_status := poll_exit(pid)):
        time.sleep(0.002)
    return exit_status
