"""zenrig up"""

import os
import secrets
import select
import shlex
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated, Any, TextIO

from cyclopts import Parameter

from ...core.builtin import locate
from ...core.robot import Robot, read_robot
from ...core.runtime.home import RunFolder, edited_worlds
from ...core.runtime.stack import Stack, assemble, with_world
from ...core.runtime.supervisor import Supervisor
from ...core.world import World
from ...core.world_edit import current_path
from ...core.world_file import load_world
from ..compile import compile_kernels
from ..console.door import Door
from ..terminal import parse_pose, printable


def up(
    robot: str = "rover",
    *,
    world: str | None = None,
    start: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    find_itself: bool = False,
    name: str | None = None,
    seed: Annotated[int | None, Parameter(validator=lambda _, seed: _check_seed(seed))] = None,
    no_console: bool = False,
    console_host: str = "127.0.0.1",
    console_port: int | None = None,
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
    no_console
        Don't serve the console.
    console_host
        The address on which the console listens. Any but a loopback one needs a token.
    console_port
        By default 8765, or the next that is free.
    """
    start_pose = parse_pose(start) if start else None
    robot_file = read_robot(robot)
    spec = robot_file.validate(Robot)
    folder = RunFolder(name or spec.name)
    if (world := world or spec.world) is None:
        raise robot_file.error((), "names no world; add `world:` or pass --world")
    world_file = locate("world", world).resolve()
    with nullcontext() if no_console else Door.open(console_host, console_port) as door:
        compile_kernels()
        terminal = _Terminal(folder.name, world_file, door)
        seed = secrets.randbelow(2**31) if seed is None else seed
        stack = assemble(
            robot_file, terminal.load(), start=start_pose, known_start=not find_itself, seed=seed
        )
        Supervisor(stack, folder.name, terminal).run()


class _Terminal:
    """The supervisor's attendant."""

    def __init__(self, name: str, world_file: Path, door: Door | None) -> None:
        self._name, self._world_file, self._door = name, world_file, door
        self.companions: dict[str, Callable[[], object]] = {"console": self._serve_console} if door else {}
        self._places: list[str] = []

    def load(self) -> World:
        path = current_path(self._world_file, edited_worlds())
        if path != self._world_file:
            self.say("world", "info", f"using your edits of {self._world_file.stem}, from {path}")
        world = load_world(path)
        self._places = [*world.site.landmarks.rooms, *world.site.landmarks.places]
        return world

    def reload(self, stack: Stack) -> Stack:
        return with_world(stack, self.load())

    def describe(self) -> dict[str, Any]:
        return {"world_file": str(self._world_file), "console": self._door and self._door.link}

    def say(self, source: str, level: str, text: str) -> None:
        warning = "warning: " if level == "warning" else ""
        _print_or_drop(sys.stderr, f"{time.strftime('%H:%M:%S')} {source}: {warning}{text}")

    def announce(self, status: dict[str, Any]) -> None:
        example = "kitchen" if "kitchen" in self._places else shlex.quote(next(iter(self._places), "X,Y"))
        lines = [
            f"{self._name} is ready: {len(status['nodes'])} nodes, "
            f"{'simulated ' if status['simulated'] else ''}in {status['world']}.",
            f"Console: {status['console'] or 'off'}",
            f"Recording: {status['recording'] or 'off'}",
            f"In another terminal, try `zenrig goto {example}` or `zenrig topic-view`. Ctrl-C stops.",
        ]
        _print_or_drop(sys.stdout, "\n".join(lines))
        if self._door:
            self._door.open_browser()

    def _serve_console(self) -> None:
        """Until someone visits, the console costs nothing. After that it yields to the nodes."""
        if self._door:
            os.nice(5)
            select.select([self._door.socket], [], [])
            from ..console.server import serve

            serve(self._door, self._name)


def _print_or_drop(stream: TextIO, text: str) -> None:
    """A closed or stalled terminal must not hold up the supervisor. The recording has every log line."""
    data = f"{printable(text)}\n".encode()
    with suppress(OSError, ValueError):
        while data and select.select([], [stream], [], 0)[1]:
            data = data[os.write(stream.fileno(), data[:256]) :]


def _check_seed(seed: int | None) -> None:
    if seed is not None and seed < 0:
        raise ValueError("a seed can't be negative")
