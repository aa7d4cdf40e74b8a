"""The six servos of an SO-101, leader or follower, held to their calibration file."""

import math
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import Field

from ...core.builtin import builtin_files
from ...core.errors import ConfigError, DeviceError
from ...core.inputs import named_path
from ...core.runtime.home import home
from ..examination import Check
from ..link import SerialParams
from .feetech import STS3215, TURN, Bus, Settings, Status
from .so101_file import NAMES, Calibration, Joint

IDS = range(1, len(NAMES) + 1)
MAX_MISSES = 7  # replies lost, each after its retries, since the last whole reading
WARM_CELSIUS = 60  # a servo lets go at 70
LEAST_VOLTS = 4.6
ERRORS = {
    1: ("a supply voltage out of range", "use the supply that suits the servos: 5 V, or 12 V for 12 V ones"),
    2: ("a faulty encoder", "replace the servo"),
    4: ("overheating", "support the arm, switch it off and let it cool"),
    8: ("too much current", "free the joint, then switch the arm off and on"),
    32: ("an overload", "free the joint or lighten the load, then switch the arm off and on"),
}


class So101Params(SerialParams):
    # A LeRobot file, from the robot's folder. By default the one that `zenrig calibrate arm` keeps.
    calibration: Annotated[str, Field(min_length=1, max_length=1024)] | None = None

    def file(self, folder: Path, owner: str) -> Path:
        """`owner` is the robot's name, or NAME-leader."""
        named = self.calibration and named_path(folder, self.calibration)
        return named or _store() / f"{owner}.json"

    def file_in_force(self, folder: Path, owner: str, emulated: bool) -> Path | None:
        """Emulated servos have numbers of their own, unless the params name a file that is there."""
        file = self.file(folder, owner)
        return None if emulated and not (self.calibration and file.exists()) else file


