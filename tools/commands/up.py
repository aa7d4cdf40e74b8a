"""zenrig up"""

import os
import secrets
import select
import shlex
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TextIO

from cyclopts import Parameter
from pydantic import ValidationError

from ...core.agent.settings import AgentSpec
from ...core.builtin import locate
from ...core.config import Document, first_problem
from ...core.errors import ConfigError
from ...core.geometry import ORIGIN
from ...core.learned.store import learned_by, read_all, with_learned
from ...core.map_folder import WORLD_FILE
from ...core.network.certificate import host_certificate
from ...core.network.hosting import HostSupervisor
from ...core.robot import Robot, overlay, read_robot
from ...core.robot_edit import with_edits
from ...core.runtime.emulation import emulated
from ...core.runtime.home import RunFolder, edited_robots, edited_worlds, home
from ...core.runtime.stack import Stack, assemble, with_world, world_of
from ...core.runtime.supervisor import Supervisor
from ...core.skills.offer import offered
from ...core.table import Item
from ...core.world import Landmarks, Scene, Site, World
from ...core.world_edit import current_path
from ...core.world_file import load_world
from ...hal.model import read_key
from ..compile import compile_kernels
from ..console.door import Door
from ..terminal import parse_pose, printable


def up(
    robot: str = "rover",
    *,
    world: str | None = None,
    map: str | None = None,
    emulate: bool = False,
    mapping: bool = False,
    tag_size_m: float | None = None,
    start: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    find_itself: bool = False,
    latched: bool = False,
    model: str | None = None,
    name: str | None = None,
    host: str | None = None,
    certificate: Path | None = None,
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
        With --map or --mapping, only the simulator has it.
    map
        A folder that `zenrig save-map` wrote, a world file or a ROS map's YAML: all that the robot knows.
    emulate
        Run a real robot's file in the simulator, with its drivers on emulators of its devices.
    mapping
        Make a map while driving, from nothing or onward from --map. It is saved as it grows.
    tag_size_m
        For a new map: the side of the tags' black square. By default 0.16, or the simulated world's.
    start
        X,Y,YAW: where the robot is. A simulated robot is put there.
    find_itself
        Don't tell the robot where it starts.
    latched
        Begin e-stopped, so that nothing moves until `zenrig reset`.
    model
        PROFILE[:NAME]: the model for words that the grammar leaves. The profiles are openai, anthropic,
        deepseek, ollama and vllm. By default the robot file's, and no built-in robot has one.
    name
        The stack's name, and the first part of its keys. By default the robot's.
    host
        Which of the robot file's `hosts` this machine is. By default the one whose certificate is here.
    certificate
        That host's file from `zenrig certs`, if it is not in zenrig's home.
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
    robot_file = with_edits(read_robot(robot), edited_robots())
    robot_file = _with_model(emulated(robot_file) if emulate else robot_file, model)
    learned, unreadable = read_all()
    robot_file = with_learned(robot_file, learned)
    spec = robot_file.validate(Robot)
    folder = RunFolder(name or spec.name)
    if own := host_certificate(spec, host, certificate):
        robot_file = replace(robot_file, data=robot_file.data | {"on_host": own.holder.name})
    if spec.kind == "arm" and (map or mapping or start or find_itself):
        raise ConfigError(
            f"{spec.name} is an arm; --map, --mapping, --start and --find-itself are for a base"
        )
    files = _choose_files(robot_file, world, map, mapping)
    autosave = (
        home() / "maps" / folder.name / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"[:-3] if mapping else None
    )
    if tag_size_m is not None and (files.known or not 0.01 <= tag_size_m <= 2):
        raise ConfigError("--tag-size-m takes 0.01 to 2, and goes only with --mapping and no --map")
    robot_file = _with_store(robot_file, autosave, files.known)
    with nullcontext() if no_console else Door.open(console_host, console_port) as door:
        compile_kernels()
        terminal = _Terminal(folder.name, spec, files, autosave, tag_size_m, door)
        if edits := robot_file.overrides:
            terminal.say("robot", "info", f"using your edits of {spec.name}, from {edits.path}")
        for fault in unreadable:
            terminal.say("skills", "warning", f"left out: {fault}")
        seed = secrets.randbelow(2**31) if seed is None else seed
        stack = assemble(
            robot_file,
            terminal.load(),
            start=start_pose,
            known_start=not find_itself,
            seed=seed,
            mapping=mapping,
        )
        terminal.skills = [*offered(stack.setup.robot, stack.setup.folder)]
        if own:
            HostSupervisor(stack, folder.name, terminal, own).run(latched=latched)
        else:
            Supervisor(stack, folder.name, terminal).run(latched=latched)
    if autosave and (autosave / WORLD_FILE).exists():
        terminal.say("mapper", "info", f"the map is in {autosave}; `zenrig up --map` takes that folder")


class _Files(NamedTuple):
    robot: Path
    known: Path | None  # the robot's map, which edits and named places go to; None: it has none yet
    simulated: Path | None  # the simulator's world, where that is another


def _choose_files(robot_file: Document, world: str | None, map: str | None, mapping: bool) -> _Files:
    def file_of(name: str) -> Path:
        return locate("world", name).resolve()

    robot = robot_file.path.absolute()
    if not (map or mapping):
        return _Files(robot, file_of(world or world_of(robot_file)), None)
    # A map is always a path, so a folder named like a built-in world is still the one that is meant.
    known = file_of(str(Path(map).expanduser().absolute())) if map else None
    if robot_file.validate(Robot).simulated:
        return _Files(robot, known, file_of(world or world_of(robot_file)))
    if world:
        raise ConfigError("with --map or --mapping, --world is the simulator's; give a real robot only --map")
    return _Files(robot, known, None)


def _with_model(robot_file: Document, model: str | None) -> Document:
    """A missing key is found here, and not at the first request."""
    agent = robot_file.validate(Robot).agent
    if model is not None:
        section = agent.with_model(model)
        try:
            agent = AgentSpec.model_validate(section)
        except ValidationError as error:
            raise ConfigError(f"--model: {first_problem(error)[1].removeprefix('model: ')}") from None
        robot_file = replace(robot_file, data=robot_file.data | {"agent": section})
    if agent.model:
        read_key(agent)
    return robot_file


def _with_store(robot_file: Document, autosave: Path | None, known: Path | None) -> Document:
    """Only a live run writes to the user's files, so only here do the nodes learn of them."""
    node, params = (
        ("mapper", {"autosave": str(autosave)}) if autosave else ("estimator", {"world_file": str(known)})
    )
    spec = robot_file.validate(Robot).nodes.get(node)
    if (spec and spec.use) or not (spec or autosave):
        return robot_file
    return replace(robot_file, data=overlay(robot_file.data, {"nodes": {node: {"params": params}}}))


class _Terminal:
    """The supervisor's attendant."""

    def __init__(
        self,
        name: str,
        robot: Robot,
        files: _Files,
        autosave: Path | None,
        tag_size_m: float | None,
        door: Door | None,
    ) -> None:
        self._name, self._files, self._autosave, self._door = name, files, autosave, door
        self._robot, self._tag_size_m = robot, tag_size_m
        self.companions: dict[str, Callable[[], object]] = {"console": self._serve_console} if door else {}
        self.skills: list[str] = []  # those that the robot offers
        self._learned = [one.card.model_dump() for one in learned_by(robot)]
        self._places: list[str] = []
        self._items: tuple[Item, ...] = ()
        self._errand: str | None = None

    def load(self) -> World:
        known, simulated = (file and self._read(file) for file in (self._files.known, self._files.simulated))
        size_m = self._tag_size_m or (simulated.site.landmarks if simulated else Landmarks()).tag_size_m
        world = known or World("a new map", Site.unmapped(Landmarks(tag_size_m=size_m)), Scene(start=ORIGIN))
        self._places = [*world.site.landmarks.rooms, *world.site.landmarks.places]
        self._items = world.scene.items if self._robot.simulated else ()
        errands = (
            f"bring the {item.name} from the {item.table} to the {table}"
            for item in self._items
            for table in world.site.landmarks.tables
            if table != item.table and not item.fixed
        )
        self._errand = next(errands, None)
        return simulated.known_as(world.site) if simulated else world

    def _read(self, file: Path) -> World:
        name, path = (
            file.parent.name if file.name == WORLD_FILE else file.stem,
            current_path(file, edited_worlds()),
        )
        if path != file:
            self.say("world", "info", f"using your edits of {name}, from {path}")
        return replace(load_world(path), name=name)

    def reload(self, stack: Stack) -> Stack:
        return with_world(stack, self.load())

    def describe(self) -> dict[str, Any]:
        return {
            "kind": self._robot.kind,
            "skills": self.skills,
            "learned": self._learned,
            "robot_file": str(self._files.robot),
            "world_file": self._files.known and str(self._files.known),
            "autosave": self._autosave and str(self._autosave),
            "console": self._door and self._door.link,
        }

    def say(self, source: str, level: str, text: str) -> None:
        warning = "warning: " if level == "warning" else ""
        _print_or_drop(sys.stderr, f"{time.strftime('%H:%M:%S')} {source}: {warning}{text}")

    def announce(self, status: dict[str, Any]) -> None:
        console = f"Console: {status['console'] or 'off'}"
        if troubles := [f"  {device}: {cause}" for device, cause in status["troubles"].items()]:
            advice = "Each driver keeps trying, and `zenrig doctor` checks the ports. Ctrl-C stops."
            lines = [f"{self._name} is running, but NOT ready:", *troubles, console, advice]
            return _print_or_drop(sys.stdout, "\n".join(lines))
        example = "kitchen" if "kitchen" in self._places else shlex.quote(next(iter(self._places), "X,Y"))
        advice = f"`zenrig goto {example}` or `zenrig topic-view`"
        if self._autosave:
            advice = "`zenrig explore`, `zenrig name-place NAME` and `zenrig save-map DIR`"
        if self._robot.weeding:
            advice = "`zenrig weeds run`, which weeds the row ahead"
        elif self._robot.kind == "both" and self._errand and not self._autosave:
            advice = f"`zenrig do {shlex.quote(self._errand)}`"
        elif self._robot.kind == "arm":
            advice = _advice_for_an_arm(self._robot, self._items)
        host = status.get("host")
        nodes = [node for node in status["nodes"] if node.get("host") == host]
        lines = [
            f"{self._name} is ready{f' on {host}' if host else ''}: {len(nodes)} nodes, "
            f"{'simulated ' if status['simulated'] else ''}in {status['world']}.",
            console,
            f"Recording: {status['recording'] or 'off'}",
            *([f"Mapping. The map is saved as it grows, in {self._autosave}"] if self._autosave else []),
            f"In another terminal, try {advice}. Ctrl-C stops.",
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


def _advice_for_an_arm(robot: Robot, items: tuple[Item, ...]) -> str:
    loose = next((item for item in items if item.shape in ("box", "cylinder")), None)
    if loose is None:
        return "`zenrig skill observe` or `zenrig calibrate`"
    sees_walls = any(camera.has_depth for camera in robot.cameras.values())
    place = "tray" if sees_walls and any(item.shape == "tray" for item in items) else "X,Y"
    noun = "cylinder" if loose.shape == "cylinder" else "cube"
    return f"`zenrig pick {loose.colour} {noun}` and then `zenrig place {place}`"


def _print_or_drop(stream: TextIO, text: str) -> None:
    """A closed or stalled terminal must not hold up the supervisor. The recording has every log line."""
    data = f"{printable(text)}\n".encode()
    with suppress(OSError, ValueError):
        while data and select.select([], [stream], [], 0)[1]:
            data = data[os.write(stream.fileno(), data[:256]) :]


def _check_seed(seed: int | None) -> None:
    if seed is not None and seed < 0:
        raise ValueError("a seed can't be negative")
