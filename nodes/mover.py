"""Plans the arm's motions, streams their setpoints, and judges arrival by what is measured."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..core.arm import trim
from ..core.arm.jogging import jog, jog_fingers
from ..core.arm.planning import Leg, checker_among, legs_of
from ..core.arm.reach import inner_chain
from ..core.arm.readings import Readings
from ..core.arm.solids import solids_of
from ..core.arm.spec import SLIDE_M_PER_RAD
from ..core.arm.stream import Stream
from ..core.errors import GoalFailed, GoalInterrupted
from ..core.messages import topics
from ..core.messages.arm import GRIPPING, TICK_S, Jog, JointCommand, JointState, Move, Moved, Step
from ..core.messages.goal import Done
from ..core.messages.message import Origin
from ..core.messages.perception import Thing
from ..core.runtime.goals import Progress, Running
from ..core.runtime.node import Node
from ..core.runtime.ports import Input, Output, on, serve
from ..core.runtime.setup import Setup
from ..core.runtime.tasks import Cancelled
from ..core.safety.arm_gate import strayed, unit_of
from ..core.safety.arm_rules import OVERLOAD, PASSING, TRACKING
from ..core.safety.interlock import BASE_MOVING

NO_READINGS = "no joint readings arrive; see `zenrig status`"
PATIENCE_S = 2.0  # for readings, and for the gate to take a setpoint
SETTLE_S = 1.5
WHEELS_S = 0.5  # a base that has just started counts as moving until its wheels have reported
EASE_S = 0.5  # for the gate to ease a strained arm off, which a new motion would forestall
ARRIVED_M = 0.006  # after trimming
TRIMS = 5


class Mover(Node):
    """One goal or jog has the turn. A newer one takes it, unless that would take it from a person."""

    joints = Input(topics.JOINTS)
    things = Input(topics.THINGS)
    holding = Input(topics.HOLDING)
    wish = Input(topics.CMD_JOG)
    setpoints = Output(topics.CMD_JOINTS)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        solids_of(setup.arm)
        inner_chain(setup.arm)

    def start(self) -> None:
        self.safety = self.listen(topics.ARM_SAFETY if self.robot.has_base else topics.SAFETY)
        self.turn, self.jogging, self.jog_failure = 0, False, ""
        self.origin: Origin | None = None  # of whoever has the turn
        self.stream: Stream | None = None
        self.readings = Readings(self.arm_model)
        self.goal = self.setpoint = np.array(self.arm_model.spec.home_rad)  # they differ by the trim

    @on(topics.JOINTS)
    def track(self, state: JointState) -> None:
        self.readings.add(state)

    @serve(topics.MEASURE_ARM)
    async def measure(self, request: Done, progress: Progress) -> Moved:
        await self._readings()
        return self.readings.measured()

    @serve(topics.MOVE)
    async def move(self, request: Move, progress: Running) -> Moved:
        turn, steps = self._take_turn(request.origin), request.steps[progress.steps_done :]
        try:
            await self._ready(turn)
            legs = await self._plan(turn, steps)
            if await self._powered(turn):
                legs = await self._plan(turn, steps)
            for run, within_m in trim.runs(legs):
                progress(f"step {progress.steps_done + len(run)} of {len(request.steps)}")
                try:
                    await self._run(turn, run, within_m, request.seen_s)
                except Cancelled:  # after a pause it goes on with the leg that it was on
                    progress.steps_done += self.stream.leg_among(run) if self.stream else len(run) - 1
                    raise
                progress.steps_done += len(run)
            return self.readings.measured()
        finally:
            self._end_turn(turn)

    @on(topics.CMD_JOG)
    async def jog(self, wish: Jog) -> None:
        if self.jogging or not wish.speed or not self.wish.fresh:
            return
        self.jogging, self.jog_failure, turn = True, "", None

        def released() -> bool:
            now = self.wish.fresh
            return not now or now.axis != wish.axis or abs(now.speed - wish.speed) >= abs(wish.speed) / 2

        try:
            await self._ready(turn := self._take_turn(wish.origin))
            await self._powered(turn)
            if not released():
                await self._send(turn, *self._plan_jog(wish), None, released)
        except GoalFailed as failure:
            self.jog_failure = f"can't jog: {failure}"
            self.warn(self.jog_failure)
        self._end_turn(turn)
        while not await self.until(released, topics.CMD_JOG.stale_s):  # so a stop lasts until it is let go
            pass
        self.jogging = False

    @serve(topics.END_JOG)
    async def end_jog(self, request: Done, progress: Progress) -> Moved:
        """Where the last jog left the arm, or why it failed."""
        await self.until(lambda: not self.jogging and not self.stream, PATIENCE_S)
        if self.jog_failure:
            raise GoalFailed(self.jog_failure)
        await self._readings()
        await self.until(self.readings.still, SETTLE_S)
        return self.readings.measured()

    def _take_turn(self, origin: Origin) -> int:
        if self.origin == "person" != origin:
            raise GoalFailed("a person is moving the arm")
        self._end_turn(self.turn)
        self.turn, self.origin = self.turn + 1, origin
        return self.turn

    def _end_turn(self, turn: int | None) -> None:
        if turn == self.turn and self.origin:
            self.origin = None
            if self.stream and not self.stream.over:
                self.stream.brake(self.arm_model.spec)

    async def _wait(self, turn: int, condition: Callable[[], object], timeout_s: float = math.inf) -> bool:
        def latch() -> str:
            return status.latch.refusal if (status := self.safety.latest) and status.latch else ""

        met = await self.until(lambda: turn != self.turn or latch() or condition(), timeout_s)
        if turn != self.turn:
            raise GoalInterrupted(
                "a person took over" if self.origin == "person" else "replaced by a newer goal"
            )
        if refusal := latch():
            raise GoalFailed(refusal)
        return met

    async def _readings(self) -> None:
        if not await self.until(lambda: self.joints.fresh and self.readings.kept, PATIENCE_S):
            raise GoalFailed(self._stop() or NO_READINGS)

    async def _ready(self, turn: int) -> None:
        await self._wait(turn, lambda: not self.stream)
        stops = self.safety.latest.recent_stops if self.safety.latest else ()
        strained_s = [stop.at_s for stop in stops if stop.rule in (TRACKING.name, OVERLOAD.name)]
        if (easing_s := max(strained_s, default=-math.inf) + EASE_S - self.now_s) > 0:
            await self._wait(turn, lambda: False, easing_s)
        await self._readings()
        await self._wait(turn, lambda: True)

    async def _powered(self, turn: int) -> bool:
        """True: the motors were off until now."""
        was_off, began_s = self.readings.newest.target_rad is None, self.now_s
        while self.readings.newest.target_rad is None:
            stop = self.safety.latest and self.safety.latest.intervention
            early = stop and stop.rule == BASE_MOVING.name and self.now_s < began_s + WHEELS_S
            if (self._stopped_since(began_s) and not early) or self.now_s > began_s + PATIENCE_S:
                raise GoalFailed(self._stop() or "the motors did not come on")
            self._hold(self.origin or "program")
            await self._wait(turn, lambda: self.readings.newest.target_rad, 3 * TICK_S)
        return was_off

    def _start(self) -> tuple[np.ndarray, np.ndarray]:
        """Where the arm is meant to be, and the trim that it holds."""
        held = np.array(self.readings.newest.target_rad or self.readings.newest.q_rad)
        start = self.goal if np.array_equal(held, self.setpoint) else held
        return start, held - start

    def _things(self) -> Sequence[Thing]:
        return self.things.latest.things if self.things.latest else ()

    def _laden(self, steps: Sequence[Step]) -> list[Step]:
        """With what the picker says is held, until the fingers move. A step with `contact` knows better."""
        gripping, laden = self.readings.newest.grip_load >= GRIPPING, []
        held = self.holding.latest.held if self.holding.latest and gripping else None
        for step in steps:
            held = held if step.width_m is None else None
            laden.append(step if step.held or step.contact else step.model_copy(update={"held": held}))
        return laden

    async def _plan(self, turn: int, steps: Sequence[Step]) -> list[Leg]:
        legs, steps, width_m = [], self._laden(steps), self.readings.width_m
        if not trim.is_removable(self.arm_model, steps[0], width_m, self.setpoint, self.goal):
            self.goal = self.setpoint
        for leg in legs_of(self.arm_model, self._start()[0], width_m, steps, self._things(), self.rng):
            legs.append(leg)
            if len(legs) % 4 == 0 or (len(leg.path) > 3 and not leg.step.straight):  # a search takes time
                await self._wait(turn, lambda: False, 0.001)
        return legs

    def _plan_jog(self, wish: Jog) -> tuple[np.ndarray, Sequence[Step]]:
        model, start = self.arm_model, np.add(*self._start())
        if wish.axis == "grip":
            steps = jog_fingers(model, self.readings.newest, wish)
            return np.tile(start, (len(steps), 1)), steps
        things = () if wish.origin == "person" else self._things()  # a person may mean to touch them
        [step] = self._laden([Step()])
        q = jog(model, checker_among(model, things, step, *[self.readings.width_m] * 2), start, wish)
        return q, [step] * len(q)

    async def _run(self, turn: int, legs: Sequence[Leg], within_m: float, seen_s: float | None) -> None:
        """Legs that flow into each other, and the stop at their end."""
        model, leg, offset = self.arm_model, legs[-1], self._start()[1]
        step, goal = leg.step, leg.path[-1]
        q, steps = trim.trimmed(model, legs, self.readings.width_m, offset)
        began_s = self.now_s
        await self._send(turn, q, steps, seen_s)
        self.goal, self.setpoint = goal, q[-1]
        await self._settle(turn, began_s)
        if within_m < math.inf:
            await self._trim(turn, leg, within_m, seen_s)
        error_rad, name = strayed(model, tuple(goal.tolist()), self.readings.newest.q_rad)
        if error_rad > trim.MOST_RAD + np.abs(offset / model.radians).max():
            miss = (
                f"{error_rad:.2f} rad"
                if unit_of(model, name) == "rad"
                else f"{error_rad * SLIDE_M_PER_RAD:.3f} m"
            )
            raise GoalFailed(f"the arm did not arrive: {name} is {miss} from its goal")
        if step.grip:
            await self._send(turn, self.setpoint[None], [step.model_copy(update={"width_m": 0.0})], seen_s)
        if step.grip or step.width_m is not None:
            await self._await_fingers(turn, 0.0 if step.grip else step.width_m or 0.0)

    async def _trim(self, turn: int, leg: Leg, within_m: float, seen_s: float | None) -> None:
        model = self.arm_model
        for _ in range(TRIMS):
            measured = self.readings.newest.q_rad
            if trim.miss_m(model, self.goal, measured) < within_m:
                return
            if (
                q := trim.nudge(model, leg, self.readings.width_m, self.setpoint - self.goal, measured)
            ) is None:
                break
            began_s = self.now_s
            await self._send(turn, q, [leg.step] * len(q), seen_s)
            self.setpoint = q[-1]
            await self._settle(turn, began_s)
        if (miss_m := trim.miss_m(model, self.goal, self.readings.newest.q_rad)) > ARRIVED_M:
            raise GoalFailed(f"the arm did not arrive: the tool stays {miss_m * 1000:.0f} mm from its goal")

    async def _settle(self, turn: int, began_s: float) -> None:
        """The gate can find an overload after the last setpoint. A trim would then push harder."""
        await self._wait(turn, lambda: self.readings.still() or self._stopped_since(began_s), SETTLE_S)
        if self._stopped_since(began_s):
            raise GoalFailed(self._stop())
        await self._readings()
        if self.readings.newest.target_rad != tuple(self.setpoint.tolist()):
            raise GoalFailed(self._stop() or "another sender moved the arm")

    async def _await_fingers(self, turn: int, width_m: float) -> None:
        gripper = self.arm_model.spec.gripper
        timeout_s = gripper.max_width_m / gripper.speed_mps + SETTLE_S
        if not await self._wait(turn, lambda: self.readings.fingers_at(width_m), timeout_s):
            raise GoalFailed(
                f"the fingers stay {self.readings.newest.width_m:.3f} m apart, not {width_m:.3f} m"
            )

    async def _send(
        self,
        turn: int,
        q: np.ndarray,
        steps: Sequence[Step],
        seen_s: float | None,
        released: Callable[[], bool] = lambda: False,
    ) -> None:
        self.stream = stream = Stream(q, steps, self.origin or "program", seen_s)
        self.spawn(self._pump(stream))
        await self._wait(turn, lambda: stream.over or released())
        if stream.failure:
            raise GoalFailed(stream.failure)

    async def _pump(self, stream: Stream) -> None:
        """It outlives a cancelled goal, for as long as the braking takes."""
        began_s = taken_s = due_s = self.now_s
        if self._stop():  # the gate refuses setpoints until the stream that it stopped has ended
            self._hold(stream.origin)
        while not stream.over:
            self.setpoints.publish(stream.next_command())
            due_s = max(due_s + TICK_S, self.now_s + TICK_S / 2)
            await self.sleep(due_s - self.now_s)
            taken_s = self.now_s if stream.confirm(self.readings.newest) else taken_s
            if self._stopped_since(began_s):
                stream.failure = self._stop()
            elif self.now_s - taken_s > PATIENCE_S:
                refused = "the arm takes no setpoints; a person may be moving it"
                stream.failure = self._stop() or (refused if self.joints.fresh else NO_READINGS)
        if stream.failure:
            self._hold(stream.origin)
            await self.sleep(2 * TICK_S)  # until the readings show what the arm holds now
        if self.stream is stream:
            self.stream = None

    def _hold(self, origin: Origin) -> None:
        """A stream of one setpoint that moves nothing."""
        state = self.readings.newest
        self.setpoints.publish(JointCommand(q_rad=state.target_rad or state.q_rad, last=True, origin=origin))

    def _stopped_since(self, began_s: float) -> bool:
        stop = self.safety.latest and self.safety.latest.intervention
        return bool(stop and (stop.action == "latch" or (stop.at_s >= began_s and stop.rule not in PASSING)))

    def _stop(self) -> str:
        stop = self.safety.latest and self.safety.latest.intervention
        return f"the safety gate stopped the arm: {stop.cause}; {stop.way_out}" if stop else ""
