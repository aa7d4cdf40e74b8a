"""The myCobot 280, M5 and Pi. It answers slowly, so each `read` only moves a conversation on."""

import math
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Annotated, Literal

from pydantic import Field

from ...core.errors import DeviceError
from ...core.messages.arm import Joints, JointState, Width
from ...core.messages.message import Record
from ...core.messages.topics import JOINTS
from ...core.runtime.tasks import resumable
from ..arm import Arm
from ..examination import Check
from ..link import SerialParams
from ..person import Person
from . import mycobot_frames as wire
from .mycobot_calibration import calibrate_mycobot, go_limp
from .mycobot_frames import LIMITS_DEG
from .mycobot_line import ADVICE, SILENCE_S, WAIT_S, Line

TOP_SPEED_RPS = math.radians(160)
SENDS = 2  # of each setpoint, since nothing says that one was damaged
JUMP_RAD = 0.3  # between two readings; more must be read twice to be believed
HELD_RAD = 0.035  # from a setpoint that the servos still hold
STALL_PERCENT, STALL_READS = 4, 4
ECHOES = 10
GRIPPER_EVERY, HEALTH_EVERY = 5, 12  # readings
HOT_C = 65
SERVO_FAULTS = ("voltage", "sensor", "temperature", "current", "angle", "overload")

Talk = Generator[JointState | None, None, None]


class Setpoint(Record):
    q_rad: Joints
    width_m: Width


