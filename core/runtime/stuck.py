"""Ending a call that never returns, where no supervisor can kill its process."""

import signal
import sys
import threading
import traceback
from collections.abc import Generator
from contextlib import contextmanager
from types import CodeType, FrameType

LIMIT_S = 30.0
LOOKS = 30  # within the limit; they are counted, so that a suspended process is not blamed
_EXCUSED = ("bdb", "numba.core.dispatcher", "importlib._bootstrap")  # a debugger, compiling, an import


class Stuck(BaseException):
    """No Exception, so that a loop which retries after errors does not swallow it."""


@contextmanager
def ending_stuck_calls(code: CodeType) -> Generator[None]:
    """Raise Stuck inside any one call of `code` that outlasts the limit. It costs the calls nothing.

    Only the main thread hears signals, so on another this does nothing.
    """
    thread, done = threading.get_ident(), threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    suspect: FrameType | None = None

    def watch() -> None:
        nonlocal suspect
        looks = 0
        while not done.wait(LIMIT_S / LOOKS):
            call = _call_of(code, sys._current_frames().get(thread))
            suspect, looks = call, looks + 1 if call and call is suspect else 0
            if looks >= LOOKS:
                signal.pthread_kill(thread, signal.SIGUSR2)
                looks = 0  # a second Stuck at the next look would break off the report of the first

    def interrupt(_: int, frame: FrameType | None) -> None:
        if suspect and _call_of(code, frame) is suspect:
            raise Stuck(f"{LIMIT_S:g} s")

    before = signal.signal(signal.SIGUSR2, interrupt)
    watcher = threading.Thread(target=watch, name="watchdog", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
        signal.signal(signal.SIGUSR2, before)


def _call_of(code: CodeType, top: FrameType | None) -> FrameType | None:
    for frame, _ in traceback.walk_stack(top) if top else ():
        if frame.f_code is code:
            return frame
        if frame.f_globals.get("__name__") in _EXCUSED:
            break
    return None
