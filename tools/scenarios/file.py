"""The scenario file: the one way to describe a test, a benchmark or an evaluation."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, WrapValidator, field_validator, model_validator

from ...core.builtin import locate
from ...core.config import Config, Document, Location
from ...core.errors import ConfigError, unknown_name
from ...core.geometry import NonNegative, Point2, Pose2, Positive
from ...core.robot import Robot, overlay, read_robot
from ...core.runtime.stack import Stack, assemble, place
from ...core.skills.registry import Operator, find_skill
from ...core.world import Obstacle, Site
from ...core.world_file import load_world

RANDOM = "random"

Start = Annotated[Pose2, WrapValidator(lambda value, validate: value if value == RANDOM else validate(value))]


class Fault(Config):
    at_s: NonNegative
    silence: str | None = None  # the node's messages are lost
    freeze: str | None = None  # it repeats its last messages, with new stamps
    delay: str | None = None  # its messages come `by_s` late
    kill: str | None = None  # it dies, and restarts after `for_s`
    carry: Pose2 | None = None  # the robot is put down here
    for_s: Positive | None = None  # by default to the end; a killed node restarts at once
    by_s: Positive = 2.0

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if (
            sum(value is not None for value in (self.silence, self.freeze, self.delay, self.kill, self.carry))
            != 1
        ):
            raise ValueError("a fault needs exactly one of silence, freeze, delay, kill and carry")
        return self

    @property
    def node(self) -> str | None:
        return self.silence or self.freeze or self.delay or self.kill


class Success(Config):
    """What must hold by the simulator's truth, besides that every step succeeds."""

    goal_within_m: Positive = 0.15  # after each go_to
    goal_within_rad: Positive = 0.2  # if it names a heading
    dock_within_m: Positive = 0.02
    dock_within_rad: Positive = math.radians(2)
    max_contacts: Annotated[int, Field(ge=0)] = 0
    near: Point2 | None = None  # at the end
    within_m: Positive = 0.15
    in_room: str | None = None  # at the end


class Settings(Config):
    version: Literal[1] = 1
    robot: str = "rover"
    changes: dict[str, Any] = Field(default_factory=dict)  # laid over the robot's file
    world: str | None = None
    obstacles: tuple[Obstacle, ...] = ()  # added to the world's
    people: Annotated[int, Field(ge=0, le=200)] = 0  # more walkers, on routes drawn from the seed
    start: Start | None = None
    known_start: bool = True
    map: str | None = None  # what the robot knows of the world; by default all of it
    known_map: bool = True  # false: it maps as it goes, from nothing or from `map`
    timeout_s: Annotated[float, Field(gt=0, le=1e6)] = 300.0
    steps: Annotated[tuple[dict[str, Any], ...], Field(min_length=1)]
    faults: tuple[Fault, ...] = ()
    success: Success = Success()

    @field_validator("steps", mode="before")
    @classmethod
    def _expand_bare_names(cls, steps: Any) -> Any:
        return (
            [{step: None} if isinstance(step, str) else step for step in steps]
            if isinstance(steps, list)
            else steps
        )

    @field_validator("faults", "obstacles", mode="before")
    @classmethod
    def _allow_empty(cls, entries: Any) -> Any:
        return () if entries is None else entries


@dataclass(frozen=True)
class Step:
    skill: str
    value: Any  # the skill's first argument, or all of them by name

    def bind(self) -> Callable[[Operator], Awaitable[Any]]:
        skill = find_skill(self.skill)
        if isinstance(self.value, dict):
            return skill.bind(**self.value)
        return skill.bind() if self.value is None else skill.bind(self.value)

    @property
    def target(self) -> Any:
        """Where a go_to leads; None for any other step."""
        if self.skill != "go_to":
            return None
        return self.value["target"] if isinstance(self.value, dict) else self.value


@dataclass(frozen=True)
class Scenario:
    name: str
    settings: Settings
    stack: Stack
    steps: tuple[Step, ...]


def load_scenario(name_or_path: str | Path) -> Scenario:
    """Check everything that can be checked without running."""
    document = Document.read(locate("scenario", name_or_path))
    settings, folder = document.validate(Settings), document.path.parent

    def at_line(location: Location, action: Callable[[], Any]) -> Any:
        try:
            return action()
        except ConfigError as error:
            raise document.error(location, str(error)) from None

    robot_file: Document = at_line(("robot",), lambda: read_robot(settings.robot, folder))
    if settings.changes:
        changed = overlay(robot_file.data, settings.changes)
        robot_file = replace(robot_file, data=changed, overrides=document.part("changes"))
    robot = robot_file.validate(Robot)
    if not robot.simulated:
        raise document.error(
            ("robot",), f"a scenario runs in the simulator, but {robot.name}'s base driver is not sim"
        )
    world_name = settings.world or robot.world
    if world_name is None:
        raise document.error(("robot",), "neither the scenario nor the robot names a world")
    world = at_line(("world",), lambda: load_world(world_name, folder))
    obstacles = (*world.scene.obstacles, *settings.obstacles)
    world = replace(world, scene=world.scene.model_copy(update={"obstacles": obstacles}))
    if isinstance(start := settings.start, Pose2):
        world = at_line(("start",), lambda: place(world, robot, start))
    if known := settings.map:
        world = world.known_as(at_line(("map",), lambda: load_world(known, folder)).site)
    elif not settings.known_map:  # names and zones are what people told it, and the steps may use them
        world = world.known_as(Site.unmapped(world.site.landmarks.model_copy(update={"tags": ()})))
    stack = assemble(robot_file, world, known_start=settings.known_start, mapping=not settings.known_map)

    steps = []
    for index, entry in enumerate(settings.steps):
        if len(entry) != 1:
            raise document.error(("steps", index), "a step is one `SKILL: ARGUMENTS`; start each with a `-`")
        steps.append(Step(*next(iter(entry.items()))))
        at_line(("steps", index), steps[-1].bind)
    for index, fault in enumerate(settings.faults):
        if fault.carry:
            at_line(("faults", index), lambda pose=fault.carry: place(world, robot, pose))
        elif fault.node not in stack.blueprints:
            raise document.error(("faults", index), unknown_name("node", str(fault.node), stack.blueprints))
    room, rooms = settings.success.in_room, world.true_site.landmarks.rooms
    if room is not None and room not in rooms:
        raise document.error(("success", "in_room"), unknown_name("room", room, rooms))
    return Scenario(document.path.stem, settings, stack, tuple(steps))
