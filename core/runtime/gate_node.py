"""What the owners of actuators share: the stored latch, e-stop, reset, stop, pause and `safety/status`."""

import math
from collections.abc import Callable
from typing import Literal, Protocol

from ..errors import GoalFailed, JobError
from ..messages import topics
from ..messages.goal import Done
from ..messages.message import Origin, Record
from ..messages.motion import EStop, Halt, HaltRequest, Intervention, Reset, SafetyStatus
from ..messages.topic import M, Topic
from ..safety import halting, rules
from ..safety.history import History
from ..safety.troubles import Troubles, explained
from .heeding import prepare_to_halt
from .node import Node
from .ports import Output, serve
from .tasks import resumable

STATUS_S = 0.175  # a little under a multiple of the owners' periods
REPORT_S = 0.075
STORE_TIMEOUT_S = 3.0
STORE_RETRY_S = 1.0


class Latching(Protocol):
    latch: Intervention | None
    latch_known: bool  # whether the stored one has been read
    commanded_by: Origin | None

    def set_latch(self, latch: Intervention | None, now_s: float) -> None: ...

    def set_halt(self, halt: Halt | None, now_s: float) -> None: ...


class StoredLatch(Record):
    version: Literal[1]
    latch: Intervention | None


class GateNode(Node):
    """Call `keep` last in `start`."""

    safety = Output(topics.SAFETY)
    status_topic = topics.SAFETY

    def keep(self, guard: Latching) -> None:
        self._guard, self.history = guard, History()
        self.changes = self.changes_written = 0  # of the latch
        self.store_error = ""
        self.halt: Halt | None = None
        self.reported: tuple[object, ...] = ()
        self.told: list[object] = []
        self.reported_s = self.told_s = -math.inf
        self.troubles = Troubles()
        if self.robot.has_real_drivers:
            self.listen(topics.DEVICES).handlers.append(lambda report: self.troubles.hear(report, self.now_s))
        prepare_to_halt()
        self.spawn(self._keep_latch_stored())

    def act(self) -> None:
        """Decide what the motors get, and `report` it. It runs at once when the latch changes."""
        raise NotImplementedError

    def report(
        self,
        intervention: Intervention | None,
        linear_mps: float,
        angular_rps: float,
        other: Intervention | None = None,
    ) -> None:
        """`other` is the stop of the robot's other gate, which shows unless this one has its own."""
        guard, history = self._guard, self.history
        latch = guard.latch or (intervention if intervention and intervention.action == "latch" else None)
        if troubles := self.troubles.current(self.now_s) if self.troubles.heard else ():
            intervention = explained(intervention, troubles)
        if history.note(intervention, self.now_s) and intervention:
            self.warn_sparingly(intervention.rule, f"stopped: {intervention.cause}; {intervention.way_out}")
        shown = history.current or other
        summary = (shown and (shown.rule, shown.action), latch, guard.commanded_by, self.halt, troubles)
        due = summary != self.reported or self.now_s - self.reported_s > STATUS_S
        if due and (guard.latch_known or guard.latch):
            self.reported, self.reported_s = summary, self.now_s
            self.publish(
                self.status_topic,
                SafetyStatus(
                    linear_mps=linear_mps,
                    angular_rps=angular_rps,
                    commanded_by=guard.commanded_by,
                    intervention=shown,
                    latch=latch,
                    halt=self.halt,
                    recent_stops=history.stops,
                    troubles=troubles,
                ),
            )

    @serve(topics.HALT)
    async def stop_or_go(self, request: HaltRequest, progress: Callable[[str], None]) -> Halt:
        if request.action in ("resume", "order"):
            await self.until(
                lambda: self._guard.latch_known
            )  # a stop from before a restart is then known too
            if self._guard.latch:
                raise GoalFailed(self._guard.latch.refusal)
        halt = self.halt = halting.after(self.halt, request, self.now_s)
        self._guard.set_halt(halt, self.now_s)
        self.act()
        return halt

    @serve(topics.ESTOP)
    async def estop(self, request: EStop, progress: Callable[[str], None]) -> None:
        reason = f": {request.reason}" if request.reason else ""
        self.change_latch(rules.ESTOP(detail=f"a {request.origin} asked for an e-stop{reason}"))
        if error := await self._stored():
            raise GoalFailed(f"the e-stop is in force, but a restart may lose it: storing it failed: {error}")

    @serve(topics.RESET)
    async def reset(self, request: Reset, progress: Callable[[str], None]) -> None:
        if request.origin != "person":
            raise GoalFailed(f"only a person may reset the latch, not a {request.origin}")
        changes, asked = self.changes, self.listen(topics.RESET.requests).latest
        asked_s = request.given_s or (asked and asked.stamp_s) or self.now_s
        if not await self.until(lambda: self._guard.latch_known, STORE_TIMEOUT_S):
            raise GoalFailed("the stored latch has not been read yet")
        latch = self._guard.latch  # it may have come while the request was on its way
        if latch and (self.changes != changes or asked_s < latch.at_s <= self.now_s):
            raise GoalFailed("the robot was latched after this reset was asked for")
        self.change_latch(None)
        self.info("a person reset the latch")
        if error := await self._stored():
            raise GoalFailed(
                f"the latch is cleared, but a restart may bring it back: storing failed: {error}"
            )

    @serve(topics.ASK_RESET)
    async def ask_for_reset(self, request: Done, progress: Callable[[str], None]) -> None:
        if not (latch := self._guard.latch):
            raise GoalFailed("the robot is not latched, so there is nothing to reset")
        advice = "check the robot, then run `zenrig reset` or press Reset in the console"
        self.warn_sparingly("reset", f"a model asks a person to clear the latch ({latch.cause}); {advice}")

    def tell(self, topic: Topic[M], report: M, period_s: float = REPORT_S) -> None:
        """Report to the robot's other gate: at once if there is news, and otherwise once in a period."""
        if self._guard.latch_known or self._guard.latch:
            news = [value.rule if name == "stop" and value else value for name, value in report]
            if news != self.told or self.now_s - self.told_s > period_s:
                self.told, self.told_s = news, self.now_s
                self.publish(topic, report)

    def change_latch(self, latch: Intervention | None) -> None:
        self._guard.set_latch(latch, self.now_s)
        self.changes += 1
        self.act()

    async def _keep_latch_stored(self) -> None:
        """The store's one reader and writer, so writes stay in order whatever becomes of a goal."""
        if self.restarts:
            await self._recall_halt()
        self.spawn(self._keep_halt_stored())
        try:
            stored = await self.recall("latch", StoredLatch, durable=True)
            latch = stored and stored.latch
        except JobError as error:
            latch = rules.LATCH_UNREADABLE(detail=str(error))
        if latch and not self._guard.latch:
            self._guard.set_latch(latch, self.now_s)
        self._guard.latch_known = True
        self.act()
        await self._store_changes()

    @resumable
    async def _store_changes(self) -> None:
        while True:
            self.bookmark(self._store_changes)
            retry_s = STORE_RETRY_S if self.store_error else math.inf
            await self.until(lambda: self.changes != self.changes_written, retry_s)
            changes = self.changes
            try:
                await self.remember("latch", StoredLatch(version=1, latch=self._guard.latch), durable=True)
                self.store_error = ""
            except JobError as error:
                self.store_error = str(error)
                self.warn_sparingly("store", f"the latch's state could not be stored: {error}")
            self.changes_written = changes

    async def _recall_halt(self) -> None:
        try:
            stored = await self.recall("halt", Halt)
        except JobError:
            stored = Halt(action="stop", origin="program", at_s=self.now_s, stopped_s=self.now_s)
        if self.halt and stored and stored.holds:
            again = HaltRequest(action=self.halt.action, origin=self.halt.origin, via=self.halt.via)
            stored = halting.after(stored, again, self.now_s)
        elif self.halt:
            return
        self.halt = stored
        self._guard.set_halt(stored, self.now_s)

    @resumable
    async def _keep_halt_stored(self, written: Halt | None = None) -> None:
        """For a restart of this node only: a new stack has nothing to hold."""
        while True:
            self.bookmark(self._keep_halt_stored, written)
            await self.until(lambda written=written: self.halt != written)
            written = self.halt
            assert written  # a halt is only ever replaced
            try:
                await self.remember("halt", written)
            except JobError as error:
                self.warn_sparingly(
                    "store", f"a restart of this node would lose the {written.action}: {error}"
                )

    async def _stored(self) -> str:
        """Wait until the latch as it is now has been written. Returns what went wrong, or ''."""
        changes = self.changes
        if await self.until(lambda: self.changes_written >= changes, STORE_TIMEOUT_S):
            return self.store_error
        return f"the disk did not answer in {STORE_TIMEOUT_S:g} s"
