"""zenrig service"""

import os
import pwd
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from ...core.builtin import locate
from ...core.errors import ConfigError
from ...core.files import check_writable, read_bytes, write_atomically
from ...core.robot import Robot, read_robot
from ...core.runtime.blueprint import load_blueprints
from ...core.runtime.emulation import emulated, with_emulators
from ...core.runtime.home import RunFolder, home
from ...core.runtime.stack import world_of
from ...core.world_file import load_world
from ..compile import compile_kernels
from ..systemd import HEADER, device_groups, unit_text
from ..terminal import Json, note, parse_pose, report
from .up import up

KEPT_VARIABLES = ("PYTHONPATH", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME")


def service(
    *arguments: Annotated[str, Parameter(allow_leading_hyphen=True)],
    output: Annotated[Path | None, Parameter(name=("--output", "-o"))] = None,
    may_move: bool = False,
    json: Json = False,
) -> None:
    """Write a systemd unit that runs `zenrig up` at boot, and say how to install it. It installs nothing.

    Parameters
    ----------
    arguments
        The robot and the options of `zenrig up`.
    output
        The file to write. By default zenrig-NAME.service, in this folder.
    may_move
        Let nodes of your own move the robot as soon as it starts. Otherwise such a robot starts latched.
    """
    robot, options = _check(arguments)
    name = RunFolder(options.get("name") or robot.name).name
    path = output or Path(f"zenrig-{name}.service")
    check_writable(path)
    if path.exists() and not read_bytes(path, 2**20).startswith(HEADER.encode()):
        raise ConfigError(f"{path}: `zenrig service` did not write this file, so it won't replace it")
    has_own_nodes = any(spec.enabled and {".", ":"} & {*(spec.use or "")} for spec in robot.nodes.values())
    added = ["--latched"] if has_own_nodes and not may_move and not options.get("latched") else []
    kept = {variable: os.environ[variable] for variable in KEPT_VARIABLES if variable in os.environ}
    text = unit_text(
        name,
        [sys.executable, "-P", "-m", "zenrig", "up", *added, *arguments],
        user=pwd.getpwuid(os.getuid()).pw_name,
        groups=device_groups(robot),
        folder=Path.cwd(),
        environment={"ZENRIG_HOME": str(home()), **kept},
        needs_network=bool(options.get("host") or options.get("console_host")),
    )
    write_atomically(path, text.encode())
    warnings = {
        "the robot will run as root; run this command as the user who drives it": os.getuid() == 0,
        "each restart tells the robot that it is at --start, wherever it is; --find-itself is safer": (
            options.get("start") and not robot.simulated
        ),
        "each restart begins a new mapping run": options.get("mapping"),
        f"put a model's key in /etc/zenrig/{name}.env, as VARIABLE=KEY, for root alone to read": (
            options.get("model") or (robot.agent.model and robot.agent.key_variable)
        ),
    }
    for warning in filter(warnings.get, warnings):
        note(f"warning: {warning}")
    unit, latched = f"zenrig-{name}.service", bool(added or options.get("latched"))
    steps = [
        shlex.join(["sudo", "install", "-m", "644", str(path.absolute()), f"/etc/systemd/system/{unit}"]),
        "sudo systemctl daemon-reload",
        f"sudo systemctl enable --now {unit}",
    ]
    lines = [f"Wrote {path}. To start {name} now and at every boot:", *(f"  {step}" for step in steps)]
    lines.append(f"`journalctl -fu {unit}` shows its log.")
    if latched:
        why = " It has nodes of your own; --may-move lets them move it at once." if added else ""
        lines.append(f"It starts latched, until `zenrig reset`.{why}")
    report(json, {"success": True, "file": str(path), "latched": latched, "steps": steps}, "\n".join(lines))


def _check(arguments: tuple[str, ...]) -> tuple[Robot, dict[str, Any]]:
    """What would fail at boot, where nobody looks, should fail now. No device or key is needed for this."""
    parser = App(name="zenrig up", default_command=up, default_parameter=Parameter(negative=()))
    options = parser.parse_args(arguments, exit_on_error=False, print_error=False)[1].arguments
    robot_file = read_robot(options.get("robot", "rover"))
    robot_file = emulated(robot_file) if options.get("emulate") else robot_file
    robot = robot_file.validate(Robot)
    if start := options.get("start"):
        parse_pose(start)
    if known := options.get("map"):
        load_world(locate("world", Path(known).expanduser().absolute()))
    if options.get("world") or (robot.has_base and not known and not options.get("mapping")):
        load_world(options.get("world") or world_of(robot_file))
    if not robot.hosts:  # another host's nodes may need what this one lacks
        compile_kernels()
        whole = with_emulators(robot_file)
        load_blueprints(whole.validate(Robot), whole, whole.path.parent.resolve())
    return robot, options
