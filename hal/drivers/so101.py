"""The SO-101 follower: five joints and a gripper, each a Feetech STS3215."""

import math
from collections.abc import Mapping

from ...core.errors import DeviceError
from ...core.messages.arm import JointState
from ..arm import Arm
from ..examination import Check
from ..person import Person
from .feetech import TRIES, Register, Status
from .so101_calibration import calibrate_so101
from .so101_file import HINGE_M, TICK_RAD, Joint
from .so101_servos import So101Params, So101Servos, as_argument, explain

FULL = 1000  # of torque
STALL_NM = 2.9  # at 12 V. A weaker servo squeezes less than asked, never more
TOP_SPEED = 3100  # ticks a second, unloaded
ACCELERATION = 254  # the most, since setpoints come smooth
BEYOND_TICKS = 12  # the gears' play


class So101(Arm):
    """Any goal turns a servo's torque on, so none is sent unless the last reading found all six well."""

    Params = So101Params
    silence_s = 2.0
    servos: So101Servos
    _holding = False  # it outlasts a reconnection

    def open(self) -> None:
        file = self.params.file_in_force(self.folder, self.robot.name, self.robot.emulated)
        command = f"zenrig calibrate arm {as_argument(self.robot.name, self.folder)}"
        self.servos = So101Servos(self.port, file, command)
        self._last: list[Status] | None = None
        self._fresh = False
        self._wanted: dict[int, int] = {}  # the goals, by id

    def read(self) -> JointState | None:
        statuses = self.servos.read()
        self._fresh = statuses is not None
        if statuses is None:
            return None
        if not all(status.powered and not status.errors for status in statuses):
            self._wanted = {}
        self._check(statuses)
        self._last, calibration = statuses, self.servos.calibration
        positions, goals = [it.position for it in statuses], [it.goal for it in statuses]
        if self._wanted and goals != list(self._wanted.values()):  # no servo confirms a write
            self._aim(self._wanted)
        powered, loads = all(it.powered for it in statuses), list(map(_load, statuses, calibration.joints))
        return JointState(
            q_rad=calibration.q_rad(positions),
            width_m=calibration.width_m(positions),
            loads=tuple(loads[:-1]),
            grip_load=-loads[-1] * FULL / self._grip_limit(),
            powered=powered,
            target_rad=calibration.q_rad(goals) if powered else None,
            target_width_m=calibration.width_m(goals) if powered else None,
        )

    def write(self, q_rad: tuple[float, ...], width_m: float) -> None:
        if not self._last:
            return
        if not all(status.powered for status in self._last):
            return self._power()
        positions = self.servos.calibration.positions(q_rad, width_m)
        self._wanted = dict(zip(self.servos.ids, positions, strict=True))
        if self._fresh:
            self._aim(self._wanted)

    def release(self) -> None:
        self._last, self._holding, self._wanted = None, False, {}
        self.servos.release()

    def calibrate(self, person: Person) -> list[Check]:
        file = None if self.robot.emulated else self.params.file(self.folder, self.robot.name)
        return calibrate_so101(self.port, file, person)

    def examine(self) -> list[Check]:
        return self.servos.examine()

    def close(self) -> None:
        if hasattr(self, "servos"):
            self.servos.close()

    def _check(self, statuses: list[Status]) -> None:
        """An arm that comes back with no torque at all may have been switched off on purpose."""
        servos, powered = self.servos, [status.powered for status in statuses]
        was_holding, self._holding = self._holding and bool(self._last or any(powered)), all(powered)
        limp = {
            id_: it for id_, it in zip(servos.ids, statuses, strict=True) if was_holding and not it.powered
        }
        # A servo that has restarted has the goal 0. One that let go to protect itself is left alone.
        if reset := {id_: it for id_, it in limp.items() if it.goal == 0 and not it.errors}:
            self._hold(reset)
            raise DeviceError(
                f"{', '.join(map(servos.name, reset))} restarted, and holds where it then was; "
                "the supply dipped, so check its plug and that it gives enough current"
            )
        for id_, status in zip(servos.ids, statuses, strict=True):
            if status.errors and (trouble := explain(status.errors))[0]:
                raise DeviceError(f"{servos.name(id_)} reports {'; '.join(trouble)}")
        if limp:
            raise DeviceError(f"{servos.name(min(limp))} has let go; support the arm, and check its supply")

    def _power(self) -> None:
        """Limp joints hold where they are at this moment, whatever the setpoint."""
        for _ in range(TRIES + 1):
            if statuses := self.servos.read():
                limp = {id_: it for id_, it in zip(self.servos.ids, statuses, strict=True) if not it.powered}
                if not limp:
                    self._last, self._holding = statuses, True
                    return
                self._hold(limp)
        raise DeviceError("the servos' torque does not come on; check the arm's supply and cables")

    def _hold(self, limp: Mapping[int, Status]) -> None:
        for id_, status in limp.items():
            stored = self.servos.settings[id_]
            if (beyond := max(stored.low - status.position, status.position - stored.high)) > BEYOND_TICKS:
                raise DeviceError(
                    f"{self.servos.name(id_)} is {math.degrees(beyond * TICK_RAD):.0f}° beyond its "
                    "calibrated range, and would jump there; move it back by hand, or calibrate the arm again"
                )
        bus = self.servos.bus
        bus.write(Register.MAX_ACCELERATION, dict.fromkeys(limp, (ACCELERATION,)))
        self._aim({id_: status.position for id_, status in limp.items()})
        # Had the goal been lost on the wire, the torque would send the joint to its old one.
        taken = [id_ for id_, now in bus.status(limp).items() if abs(now.goal - now.position) <= BEYOND_TICKS]
        bus.write(Register.TORQUE, dict.fromkeys(taken, (1,)))

    def _aim(self, goals: Mapping[int, int]) -> None:
        """The torque limits go with every goal, since a restart of a servo forgets them."""
        limits = {id_: stored.max_torque for id_, stored in self.servos.settings.items()}
        limits[self.servos.ids[-1]] = self._grip_limit()
        rows = {id_: (ACCELERATION, goal, 0, 0, limits[id_]) for id_, goal in goals.items()}
        self.servos.bus.write(Register.MOTION, rows)

    def _grip_limit(self) -> int:
        """What gives `max_force_n`, but under the load at which the servo latches an overload."""
        stored, force_n = self.servos.settings[self.servos.ids[-1]], self.arm_model.spec.gripper.max_force_n
        wanted = round(FULL * force_n * HINGE_M[1] / STALL_NM)
        return max(min(wanted, stored.max_torque, 10 * stored.overload_percent - 10), 1)


def _load(status: Status, joint: Joint) -> float:
    """A share of the stall torque. Part of a turning motor's duty only meets its back EMF."""
    share = max(abs(status.duty) / FULL - abs(status.speed) / TOP_SPEED, 0.0)
    pull = joint.angle_rad(status.goal) - joint.angle_rad(status.position)
    return math.copysign(share, pull) if status.powered else 0.0
