"""The reBot B601-RS. It has no brakes, so only `release` disables a motor, and no live mode is changed."""

import math
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Annotated

import numpy as np
from can import VALID_INTERFACES
from pydantic import Field, field_validator

from ...core.arm.gravity import holding_torques_nm
from ...core.config import Config
from ...core.errors import DeviceError, unknown_name
from ...core.messages.arm import JointState
from ...core.runtime.tasks import resumable
from ..arm import Arm
from ..can_port import CanPort, Frame, SlcanPort
from ..examination import Check
from ..person import GOING_LIMP, Person
from . import robstride as rs
from .rebot_calibration import BEYOND_RAD, find_zeros, name_new_motor
from .robstride import Motors, Silent, Status

SCALES = {1: rs.RS06, 2: rs.RS06, 3: rs.RS06, 4: rs.RS00, 5: rs.RS00, 6: rs.RS00, 7: rs.RS00}
GRIPPER = 7
KP, KD = (50, 150, 150, 50, 50, 50), (3, 10, 10, 5, 4, 4)  # Seeed's
# From Seeed's URDF, for the link after each joint: kg, and the centre. The last includes the gripper.
MASSES = (
    (0.4655, 0.0082, 0.0012, 0.0331),
    (1.552, -0.1179, -0.0034, -0.0272),
    (1.252, 0.1034, -0.0664, -0.0271),
    (0.46, 0.0476, -0.0441, -0.0314),
    (0.2012, 0.0114, 0, 0.038),
    (0.9004, 0, 0, 0.0567),
)
GRIP_LEAD_M = 0.006  # the fingers' setpoint stays this near to them, and pulls with `max_force_n` there
GRIP_KD = 0.1
WAIT_S = 0.02
NEAR_RAD = 0.05  # between a limp joint and its first setpoint
AGREE_RAD = 0.25  # between a motor's two reports of its position, a period apart
FADE_STEPS = 100  # of WAIT_S
MISSES = 10  # reads in a row
WARM_C, HOT_C = 80, 120  # the motor switches itself off at about 145
WARN_S = 5.0
LEAST_V = 40
COOL = "park the arm, and let it cool"
SWITCH_OFF = "hold the arm, and switch it off"


