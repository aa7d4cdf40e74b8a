"""zenrig new"""

import json as json_module
import os
import re
import shlex
import unicodedata
from pathlib import Path
from string import Template
from typing import Any

from ...core.builtin import builtin_files, locate
from ...core.errors import ConfigError
from ...core.robot import Robot, load_robot
from ..terminal import Json, report

TEMPLATES = Path(__file__).parents[1] / "templates"
LIVE_CAMERAS = ("webcam", "realsense", "orbbec")


def new(folder: Path, /, *, robot: str = "rover", json: Json = False) -> None:
    """Make a folder for a robot of your own: its file, a node, a skill, a scenario and a test.

    Parameters
    ----------
    folder
        Where. It may exist, but no file in it is ever overwritten.
    robot
        The built-in robot, kit or robot file to begin from.
    """
    folder, parent, name = folder.expanduser(), locate("robot", robot).resolve(), _name_for(folder)
    spec = load_robot(parent)
    kind = "base" if spec.has_base else "arm"
    devices = "".join(_device(spec, section) for section in Robot.model_fields)
    pages = [] if spec.simulated else [f"{kind}/real.md"]
    pages += ["arm/leader.md"] if pages and spec.leader else []
    fields = {
        "name": name,
        "parent": _yaml(robot if robot in builtin_files("robot") else str(parent)),
        "sections": _body(spec) + devices + _cameras(spec),
        "node": "clearance" if spec.has_base else "effort",
        "skills": _yaml([*(str(parent.parent / file) for file in spec.skills), "my_skills.py"]),
        "emulate": "" if spec.simulated else " --emulate",
        "real": "".join((TEMPLATES / page).read_text() for page in pages),
    }
    templates = sorted((*TEMPLATES.glob("both/*.in"), *TEMPLATES.glob(f"{kind}/*.in")))
    files = {folder / each.stem: Template(each.read_text()).substitute(fields) for each in templates}
    create_files(folder, files)
    place = str(folder) if folder.is_absolute() else f"./{folder}"
    text = (
        f"Made {', '.join(sorted(file.name for file in files))} in {folder}.\n"
        f"Next: `cd {shlex.quote(place)}`, then `zenrig run scenario.yaml`. README.md has the rest."
    )
    report(json, {"success": True, "name": name, "files": [*map(str, files)]}, text)


def _name_for(folder: Path) -> str:
    """The folder's own, as far as a name may hold it."""
    plain = unicodedata.normalize("NFKD", folder.resolve().name).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_-]+", "-", plain).strip("-_")[:32] or "robot"


def _body(robot: Robot) -> str:
    if not robot.has_base or robot.body.footprint:
        return ""
    sizes = "".join(f"  {key}: {_yaml(size)}\n" for key, size in robot.body if key != "footprint")
    return f"\nbody:  # measure it, with all that sticks out: the safety gate keeps this clear\n{sizes}"


def _device(robot: Robot, section: str) -> str:
    """What differs from one build of a kit to the next: its ports, and what calibration measures."""
    spec, lines = robot.devices.get(section), []
    if spec and spec.driver != "sim" and spec.params:
        is_serial = str(spec.params.get("port")).startswith("/dev/")
        hints = {"port": "  # fill in yours" + "; a name in /dev/serial/by-id outlasts a replug" * is_serial}
        lines += ["params:", *(f"  {key}: {_yaml(x)}{hints.get(key, '')}" for key, x in spec.params.items())]
    if spec and section == "base":
        lines += [
            f"wheel_radius_m: {_yaml(robot.base.wheel_radius_m)}  # `zenrig calibrate base` measures these",
            f"track_m: {_yaml(robot.base.track_m)}  # between the wheels",
        ]
    if spec and section == "lidar":
        lines += [f"pose: {_yaml(robot.lidar.pose)}  # x ahead and y left of the axle's middle, then yaw"]
    body = "".join(f"  {line}\n" for line in lines)
    return f"\n{section}:  # driver: {spec.driver}\n{body}" if spec and lines else ""


def _cameras(robot: Robot) -> str:
    entries = "".join(
        f"  {name}:\n"
        f"    driver: {spec.driver}  # or {', '.join(it for it in LIVE_CAMERAS if it != spec.driver)}\n"
        "    # params: {device: 0}  # which webcam; zenrig's docs/hardware-cameras.md has the rest\n"
        f"    xyz_m: {_yaml(spec.xyz_m)}  # roughly: x ahead of the arm's foot, y left and z up\n"
        f"    looks_at_m: {_yaml(spec.looks_at_m)}\n"
        for name, spec in robot.cameras.items()
        if spec.driver in LIVE_CAMERAS and spec.on == "base" and not spec.params
    )
    return f"\ncameras:\n{entries}" if entries else ""


def _yaml(value: Any) -> str:
    return json_module.dumps(value, ensure_ascii=False)


def create_files(folder: Path, files: dict[Path, str]) -> None:
    """All of them or none."""
    if taken := [file.name for file in files if os.path.lexists(file)]:
        raise ConfigError(f"{folder} already holds {', '.join(taken)}; name another folder")
    made = []
    try:
        for file, text in files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("x", encoding="utf-8") as stream:
                made.append(file)
                stream.write(text)
    except OSError as error:
        for file in made:
            file.unlink()
        raise ConfigError(f"{folder}: can't be the new folder: {error.strerror}") from None
