"""The arm's gate with all that it needs to remember: readings, the setpoint in force, and the latch."""

import math
from dataclasses import dataclass, field

from ..arm.model import ArmModel
from ..arm.solids import MAX_RAD
from ..messages.arm import GRIPPING, JointCommand, JointState
from ..messages.message import Origin
from ..messages.motion import Halt, Intervention
from ..messages.topics import CMD_JOINTS, JOINTS
from . import arm_rules as rules
from .arm_gate import SPEED_ROOM, Setpoint, furthest, gate, in_own_unit, strayed, trespass
from .commands import Precedence, sender_of
from .rules import STARTING
from .strain import Strain, eased

SAVED_S = 0.1  # of unused time that a setpoint may spend, since messages bunch up
PAUSE_S = 0.3  # of silence that ends a stream
OVERLOAD_S = 0.3
FRESH_S = 0.05  # a reading this old still says where moving fingers are
BEYOND_LIMIT_RAD = 0.35  # further than any real end stop
WRAPPED_RAD = 5.0  # from the setpoint, in one reading


@dataclass
class ArmGuard:
    """`holding` is what the driver must have. It is None while the motors are off."""

    model: ArmModel
    latch: Intervention | None = None
    latch_known: bool = False
    holding: Setpoint | None = None
    reading: JointState | None = None  # the last one that could be true
    read_s: float = -math.inf
    wrong: Intervention | None = None  # with the newest reading
    unloaded_s: float = -math.inf
    powered_s: float = -math.inf
    seen_s: float = -math.inf  # the capture time of the newest world model
    halt: Intervention | None = None  # it refuses the rest of the stream in which it arose
    late: Intervention | None = None
    command: JointCommand | None = None  # the last that passed, until a stop
    strain: Strain | None = None  # from a stop until the arm has eased off
    fingers_s: float = math.inf  # the first reading taken since then stops the fingers
    commanded_by: Origin | None = None
    offered_s: float = -math.inf
    passed_s: float = -math.inf
    spent_s: float = -math.inf  # the time up to which the allowed speed has been used
    precedence: Precedence = field(default_factory=Precedence)

    def __post_init__(self) -> None:
        self._variables = self.model.linkage.variables

    def read(self, reading: JointState, now_s: float) -> None:
        self.wrong = self._wrong_with(reading)
        if self.wrong:
            self._hold(self.wrong, now_s)
            return
        self.reading, self.read_s = reading, min(reading.stamp_s or now_s, now_s)
        if reading.powered:
            self.powered_s, self.holding = now_s, self.holding or self._adopted(reading)
        elif now_s - self.powered_s > PAUSE_S:
            self.holding = None
        self._ease(reading, now_s)
        safety, rest = self.model.spec.safety, (0.0,) * len(reading.loads)
        load, loaded = furthest(self.model, reading.loads, rest)
        if load <= safety.max_load or not self.command:
            self.unloaded_s = now_s
        if self.command and self.holding:
            error_rad, lagging = strayed(self.model, self.holding.q_rad, reading.q_rad)
            if now_s - self.unloaded_s > OVERLOAD_S:
                self._stop(rules.OVERLOAD(load, safety.max_load, loaded), now_s)
            elif error_rad > safety.max_tracking_rad and now_s - self.passed_s > CMD_JOINTS.stale_s:
                lag = rules.TRACKING(error_rad, safety.max_tracking_rad, lagging)
                self._stop(in_own_unit(self.model, lagging, lag), now_s)

    def offer(self, command: JointCommand, now_s: float) -> None:
        if not self.precedence.admits(command, now_s):
            return
        if (age_s := now_s - (command.stamp_s or now_s)) > CMD_JOINTS.stale_s:
            cause = f"setpoints from {sender_of(command)} arrive late"
            self.late, self.offered_s = rules.COMMAND_STALE(age_s, CMD_JOINTS.stale_s, cause), now_s
            return
        if now_s - self.offered_s > PAUSE_S or (command.origin == "person" != self.commanded_by):
            self.halt = None
        self.late, self.offered_s, self.commanded_by = None, now_s, command.origin
        if self.halt:
            self.halt = None if command.last else self.halt
        elif self.reading and not self._fault(now_s):
            self._judge(command, self.reading, now_s)

    def lose_contact(self, now_s: float) -> None:
        """Setpoints may have been lost. The stream ends, and the next reading says what the servos hold."""
        self.holding, self.strain, self.precedence.void_before_s = None, None, now_s
        self._stop(rules.CONTACT_LOST(), now_s)

    def set_latch(self, latch: Intervention | None, now_s: float) -> None:
        self.latch = latch and latch.model_copy(update={"at_s": now_s})
        self._void(now_s)

    def set_halt(self, halt: Halt | None, now_s: float) -> None:
        self.precedence.halting.heed(halt)
        if stop := self.precedence.halting.stop:
            self.precedence.void_before_s, self.commanded_by = now_s, None
            self._stop(stop, now_s)

    def decide(self, now_s: float) -> Intervention | None:
        """What keeps the arm from moving now."""
        self._stop_fingers()
        if now_s - self.offered_s > PAUSE_S:
            self.halt = self.late = self.commanded_by = None
        command, age_s = self.command, now_s - self.passed_s
        if fault := self._fault(now_s) or self.halt or self.late:
            return fault
        if command and not command.last and CMD_JOINTS.stale_s < age_s < 2 * PAUSE_S:
            cause = f"{sender_of(command)} fell silent while moving the arm"
            return rules.COMMAND_STALE(age_s, CMD_JOINTS.stale_s, cause)
        return None if self.commanded_by else self.precedence.halting.reason(now_s)

    def _judge(self, command: JointCommand, reading: JointState, now_s: float) -> None:
        spent_s = max(self.spent_s, now_s - SAVED_S)
        relied_s = now_s if command.seen_s is None else command.seen_s
        seen_age_s = now_s - max(self.seen_s, relied_s if relied_s <= now_s else -math.inf)
        refusal = gate(self.model, command, self.holding, reading, now_s - spent_s, seen_age_s)
        if self.holding and not refusal:
            refusal = self._objection(self.holding, command.q_rad, reading, now_s)
        if refusal:
            self._stop(refusal, now_s)
            return
        if self.holding is None:  # powering the motors must not move them
            self.holding, self.powered_s = Setpoint(reading.q_rad, self._width_m(reading.width_m)), now_s
        else:
            step_rad, _ = furthest(self.model, command.q_rad, self.holding.q_rad)
            self.spent_s = spent_s + step_rad / (SPEED_ROOM * self.model.spec.max_speed_rps)
            width_m = self.holding.width_m if command.width_m is None else command.width_m
            self.holding = Setpoint(command.q_rad, width_m)
            self.strain = None if step_rad else self.strain
            self.fingers_s = self.fingers_s if command.width_m is None else math.inf
        self.command, self.passed_s = command, now_s

    def _objection(
        self, held: Setpoint, q: tuple[float, ...], reading: JointState, now_s: float
    ) -> Intervention | None:
        """A tool's own rule, for a step that has passed all others."""
        return None

    def _void(self, now_s: float) -> None:
        """No setpoint from before this moment will run, even one that is still on its way."""
        self.precedence.void_before_s = now_s
        self._hold(None, now_s)

    def _stop(self, cause: Intervention | None, now_s: float) -> None:
        self.offered_s = now_s
        self._hold(cause, now_s)

    def _hold(self, cause: Intervention | None, now_s: float) -> None:
        """Moving fingers will stop too, and an arm that pushes against something will ease off."""
        command, self.halt, self.command = self.command, cause, None
        if command and self.holding:
            self.fingers_s = now_s - FRESH_S
            if cause and cause.rule in (rules.TRACKING.name, rules.OVERLOAD.name):
                self.strain = Strain(command, now_s)

    def _stop_fingers(self) -> None:
        """By an old reading they would open again, and drop what they have gripped since."""
        holding, reading = self.holding, self.reading
        if not reading or self.read_s < self.fingers_s:
            return
        self.fingers_s = math.inf
        if holding and reading.grip_load < GRIPPING and abs(reading.width_m - holding.width_m) > 0.003:
            self.holding = holding._replace(width_m=self._width_m(reading.width_m))

    def _ease(self, reading: JointState, now_s: float) -> None:
        model, holding, strain = self.model, self.holding, self.strain
        if not (holding and strain):
            self.strain = None
        elif strain.stalled(model, holding.q_rad, reading.q_rad, self.read_s, now_s):
            self.strain, q = None, eased(model, holding.q_rad, reading)
            near = strayed(model, reading.q_rad, holding.q_rad)[0] < 2 * model.spec.safety.max_tracking_rad
            command = strain.command.model_copy(update={"q_rad": q, "width_m": None})
            if near and not trespass(model, command, holding, reading.width_m):
                self.holding = holding._replace(q_rad=q)

    def _fault(self, now_s: float) -> Intervention | None:
        if self.latch or not self.latch_known:
            return self.latch or STARTING()
        return self._unknown(now_s)

    def _unknown(self, now_s: float) -> Intervention | None:
        """Why it is not known where the arm is."""
        if self.wrong or not self.reading:
            return self.wrong or rules.JOINTS_MISSING()
        age_s = now_s - self.read_s
        return rules.JOINTS_STALE(age_s, JOINTS.stale_s) if age_s > JOINTS.stale_s else None

    def _wrong_with(self, reading: JointState) -> Intervention | None:
        variables = self._variables
        if not len(reading.q_rad) == len(reading.loads) == len(variables):
            return rules.JOINTS_WRONG(detail=f"they are not of {len(variables)} joints")
        for value, joint, radian in zip(reading.q_rad, variables, self.model.radians, strict=True):
            beyond_rad = max(joint.lower - value, value - joint.upper, abs(value) - MAX_RAD + 1) / radian
            if beyond_rad > BEYOND_LIMIT_RAD:
                beyond = rules.JOINTS_WRONG(
                    beyond_rad, BEYOND_LIMIT_RAD, f"{joint.name} is beyond its travel"
                )
                return in_own_unit(self.model, joint.name, beyond)
        if self.holding and reading.powered:
            error_rad, name = strayed(self.model, reading.q_rad, self.holding.q_rad)
            if error_rad > WRAPPED_RAD:
                jump = rules.JOINTS_WRONG(error_rad, WRAPPED_RAD, f"{name} has jumped by a turn")
                return in_own_unit(self.model, name, jump)
        return None

    def _adopted(self, reading: JointState) -> Setpoint:
        """What the servos hold. Taking the measured pose instead would add their sag, and loosen a grip."""
        q, width_m = reading.target_rad or (), reading.target_width_m
        known = len(q) == len(reading.q_rad)
        if not known or strayed(self.model, q, reading.q_rad)[0] > self.model.spec.safety.max_tracking_rad:
            q = reading.q_rad
        if width_m is None:
            width_m = 0.0 if reading.grip_load >= GRIPPING else reading.width_m
        return Setpoint(q, self._width_m(width_m))

    def _width_m(self, width_m: float) -> float:
        return min(max(width_m, 0.0), self.model.spec.gripper.max_width_m)