class Rebot(Arm):
    class Params(Config):
        port: Annotated[str, Field(min_length=1, max_length=1024)] = "can0"
        interface: str = "socketcan"  # `slcan`, or another of python-can's
        open_rad: Annotated[float, Field(ge=1, le=5.8)] = 4.9  # of motor 7, at `gripper.max_width_m`
        payload_kg: Annotated[float, Field(ge=0, le=2.5)] = 0.0  # fixed to the hand, such as a camera

        @field_validator("interface")
        @classmethod
        def _is_known(cls, interface: str) -> str:
            if interface not in VALID_INTERFACES:
                raise ValueError(unknown_name("CAN interface", interface, sorted(VALID_INTERFACES)))
            return interface

    silence_s = 1.0
    silence_advice = "check the 48 V supply and the CAN cable"
    _statuses: Sequence[Status] = ()

    async def start(self) -> None:
        if reading := super().start():
            self.spawn(reading)
        await self._warn_of_heat()

    @resumable
    async def _warn_of_heat(self) -> None:
        """A motor that overheats lets go, so people hear of it while the arm can still be parked."""
        while True:
            self.bookmark(self._warn_of_heat)
            await self.sleep(WARN_S)
            temperatures_c = await self.off_loop(
                lambda: [it.temperature_c for it in self._statuses], list[float]
            )
            for motor, temperature_c in zip(SCALES, temperatures_c, strict=False):
                if self.connected and temperature_c >= WARM_C:
                    self.warn(f"motor {motor} is at {temperature_c:.0f} °C; {COOL}")

    def open(self) -> None:
        model, params = self.arm_model, self.params
        if len(model.spec.home_rad) != len(KP):
            raise DeviceError("a reBot has six joints; `extends: rebot-kit` gives its URDF")
        self._masses = np.array([*MASSES, (params.payload_kg, 0, 0, -model.spec.gripper.finger_length_m)])
        self._travel = [*((it.lower, it.upper) for it in model.linkage.variables), (0.0, params.open_rad)]
        self._m_per_rad = model.spec.gripper.max_width_m / params.open_rad
        self._grip_nm = model.spec.gripper.max_force_n * self._m_per_rad
        self._holding: list[Frame] = []  # the joints' last orders
        self._target: tuple[float, ...] | None = None
        self._width_m: float | None = None
        self._turns_rad: list[float] = []  # what each motor counts beyond its joint's angle
        self._told, self._misses = False, 0
        self.motors = self._connect()
        try:
            self._timeouts = self.motors.get(rs.CAN_TIMEOUT)
            self._modes = self.motors.get(rs.RUN_MODE)
            self._statuses = self._poll()
            self._locate()
        except DeviceError:
            self.close()
            raise

    def close(self) -> None:
        self.motors.port.close()

    def read(self) -> JointState | None:
        try:
            if not self._told:
                self._statuses = self._poll()
            self._told = False
            self._locate()
        except Silent:
            self._misses += 1
            if self._misses >= MISSES:
                raise
            return None
        self._misses = 0
        for motor, status, mode in zip(SCALES, self._statuses, self._modes, strict=True):
            if trouble := _trouble(status, mode):
                raise DeviceError(f"motor {motor} {'; '.join(trouble)}")
        return self._state()

    def write(self, q_rad: tuple[float, ...], width_m: float) -> None:
        limp = [] if all(status.enabled for status in self._statuses) else self._prepare(q_rad)
        self._holding = self._orders(q_rad)
        self._target, self._width_m = q_rad, width_m
        if limp:  # the order goes first, or a motor would wake to the one that it had when it was disabled
            self._poll()
            self.motors.tell([rs.order(rs.ENABLE, motor) for motor in limp])
        with suppress(Silent):  # `read` sends it again
            self._statuses, self._told = self._poll(), True

    def release(self) -> None:
        """Its weight passes slowly to whoever holds it, and the two joints that carry it let go last."""
        self._statuses = self._poll()
        self._locate()
        if any(status.enabled for status in self._statuses):
            held = self._held(tuple(self._angles[:-1]), self._statuses[:-1])
            for left in reversed(range(FADE_STEPS)):
                self.motors.tell(self._orders(held, left / FADE_STEPS))
                self.motors.rest(1)
        self._holding = []
        for group in ((1, 4, 5, 6, GRIPPER), (2, 3)):
            self.motors.tell([rs.order(rs.DISABLE, motor) for motor in group])
        if holding := [motor for motor, status in zip(SCALES, self._poll(), strict=True) if status.enabled]:
            raise DeviceError(f"motor {holding[0]} stays enabled; {SWITCH_OFF}")

    def calibrate(self, person: Person) -> list[Check]:
        self.motors = self._connect()
        with closing(self):
            name_new_motor(self.motors, person)
        self.open()
        with closing(self):
            if any(status.enabled for status in self._statuses):
                person.ask(GOING_LIMP)
                self.release()
            return find_zeros(self.motors, self._travel, person)

    def examine(self) -> list[Check]:
        self._statuses = self._poll()
        self._locate()
        checks, volts = [], self.motors.get(rs.VOLTAGE)
        for index, (motor, status) in enumerate(zip(SCALES, self._statuses, strict=True)):
            (low, high), angle = self._travel[index], self._angles[index]
            problem, fix = _trouble(status, self._modes[index]) or ("", "")
            if not fix and not low - BEYOND_RAD < angle < high + BEYOND_RAD:
                problem, fix = "is beyond its travel", "set its zero with `zenrig calibrate arm`"
            elif not fix and status.temperature_c >= WARM_C:
                problem, fix = "is hot", COOL
            elif not fix and volts[index] < LEAST_V:
                problem, fix = "has too little voltage", "use the 48 V supply"
            facts = f"{angle:.2f} rad, {volts[index]:.1f} V, {status.temperature_c:.0f} °C"
            state = problem or ("holds" if status.enabled else "is limp")
            checks.append(Check(f"motor {motor}", f"{state}: {facts}", fix))
        if armed := [str(motor) for motor, ticks in zip(SCALES, self._timeouts, strict=True) if ticks]:
            finding = f"it was armed on motor {', '.join(armed)}, which would drop the arm if the host paused"
            fix = "zenrig clears it until the power is cut; store 0 in parameter 0x7028 with Seeed's tool"
            checks.append(Check("CAN timeout", finding, fix))
        return checks

    def _connect(self) -> Motors:
        if self.robot.emulated or self.params.interface == "slcan":
            return Motors(SlcanPort(self.port, WAIT_S), SCALES)
        return Motors(CanPort(self.params.interface, self.port, WAIT_S), SCALES)

    def _orders(self, q_rad: tuple[float, ...], share: float = 1.0) -> list[Frame]:
        """They ask for no speed, so a joint whose host dies stays where it was sent."""
        weight_nm = holding_torques_nm(self.arm_model, q_rad, self._masses).tolist()
        rows = zip(SCALES, q_rad, self._turns_rad, KP, KD, weight_nm, strict=False)
        return [
            rs.mit(motor, SCALES[motor], q + turns, 0, share * kp, kd, share * nm)
            for motor, q, turns, kp, kd, nm in rows
        ]

    def _poll(self) -> list[Status]:
        """A motor tells its status only in answer to an order. Clearing its timeout changes no torque."""
        if not self._holding or self._width_m is None:
            return self.motors.tell([rs.setting(motor, rs.CAN_TIMEOUT, 0) for motor in SCALES])
        lead_rad, at_rad = GRIP_LEAD_M / self._m_per_rad, self._angles[-1]
        to_rad = min(max(self._width_m / self._m_per_rad, at_rad - lead_rad), at_rad + lead_rad)
        kp = self._grip_nm / lead_rad
        grip = rs.mit(GRIPPER, SCALES[GRIPPER], to_rad + self._turns_rad[-1], 0, kp, GRIP_KD, 0)
        return self.motors.tell([*self._holding, grip])

    def _locate(self) -> None:
        """A motor wakes between 0 and 2π, so a limp one is taken to be in the turn nearest to its travel."""
        counted, turns_rad = self.motors.get(rs.POSITION), []
        for index, (status, (low, high)) in enumerate(zip(self._statuses, self._travel, strict=True)):
            if not abs(counted[index] - status.position_rad) < AGREE_RAD:
                raise Silent(f"motor {index + 1} reports two different positions; {SWITCH_OFF} and on")
            nearest = math.tau * round((counted[index] - (low + high) / 2) / math.tau)
            turns_rad.append(self._turns_rad[index] if status.enabled and self._turns_rad else nearest)
        self._turns_rad = turns_rad
        self._angles = [angle - turns for angle, turns in zip(counted, turns_rad, strict=True)]

    def _prepare(self, q_rad: tuple[float, ...]) -> list[int]:
        """The motors that are limp now. They may have lost their power, and with it all that was set."""
        self._holding = []
        self._statuses = self._poll()
        self._locate()
        limp = [motor for motor, status in zip(SCALES, self._statuses, strict=True) if not status.enabled]
        for motor, wanted, angle in zip(SCALES, q_rad, self._angles, strict=False):
            if motor in limp and abs(wanted - angle) > NEAR_RAD:
                raise DeviceError(f"motor {motor} is limp, and far from its setpoint; start from where it is")
        modes = self.motors.get(rs.RUN_MODE)
        self.motors.tell([rs.setting(motor, rs.RUN_MODE, 0) for motor in limp if modes[motor - 1]])
        self.motors.tell([rs.setting(GRIPPER, rs.TORQUE_LIMIT, 1.5 * self._grip_nm)])
        self._modes = self.motors.get(rs.RUN_MODE)
        if any(self._modes) or any(self.motors.get(rs.CAN_TIMEOUT)):
            raise DeviceError("a motor keeps its CAN timeout or its mode; set both to 0 with Seeed's tool")
        return limp

    def _state(self) -> JointState:
        q_rad, (*joints, gripper) = tuple(self._angles[:-1]), self._statuses
        powered = all(status.enabled for status in self._statuses)
        if not powered:
            self._holding, self._target, self._width_m = [], None, None
        return JointState(
            q_rad=q_rad,
            width_m=self._angles[-1] * self._m_per_rad,
            loads=tuple(it.torque_nm / SCALES[motor].torque_nm for motor, it in enumerate(joints, 1)),
            grip_load=-gripper.torque_nm / self._grip_nm,
            powered=powered,
            target_rad=self._target or (self._held(q_rad, joints) if powered else None),
            target_width_m=self._width_m,
        )

    def _held(self, q_rad: tuple[float, ...], joints: Sequence[Status]) -> tuple[float, ...]:
        """The setpoint under which each motor gives the torque that it gives now."""
        weight_nm = holding_torques_nm(self.arm_model, q_rad, self._masses).tolist()
        rows = zip(q_rad, joints, weight_nm, KP, KD, strict=True)
        return tuple(q + (it.torque_nm - nm + kd * it.speed_rps) / kp for q, it, nm, kp, kd in rows)


def _trouble(status: Status, mode: float) -> tuple[str, str] | None:
    """What keeps a motor from being used, and the fix."""
    if status.faults:
        return f"reports {' and '.join(status.faults)}", f"{SWITCH_OFF} and on"
    if status.temperature_c >= HOT_C:
        return f"is over {HOT_C} °C and will soon let go", f"{SWITCH_OFF} to cool"
    if status.enabled and mode:
        return "holds in another program's mode, and a change would drop the arm", f"{SWITCH_OFF} and on"
    return None
