"""What is asked of anything with motors."""

import statistics
import threading
import time
from collections.abc import Callable
from typing import Any

from ...core.messages import topics
from ..verdicts import Skipped, require
from .bench import Bench

MAX_COMMAND_S = 0.005


class CommandWatch:
    """Notes what the simulator's motors are told, and what each `command` of the driver costs the loop."""

    def __init__(self, bench: Bench, device: str) -> None:
        self._bench, self._device = bench, device
        self._durations_s: list[float] = []
        self._driven = self._wrote_on_the_loop = False
        self._commanding: int | None = None  # the thread
        if device == "base":
            bench.runner.watch(topics.SIM_MOTORS, lambda it: self._note(bool(it.left_rps or it.right_rps)))
        else:
            bench.runner.watch(topics.SIM_SERVOS, lambda _: self._note(True))
        driver = bench.driver(device)
        driver.command, driver.write = self._timed(driver.command), self._placed(driver.write)

    def opening_moves_nothing(self) -> str:
        fix = "`open`, `read` and `examine` must neither drive nor power a motor"
        if not self._bench.is_real(self._device):
            require(not self._driven, "the motors were driven with no command", fix)
            return "no motor was driven"
        first, last = (self._bench.samples[self._device][at].reading for at in (0, -1))
        if self._device == "base":
            moved_rad = max(abs(last.left_rad - first.left_rad), abs(last.right_rad - first.right_rad))
        elif first.powered:
            raise Skipped("the motors were on at the first reading; switch the arm off and on, and try again")
        else:
            require(not last.powered, "the motors came on with no command", fix)
            moved_rad = max(abs(a - b) for a, b in zip(first.q_rad, last.q_rad, strict=True))
        require(moved_rad < 0.1, f"it moved by {moved_rad:.2f} rad with no command", fix)
        return "it has stood still since its first reading"

    def never_blocks(self) -> str:
        if not self._durations_s:
            raise Skipped("it got no command")
        fix = "do the I/O in `write`, and leave `command` as it is"
        require(not self._wrote_on_the_loop, "`command` calls `write` on the node's loop", fix)
        finding = f"a command holds the loop for {1e6 * statistics.median(self._durations_s):.0f} µs"
        require(statistics.median(self._durations_s) < MAX_COMMAND_S, finding, fix)
        return finding

    def _note(self, driven: bool) -> None:
        self._driven |= driven

    def _timed(self, command: Callable[..., None]) -> Callable[..., None]:
        def timed(*arguments: Any) -> None:
            self._commanding, began_s = threading.get_ident(), time.perf_counter()
            command(*arguments)
            self._commanding = None
            self._durations_s.append(time.perf_counter() - began_s)

        return timed

    def _placed(self, write: Callable[..., None]) -> Callable[..., None]:
        def placed(*arguments: Any) -> None:
            self._wrote_on_the_loop |= self._commanding == threading.get_ident()
            write(*arguments)

        return placed