class So101Servos:
    """Opening them writes nothing. `problem` says why their positions can't be used, if they can't."""

    def __init__(self, port: str, file: Path | None, command: str) -> None:
        """With no `file` the servos' own numbers count, as for an emulator. `command` calibrates them."""
        self.file, self._command, self._misses = file, command, 0
        filed = unreadable = None
        try:
            filed = Calibration.read(file) if file and file.exists() else None
        except ConfigError as error:  # the servos can still be examined and released
            unreadable = Check("calibration", str(error), f"mend the file, or run `{command}`")
        self.ids = filed.ids if filed else list(IDS)
        self.bus = Bus(port)
        try:
            self.settings = self.bus.settings(self.ids)
        except DeviceError:
            self.bus.close()
            raise
        self._calibration = filed if file else self._stored()
        if file and not file.exists() and file.parent == _store():
            self._borrow(file)
        self.problem = unreadable or self._absence(self.settings) or self._disagreement()

    @property
    def calibration(self) -> Calibration:
        if self.problem:
            raise DeviceError(f"{self.problem.finding}; {self.problem.fix}")
        assert self._calibration
        return self._calibration

    def read(self) -> list[Status] | None:
        """In the joints' order. None: a reply was lost, even on asking again."""
        found = self.bus.status(self.calibration.ids)
        absence = self._absence(found)
        self._misses = self._misses + len(self.ids) - len(found) if absence else 0
        if absence and self._misses >= MAX_MISSES:
            raise DeviceError(f"{absence.finding}; {absence.fix}")
        return None if absence else list(found.values())

    def examine(self) -> list[Check]:
        found = self.bus.status(self.ids)
        checks = [self._health(id_, status) for id_, status in found.items()]
        if problem := self._absence(found) or self.problem:
            return [*checks, problem]
        if doubts := self.calibration.doubts():
            return [*checks, Check("calibration", "; ".join(doubts), f"run `{self._command}`")]
        return [*checks, Check("calibration", f"the servos agree with {self.file or 'their emulator'}")]

    def release(self) -> None:
        self.bus.release(self.ids)
        if absence := self._absence(answering := self.bus.status(self.ids)):
            others = "the others are limp" if answering else "hold the arm and switch its power off"
            raise DeviceError(f"{absence.finding}, and so it may still have torque; {others}")

    def name(self, id_: int) -> str:
        return f"servo {id_} ({NAMES[self.ids.index(id_)]})"

    def close(self) -> None:
        self.bus.close()

    def _health(self, id_: int, status: Status) -> Check:
        state = f"{status.volts:.1f} V, {status.celsius} °C, torque {'on' if status.powered else 'off'}"
        errors = status.errors | (status.volts < LEAST_VOLTS) | 4 * (status.celsius >= WARM_CELSIUS)
        cause, fix = explain(errors)
        return Check(self.name(id_), f"{state}, {cause}" if cause else state, fix)

    def _absence(self, answering: Collection[int]) -> Check | None:
        if not (silent := [id_ for id_ in self.ids if id_ not in answering]):
            return None
        new = f"new servos get their ids from `{self._command}`"
        if not answering:
            fix = f"plug in the arm's power supply, and set the board's jumpers to USB; {new}"
            return Check("servos", f"no servo answers on {self.bus.port}", fix)
        names = ", ".join(map(self.name, silent))
        return Check("servos", f"no answer from {names}", f"check the cable into servo {silent[0]}; {new}")

    def _borrow(self, own: Path) -> None:
        """One arm serves several robot files. Its servos' eighteen numbers tell its file from any other."""
        for other in sorted(own.parent.glob("*.json")):
            with suppress(ConfigError):
                filed = Calibration.read(other)
                same_role = other.stem.endswith("-leader") == own.stem.endswith("-leader")
                present = filed.ids == list(self.settings)
                if (
                    same_role
                    and present
                    and not any(difference(self.settings[j.id], j) for j in filed.joints)
                ):
                    self.file, self._calibration = other, filed

    def _stored(self) -> Calibration | None:
        ranges = [(id_, it.offset, it.low, it.high) for id_, it in self.settings.items()]
        if not all(low < high < TURN for *_, low, high in ranges) or ranges[:1] == [(1, 0, 0, TURN - 1)]:
            return None
        return Calibration(
            tuple(Joint(id=i, homing_offset=o, range_min=low, range_max=high) for i, o, low, high in ranges)
        )

    def _disagreement(self) -> Check | None:
        run = f"run `{self._command}`"
        if not self._calibration:
            lacking = f", as {self.file} is not there" if self.file else ""
            fix = f"{run}, or name a LeRobot file as `calibration` in its params"
            return Check("calibration", f"the arm is not calibrated{lacking}", fix)
        for joint in self._calibration.joints:
            if cause := difference(self.settings[joint.id], joint):
                finding = f"{self.name(joint.id)} disagrees with {self.file}: {cause}"
                return Check("calibration", finding, f"name this arm's own file, or {run}")
        return None


def as_argument(robot: str, folder: Path) -> str:
    """How a command names a robot. A user's file may have inherited the name of a kit with other ports."""
    built_in = builtin_files("robot").get(robot)
    return robot if built_in and built_in.parent == folder else "ROBOT_FILE"


def explain(errors: int) -> tuple[str, str]:
    """The causes that a servo's error bits name, and the fix for the first."""
    named = [text for bit, text in ERRORS.items() if errors & bit]
    return " and ".join(cause for cause, _ in named), named[0][1] if named else ""


def difference(stored: Settings, joint: Joint) -> str:
    """How a servo differs from what its calibration takes it for."""
    if stored.model != STS3215:
        return f"it is model {stored.model}, not an STS3215"
    if stored.mode:
        return f"it is in mode {stored.mode}, in which it holds no position"
    if stored.offset != joint.homing_offset:
        apart_deg = abs(math.remainder(stored.offset - joint.homing_offset, TURN)) * 360 / TURN
        return f"its homing offset is {stored.offset}, not {joint.homing_offset}, or {apart_deg:.1f}° off"
    if (stored.low, stored.high) != (joint.range_min, joint.range_max):
        return f"its range is {stored.low} to {stored.high}, not {joint.range_min} to {joint.range_max}"
    return ""


def _store() -> Path:
    return home() / "arms"
