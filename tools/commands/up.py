"""zenrig up"""

import os
import secrets
import select
import sys
import time
from contextlib import suppress
from typing import Annotated, Any, TextIO

from cyclopts import Parameter

from ...core.robot import Robot, read_robot
from ...core.runtime.home import RunFolder
from ...core.runtime.stack import assemble
from ...core.runtime.supervisor import Supervisor
from ...core.world_file import load_world
from ..compile import compile_kernels
from ..terminal import parse_pose, printable


def up(
    robot: str = "rover",
    *,
    world: str | None = None,
    start: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    find_itself: bool = False,
    name: str | None = None,
    seed: Annotated[int | None, Parameter(validator=lambda _, seed: _check_seed(seed))] = None,
    no_console: Annotated[bool, Parameter(show=False)] = False,
) -> None:
    """Start a robot, and stay in the foreground. Ctrl-C stops it.

    Parameters
    ----------
    robot
        A built-in name, a robot file, or a folder that holds robot.yaml.
    world
        A built-in name, a world file or a ROS map's YAML. By default the robot file's.
    start
        X,Y,YAW: where the robot is. A simulated robot is put there.
    find_itself
        Don't tell the robot where it starts.
    name
        The stack's name, and the first part of its keys. By default the robot's.
    seed
        The seed of all randomness. By default a new one, which the recording keeps.
    """
    start_pose = parse_pose(start) if start else None
    robot_file = read_robot(robot)
    robot_name = robot_file.validate(Robot).name
    folder = RunFolder(name or robot_name)
    compile_kernels()
    chosen_world = load_world(world) if world else None
    seed = secrets.randbelow(2**31) if seed is None else seed
    stack = assemble(robot_file, chosen_world, start=start_pose, known_start=not find_itself, seed=seed)

    def announce(status: dict[str, Any]) -> None:
        marks = stack.setup.world.site.landmarks
        places = [*marks.rooms, *marks.places]
        example = "kitchen" if "kitchen" in places else next(iter(places), "X,Y")
        lines = [
            f"{folder.name} is ready: {len(status['nodes'])} nodes, "
            f"{'simulated ' if status['simulated'] else ''}in {status['world']}.",
            f"Recording to {status['recording']}" if status["recording"] else "Not recording.",
            f"In another terminal, try `zenrig goto {example}` or `zenrig topic-view`. Ctrl-C stops.",
        ]
        _print_or_drop(sys.stdout, "\n".join(lines))

    Supervisor(stack, folder.name, _say, announce).run()


def _say(node: str, level: str, text: str) -> None:
    warning = "warning: " if level == "warning" else ""
    _print_or_drop(sys.stderr, f"{time.strftime('%H:%M:%S')} {node}: {warning}{text}")


def _print_or_drop(stream: TextIO, text: str) -> None:
    """A closed or stalled terminal must not hold up the supervisor. The recording has every log line."""
    data = f"{printable(text)}\n".encode()
    with suppress(OSError, ValueError):
        while data and select.select([], [stream], [], 0)[1]:
            data = data[os.write(stream.fileno(), data[:256]) :]


def _check_seed(seed: int | None) -> None:
    if seed is not None and seed < 0:
        raise ValueError("a seed can't be negative")
