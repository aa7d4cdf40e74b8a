"""zenrig program: a sandboxed program on the running robot."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

from ...core.errors import ConfigError, GoalFailed
from ...core.programs.program import Program
from ...core.programs.stubs import stubs as stubs_of
from ...core.programs.trace import Trace
from ...core.programs.tunables import tunables
from ...core.robot import Robot, read_robot
from ...core.runtime.home import find_stack
from ...core.skills.client import offered_by
from ...core.skills.offer import offered
from ...core.skills.registry import Skill
from ...hal.sandbox import check_program, run_program
from ..terminal import Json, StackName, report
from .orders import perform


def program(
    file: Path | None = None,
    /,
    *,
    check: bool = False,
    stubs: bool = False,
    robot: str | None = None,
    name: StackName = None,
    json: Json = False,
) -> int:
    """Check a Python program over the skills, and run it in a sandbox. Ctrl-C stops the robot.

    Parameters
    ----------
    file
        The program.
    check
        Only check it, and list its tunable constants. Nothing moves.
    stubs
        Print the functions that a program may call, in place of running one.
    robot
        For --check and --stubs: a robot's name or file, in place of the running one.
    """
    if (file is not None) == stubs:
        raise ConfigError("give either a program's file or --stubs")
    if robot and not (check or stubs):
        raise ConfigError("--robot is for --check and --stubs; --name picks one of the running robots")
    if file is None:
        text = stubs_of(_offer(robot, name))
        report(json, {"stubs": text}, text.rstrip())
        return 0
    written = Program.read(file)
    constants, offer = tunables(written), _offer(robot, name)
    check_program(written, offer)
    if check:
        lines = [
            f"line {each.line}: {each.name} = {each.value}, from {each.low} to {each.high}"
            for each in constants
        ]
        document = {"success": True, "tunables": [*map(asdict, constants)]}
        report(json, document, "\n".join((f"{written.name} passes the check.", *lines)))
        return 0
    trace, reason = Trace(), ""
    try:
        perform(name, partial(run_program, program=written, offer=offer, trace=trace))
    except GoalFailed as failure:
        reason = str(failure)
    report(json, {"success": not reason, "reason": reason or "done", **asdict(trace)}, trace.text())
    return 1 if reason else 0


def _offer(robot: str | None, name: str | None) -> dict[str, Skill]:
    if robot is None:
        return offered_by(find_stack(name)[1])
    document = read_robot(robot)
    return offered(document.validate(Robot), document.path.parent)
