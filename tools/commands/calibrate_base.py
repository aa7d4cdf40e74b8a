"""zenrig calibrate base"""

import math
import sys
from pathlib import Path
from typing import Any

import yaml

from ...core.calibration.base_fit import Fit
from ...core.calibration.base_sides import (
    Seen,
    corrections,
    forwards_by_accelerometer,
    left_by_gyro,
    mask_of_the_same_beams,
)
from ...core.calibration.quality import PoorSet
from ...core.errors import ConfigError, ZenrigError
from ...core.robot import Robot, read_robot
from ...core.robot_edit import Saved, save_values, with_edits
from ...core.runtime.home import edited_robots, find_stack
from ...core.runtime.recording import read_setup
from ..calibration.base_drive import measuring, room_needed_m, showing
from ..calibration.person import Keyboard
from ..terminal import Json, StackName, note, report
from .orders import perform

QUESTION = """\
What did the robot do? Its front is the end that should lead, and left is anticlockwise from above.
  1  drove forwards, then turned left      2  drove forwards, then turned right
  3  drove backwards, then turned left     4  drove backwards, then turned right
Type the number, or `again`:"""
ANSWERS = {"1": Seen(True, True), "2": Seen(True, False), "3": Seen(False, True), "4": Seen(False, False)}


def calibrate_base(*, yes: bool = False, name: StackName = None, json: Json = False) -> None:
    """Drive the running robot a little, and write its wiring, wheels and lidar mount to its file.

    It needs open floor with walls or furniture in sight, and no map. Ctrl-C or `zenrig stop` ends it.

    Parameters
    ----------
    yes
        Move without asking first. With no terminal, the IMU must then tell front and left.
    """
    folder, status = find_stack(name)
    if "role" in status:
        raise ConfigError(f"{folder.name} is attached; calibrate it on its own machine, where its file lies")
    robot, file = read_setup(Path(status["setup"]))[0].robot, Path(status["robot_file"])
    if not robot.has_base:
        raise ConfigError(f"{robot.name} has no base; see `zenrig calibrate --help`")
    keeps = with_edits(read_robot(file), edited_robots()).validate(Robot).simulated or not robot.simulated
    _get_consent(robot, yes)
    try:
        found = perform(folder.name, measuring(robot))
        seen, witness = _settle_sides(folder.name, robot, found)
    except ZenrigError as error:
        raise type(error)(f"{error}. Nothing was written.") from None
    values = corrections(robot, found.geometry, seen)
    lines = [*_findings(robot, values), _quality(found), f"Front and left are as {witness} found them."]
    if robot.lidar.self_mask and "self_mask" not in values["lidar"]:
        mask = mask_of_the_same_beams(robot.lidar, values["lidar"]["pose"][2], mirrored=not seen.left)
        note(
            "`lidar.self_mask` stays, and will hide other beams. If the robot then sees its own parts, "
            f"make it {yaml.safe_dump(mask, default_flow_style=True, width=math.inf).strip()}"
        )
    try:
        saved = save_values(file, edited_robots(), values, back_up=True) if keeps else None
    except ConfigError as error:
        raise ConfigError(f"{error}\nThe values were:\n{yaml.safe_dump(values, sort_keys=False)}") from None
    document = {
        "success": True,
        "values": values,
        "witness": witness,
        "legs": {"used": len(found.legs), "dropped": found.dropped, "miss_m": found.miss_m},
        "file": saved and str(saved.file),
        "backup": saved and saved.backup and str(saved.backup),
    }
    report(json, document, "\n".join((*lines, _outcome(file, saved))))


def _get_consent(robot: Robot, yes: bool) -> None:
    if not sys.stdin.isatty():
        if not yes:
            raise ConfigError("this drives the robot, so it asks first: use a terminal, or give --yes")
        if not robot.imu:
            raise ConfigError(f"{robot.name} has no IMU, so a person must say how it moved: use a terminal")
    note(
        f"{robot.name} will turn and drive to and fro, slowly, for about three minutes. It needs level "
        f"floor, clear for {room_needed_m(robot):.1f} m all round, with no stairs or edge near: the lidar "
        "can't see those. Its wiring is not known yet, so stay by its power switch. Ctrl-C stops it."
    )
    if not yes and not Keyboard().agrees("May it move?"):
        raise ZenrigError("nothing was done")


def _settle_sides(name: str, robot: Robot, found: Fit) -> tuple[Seen, str]:
    """A person counts for more than an IMU, which may be mounted wrongly too."""
    forwards, left = forwards_by_accelerometer(found), left_by_gyro(found)
    felt = None if forwards is None or left is None else Seen(forwards, left)
    if felt and (robot.simulated or not sys.stdin.isatty()):
        return felt, "the IMU"
    if not sys.stdin.isatty():
        raise PoorSet("the IMU can't tell front and left; run this at a terminal, and say what you see")
    Keyboard().ask("The robot will drive and turn once more, and you must say which way. Get ready to watch.")
    answer = "again"
    while True:
        if answer == "again":
            perform(name, showing(robot, found.geometry))
        if seen := ANSWERS.get(answer := Keyboard().answer(QUESTION)):
            if left in (None, seen.left):
                return seen, "you"
            note(
                f"The gyro felt a turn to the {'left' if left else 'right'}. If you are sure, the IMU is "
                "upside down and would mislead the robot: press Ctrl-C, turn it over, and calibrate again."
            )


def _findings(robot: Robot, values: dict[str, dict[str, Any]]) -> list[str]:
    base, lidar = values["base"], values["lidar"]
    faults = [name.replace("_", " ") for name, wrong in base["wiring"].items() if wrong]

    def mount(x_m: float, y_m: float, yaw_rad: float, upside_down: bool) -> str:
        return (
            f"at {x_m:.3f}, {y_m:.3f} m, turned {math.degrees(yaw_rad):.1f}°" + ", upside down" * upside_down
        )

    return [
        f"Wiring        {', '.join(faults) or 'straight'}",
        f"Wheel radius  {base['wheel_radius_m']:.4f} m (was {robot.base.wheel_radius_m:.4f})",
        f"Track         {base['track_m']:.4f} m (was {robot.base.track_m:.4f})",
        f"Lidar         {mount(*lidar['pose'], upside_down=lidar['upside_down'])} "
        f"(was {mount(*robot.lidar.pose, robot.lidar.upside_down)})",
    ]


def _quality(found: Fit) -> str:
    return (
        f"Check         {len(found.legs)} legs, each left out in turn, miss by {1000 * found.miss_m:.0f} mm "
        f"RMS; {found.dropped} dropped. Standard error {found.spread:.1%}, "
        f"{math.degrees(found.spread_rad):.1f}°"
    )


def _outcome(file: Path, saved: Saved | None) -> str:
    if saved is None:
        return f"Nothing was written: this run is emulated, and {file} is a real robot's."
    undo = "it held these values already" if saved.file == file else "deleting that file undoes it"
    undo = f"the old one is {saved.backup}" if saved.backup else undo
    return (
        f"Saved in {saved.file}; {undo}.\nThe running robot still has the old values, and a map that it is "
        "making is spoilt. Run `zenrig down`, and start it again. `zenrig drive 0.1 0.5` should then "
        "curve forwards and to the left."
    )