class MyCobot(Arm):
    class Params(SerialParams):
        model: Literal["m5", "pi"] = "m5"
        gripper_speed: Annotated[int, Field(ge=1, le=100)] = 80  # percent
        accept_echo: bool = False  # of a firmware that reports its setpoints as its angles

    silence_s, silence_advice = SILENCE_S, ADVICE
    _commanded: Setpoint | None = None  # the loop's side
    _reads_s: Sequence[float] = ()  # when the last three ended
    _goal: Setpoint | None = None  # what the servos hold or are about to; None: they may be limp
    _delivered: Setpoint | None = None  # the last that went out
    _grip_goal: int | None = None  # percent
    _grip_unsure = False  # whether that order has arrived

    async def start(self) -> None:
        """The firmware doesn't tell its setpoint, and one taken from its angles would sag and let go."""
        saved = self._delivered = await self.recall("setpoint", Setpoint)
        self._grip_goal = saved and self._percent(saved.width_m)
        if reading := super().start():
            self.spawn(reading)
        await self._keep_setpoint(saved, self._commanded)

    @resumable
    async def _keep_setpoint(self, saved: Setpoint | None, before: Setpoint | None) -> None:
        while True:
            self.bookmark(self._keep_setpoint, saved, before)
            await self.sleep(0.2)
            if self.connected and before and before == self._commanded != saved:
                await self.remember("setpoint", saved := before)
            before = self._commanded

    def command(self, q_rad: tuple[float, ...], width_m: float) -> None:
        super().command(q_rad, width_m)
        if self.connected:
            self._commanded = Setpoint(q_rad=q_rad, width_m=width_m)

    async def _next_reading(self) -> JointState | None:
        """An answer that has lain through a pause of this process is old."""
        reading = await super()._next_reading()
        self._reads_s = [*self._reads_s[-2:], self.now_s]
        return reading if self.now_s - self._reads_s[0] < JOINTS.stale_s else None

    def open(self) -> None:
        if len(self.arm_model.spec.home_rad) != len(LIMITS_DEG):
            raise DeviceError("a myCobot has six joints; `extends: mycobot280-kit` gives its URDF")
        self.line = Line(self.port, self.params.model)
        self._goal, self._old_error, self._echoes = self._delivered, 0, 0
        self._answers: dict[int, bytes] = {}  # the newest to each question
        self._poses: deque[tuple[float, ...]] = deque(maxlen=2)
        self._openings: deque[int] = deque(maxlen=STALL_READS)  # percent, since the fingers' last order
        self._sent: deque[bytes] = deque(maxlen=4)
        self._moves_due = self._grips_due = 0
        self._talk = self._converse()

    def close(self) -> None:
        self.line.close()

    def read(self) -> JointState | None:
        self.line.listen()
        return next(self._talk, None)

    def write(self, q_rad: tuple[float, ...], width_m: float) -> None:
        """It goes out before the next question, so that no setpoints pile up in the controller."""
        for joint, (angle, (low, high)) in enumerate(zip(q_rad, LIMITS_DEG, strict=True), 1):
            if not low <= round(math.degrees(angle), 2) <= high:  # as it goes on the wire
                raise DeviceError(
                    f"joint {joint} at {math.degrees(angle):.0f}° is outside its {low}° to {high}°; "
                    "`zenrig release` it and turn it back, and keep the URDF's limits within these"
                )
        if self._goal is None and not self._is_at(q_rad):
            raise DeviceError("the first setpoint is far from the arm; start from the measured pose")
        percent = self._percent(width_m)
        # The gate's first setpoint has the measured width, which would end a grip.
        if percent != self._percent(self._goal.width_m) if self._goal else abs(percent - self._opening) > 1:
            self._grip_goal, self._grips_due, self._grip_unsure = percent, SENDS, True
            self._openings.clear()
        self._goal, self._moves_due = Setpoint(q_rad=q_rad, width_m=width_m), SENDS

    def release(self) -> None:
        go_limp(self.line)
        self._goal = self._delivered = self._grip_goal = None

    def calibrate(self, person: Person) -> list[Check]:
        with closing(Line(self.port, self.params.model)) as line:
            return calibrate_mycobot(line, person)

    def examine(self) -> list[Check]:
        if not self._poses and not any(self.read() for _ in range(round(self.silence_s / WAIT_S))):
            return [Check("controller", "it does not answer", self.silence_advice)]
        powered = "on" if self._flag(wire.IS_POWERED) else "off until the first motion"
        checks = [
            Check("controller", f"the servos are {powered}"),
            Check("gripper", f"{self._opening}% open"),
        ]
        if self._old_error:
            fix = "clear whatever is in its way; the error has been reset"
            checks.append(Check("last error", wire.explain_error(self._old_error), fix))
        health = [self._answers.get(it) for it in (wire.VOLTAGES, wire.TEMPERATURES, wire.SERVO_FAULTS)]
        if all(health):
            checks += [_check_servo(*row) for row in zip(range(1, 7), *filter(None, health), strict=True)]
        return checks

    def _converse(self) -> Talk:
        """It yields once for each `read`, and has one question open at a time."""
        yield from self._greet()
        watched = [it for it in (wire.ERROR, wire.IS_POWERED, wire.NEWEST_WINS) if it in self._answers]
        state, count = None, 0
        while True:
            count += 1
            self._send_setpoint()
            answer = yield from self._ask(wire.ANGLES, state)
            state = self._state() if answer and self._believe(answer) else None
            if count % HEALTH_EVERY == 0:
                yield from self._ask(watched[count // HEALTH_EVERY % len(watched)], state)
                self._heed_health()
                state = None
            elif count % GRIPPER_EVERY == 0 or not self._fingers_rest():
                self._note_opening(answer := (yield from self._ask(wire.GRIPPER, state)))
                self._grip_unsure &= not answer or self._grips_due == SENDS
                state = None

    def _ask(
        self, command: int, state: JointState | None = None
    ) -> Generator[JointState | None, None, bytes]:
        """`state` is handed to the reader once the question is on its way."""
        if answer := (yield from self.line.ask(command, state)):
            self._answers[command] = answer
        return answer

    def _greet(self) -> Talk:
        while not (yield from self._ask(wire.IS_POWERED)):
            pass
        for _ in range(3):
            self.line.tell(wire.SET_NEWEST_WINS, 1)
            if (yield from self._ask(wire.NEWEST_WINS)) == b"\x01":
                break
        else:
            raise DeviceError("its firmware queues motions, so it would not stop; update it with myStudio")
        for question in (wire.ERROR, wire.VOLTAGES, wire.TEMPERATURES, wire.SERVO_FAULTS):
            yield from self._ask(question)
        if error := self._flag(wire.ERROR):
            self._old_error = error
            self.line.tell(wire.CLEAR_ERROR)
            self._answers[wire.ERROR] = b"\x00"
        self._opening = -1
        for _ in range(2 * STALL_READS):
            self._note_opening((yield from self._ask(wire.GRIPPER)))
            if self._fingers_rest():
                break
        if self._opening < 0:
            raise DeviceError("its gripper does not answer; check the cable at the wrist, with the power off")
        while len(self._poses) < 2:
            if answer := (yield from self._ask(wire.ANGLES)):
                self._believe(answer)
        if self._goal and not (self._flag(wire.IS_POWERED) and self._is_at(self._goal.q_rad)):
            self._goal = self._delivered = None
        if self._grip_unsure or self._grip_goal is None or self._grip_goal > self._opening + STALL_PERCENT:
            self._grip_goal = None
            self._goal = self._goal and Setpoint(q_rad=self._goal.q_rad, width_m=self._width_m)

    def _send_setpoint(self) -> None:
        if not self._goal:
            return
        if self._moves_due and not self._flag(wire.IS_POWERED):
            self.line.tell(wire.POWER_ON)
            self._answers[wire.IS_POWERED] = b"\x01"
        if self._moves_due:
            angles = wire.pack_angles(self._goal.q_rad)
            speed = min(100, math.ceil(120 * self.arm_model.spec.max_speed_rps / TOP_SPEED_RPS))
            self.line.tell(wire.MOVE, *angles, speed)
            self._delivered, self._moves_due = self._goal, self._moves_due - 1
            if angles not in self._sent:
                self._sent.append(angles)
        if self._grips_due and self._grip_goal is not None:
            self.line.tell(wire.GRIP, self._grip_goal, self.params.gripper_speed)
            self._grips_due -= 1

    def _believe(self, answer: bytes) -> bool:
        """With no checksum, a damaged reading shows only by being impossible."""
        pose = wire.unpack_angles(answer)
        if any(
            abs(math.degrees(angle)) > high + 15 for angle, (_, high) in zip(pose, LIMITS_DEG, strict=True)
        ):
            return False
        before = self._poses[-1] if self._poses else None
        self._poses.append(pose)
        if pose != before:  # an encoder never meets a moving setpoint to the last digit
            self._echoes = self._echoes + 1 if answer in self._sent else 0
        if self._echoes >= ECHOES and not self.params.accept_echo:
            raise DeviceError(
                "it reports its setpoints as its angles, so it may not be moving; switch it off and on"
            )
        return before is not None and _furthest(pose, before) < JUMP_RAD

    def _note_opening(self, answer: bytes) -> None:
        if answer and (percent := int.from_bytes(answer)) <= 100:  # 255: the gripper did not answer
            self._openings.append(percent)
            self._opening = percent

    def _fingers_rest(self) -> bool:
        return len(self._openings) == STALL_READS and max(self._openings) - min(self._openings) <= 1

    def _heed_health(self) -> None:
        if not self._flag(wire.IS_POWERED):
            self._goal = self._delivered = self._grip_goal = None
        if error := self._flag(wire.ERROR):
            raise DeviceError(f"{wire.explain_error(error)}; clear whatever is in its way")
        if not self._flag(wire.NEWEST_WINS):
            raise DeviceError("its controller has restarted; check its power supply")

    def _state(self) -> JointState:
        """It senses no load. Fingers squeeze if they have closed some way, and rest short of their goal."""
        goal, grip_goal = self._goal, self._grip_goal
        short = grip_goal is not None and grip_goal + STALL_PERCENT < self._opening < 100 - STALL_PERCENT
        return JointState(
            q_rad=self._poses[-1],
            width_m=self._width_m,
            loads=(0.0,) * len(LIMITS_DEG),
            grip_load=float(short and self._fingers_rest()),
            powered=goal is not None,
            target_rad=goal and goal.q_rad,
            target_width_m=goal and goal.width_m,
        )

    @property
    def _width_m(self) -> float:
        return self._opening / 100 * self.arm_model.spec.gripper.max_width_m

    def _is_at(self, q_rad: Sequence[float]) -> bool:
        return len(self._poses) == 2 and all(_furthest(q_rad, pose) < HELD_RAD for pose in self._poses)

    def _flag(self, question: int) -> int:
        return self._answers.get(question, b"\x00")[-1]

    def _percent(self, width_m: float) -> int:
        return min(max(round(100 * width_m / self.arm_model.spec.gripper.max_width_m), 0), 100)


def _furthest(these: Sequence[float], those: Sequence[float]) -> float:
    return max(abs(a - b) for a, b in zip(these, those, strict=True))


def _check_servo(joint: int, decivolts: int, temperature_c: int, faults: int) -> Check:
    named = [f"{name} fault" for bit, name in enumerate(SERVO_FAULTS) if faults >> bit & 1]
    fix = "hold the arm, switch it off, and let it cool" if named or temperature_c >= HOT_C else ""
    return Check(f"servo {joint}", ", ".join([f"{decivolts / 10:.1f} V", f"{temperature_c} °C", *named]), fix)
