"""What a run may spend, and the receipt of what it has spent."""

import fcntl
import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field

from ...core.agent.settings import AgentSpec
from ...core.config import Config
from ...core.errors import ZenrigError
from .stored import Format, read, write
from .subject import Stored

RECEIPT = "receipt.json"
CLOCK = ".clock"  # the seconds that count if the run is killed now
TICK_S = 1.0
MARGIN = 1.25  # on the estimate of what the final measurement takes


class Caps(Config):
    """For the whole run, however often it is resumed."""

    rounds: Annotated[int, Field(ge=0, le=1000)] = 8
    minutes: Annotated[float, Field(gt=0, le=100_000)] = 60.0
    usd: Annotated[float, Field(gt=0)] = 2.0  # of the roles that have a price
    tokens: Annotated[int, Field(ge=1)] = 1_000_000  # of those that have none


class CapReached(ZenrigError):
    """The next step could go past a cap, so it is not taken."""


class Spending(Stored):
    """Of one role."""

    model: str = ""
    requests: int = 0
    unanswered: int = 0  # under way or cut off, and so charged at their worst
    tokens_in: int = 0
    tokens_out: int = 0
    usd: float | None = None  # None: the price is unknown


class Use(NamedTuple):
    """In the units of the caps."""

    minutes: float = 0.0
    usd: float = 0.0
    tokens: float = 0.0


class Receipt(Format):
    roles: dict[str, Spending] = Field(default_factory=dict)
    seconds: float = 0.0  # while the run was running
    attempts: int = 0
    by_attempts: Use = Use()  # the rest went on revising

    @property
    def use(self) -> Use:
        unpriced = sum(one.tokens_in + one.tokens_out for one in self.roles.values() if one.usd is None)
        return Use(self.seconds / 60, sum(one.usd or 0.0 for one in self.roles.values()), unpriced)


@dataclass
class Charge:
    used: tuple[int, int] | None = None  # tokens in and out; while it is None, the worst case stands


class Budget:
    """The receipt's file is the only count, so threads and forked workers draw on one budget."""

    def __init__(self, folder: Path, caps: Caps, models: Mapping[str, AgentSpec]) -> None:
        self._path, self.caps, self._models = folder / RECEIPT, caps, models
        self._clock, spent_s = folder / CLOCK, self.receipt.seconds
        with suppress(FileNotFoundError, ValueError):  # only a kill leaves one, and it may be empty
            spent_s = max(spent_s, float(self._clock.read_bytes()))
        self._began_s = time.monotonic() - spent_s
        self._held = Use()

    @property
    def receipt(self) -> Receipt:
        return read(self._path, Receipt)

    @property
    def left_s(self) -> float:
        return (self.caps.minutes - self._held.minutes) * 60 - (time.monotonic() - self._began_s)

    def out_of_time(self) -> CapReached:
        return CapReached(f"the cap of {self.caps.minutes:g} minutes (--minutes)")

    def check_time(self) -> None:
        if self.left_s <= 0:
            raise self.out_of_time()

    def hold_back(self, attempts: int) -> None:
        """Keep back what so many attempts will take, but at most half of a cap."""
        receipt, caps = self.receipt, self.caps
        share = MARGIN * attempts / max(1, receipt.attempts)
        pairs = zip(receipt.by_attempts, (caps.minutes, caps.usd, caps.tokens), strict=True)
        self._held = Use(*(min(used * share, cap / 2) for used, cap in pairs))

    @contextmanager
    def counting_time(self) -> Iterator[None]:
        """Each tick is paid for in advance. Its thread takes no lock, so that workers can fork meanwhile."""
        clock, over = os.open(self._clock, os.O_WRONLY | os.O_CREAT, 0o666), threading.Event()

        def tick() -> None:
            while not over.is_set():
                with suppress(OSError):  # the run's own next write names the cause
                    os.pwrite(clock, b"%16.3f" % (time.monotonic() - self._began_s + TICK_S), 0)
                over.wait(TICK_S)

        (ticking := threading.Thread(target=tick, daemon=True)).start()
        try:
            yield
        finally:
            over.set()
            ticking.join()
            os.close(clock)
            with suppress(OSError):  # it would hide the error that a full disk has already caused
                self.save_time()
                self._clock.unlink()

    def save_time(self) -> Receipt:
        with self._locked() as receipt:
            write(self._path, receipt, durable=False)
        return receipt

    def count_attempts(self, attempts: int, since: Receipt) -> None:
        with self._locked() as receipt:
            parts = zip(receipt.by_attempts, receipt.use, since.use, strict=True)
            used = Use(*(earlier + now - then for earlier, now, then in parts))
            counted = {"attempts": receipt.attempts + attempts, "by_attempts": used}
            write(self._path, receipt.model_copy(update=counted), durable=False)

    @contextmanager
    def charge(self, role: str, tokens_in: int, tokens_out: int) -> Iterator[Charge]:
        """The worst case is on the disk before anything is sent, so a kill can't make spending vanish."""
        self.check_time()
        with self._locked() as receipt:
            worst = self._added(receipt, role, tokens_in, tokens_out, opened=1)
            if self._models[role].price is None:
                if worst.use.tokens > self.caps.tokens - self._held.tokens:
                    raise CapReached(f"the cap of {self.caps.tokens:,} tokens (--tokens)")
            elif worst.use.usd > self.caps.usd - self._held.usd:
                raise CapReached(f"the cap of ${self.caps.usd:g} (--usd)")
            write(self._path, worst)
        charge = Charge()
        try:
            yield charge
        finally:
            if charge.used is not None:
                with self._locked() as receipt:
                    refund = charge.used[0] - tokens_in, charge.used[1] - tokens_out
                    write(self._path, self._added(receipt, role, *refund, opened=-1), durable=False)

    def _added(self, receipt: Receipt, role: str, tokens_in: int, tokens_out: int, opened: int) -> Receipt:
        spec, old = self._models[role], receipt.roles.get(role, Spending())
        tokens_in, tokens_out = old.tokens_in + tokens_in, old.tokens_out + tokens_out
        new = Spending(
            model=spec.model or "",
            requests=old.requests + (opened > 0),
            unanswered=old.unanswered + opened,
            tokens_in=tokens_in,
            tokens_out=tokens_out,
            usd=spec.cost_usd(tokens_in, tokens_out),
        )
        return receipt.model_copy(update={"roles": receipt.roles | {role: new}})

    @contextmanager
    def _locked(self) -> Iterator[Receipt]:
        with self._path.with_name(".receipt.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                yield self.receipt.model_copy(update={"seconds": round(time.monotonic() - self._began_s, 3)})
            finally:
                fcntl.flock(lock, fcntl.LOCK_UN)  # closing is not enough if another thread has forked
