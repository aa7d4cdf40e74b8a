"""The scenario file: the one way to describe a test, a benchmark or an evaluation."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, WrapValidator, field_validator

from ...core.bed import BedSpec, CropBed
from ...core.builtin import ARM_TASK, builtin_files, locate
from ...core.config import Config, Document, Location
from ...core.errors import ConfigError, unknown_name
from ...core.geometry import ORIGIN, Pose2
from ...core.inputs import named_path
from ...core.learned.store import installed_names, read_learned, with_learned
from ...core.lighting import Lighting
from ...core.policy.source import located
from ...core.programs.program import Program
from ...core.programs.trace import Trace
from ...core.robot import Robot, overlay, read_robot
from ...core.runtime.emulation import emulated, opens_hardware, with_emulators
from ...core.runtime.stack import Stack, assemble, check_world_suits, place, world_of
from ...core.skills.offer import offered
from ...core.skills.registry import Operator, Skill, find_skill
from ...core.table import Item, Items
from ...core.world import Obstacle, Scene, Site, World
from ...core.world_file import load_world
from ...core.world_scene import check_bed
from ...core.world_tables import check_items
from ...hal.sandbox import check_program, run_program
from .faults import Fault
from .success import BED_KEYS, SHARED_KEYS, TABLE_KEYS, Success

RANDOM = "random"
PROGRAM = "program"  # the one step that is no skill
RUN_POLICY = "run_policy"  # it brings its node, and may name a file
FLOOR_KEYS = {"obstacles", "people", "start", "known_start", "map", "known_map"}

Start = Annotated[Pose2, WrapValidator(lambda value, validate: value if value == RANDOM else validate(value))]


class Settings(Config):
    version: Literal[1] = 1
    robot: str = "rover"
    changes: dict[str, Any] = Field(default_factory=dict)  # laid over the robot's file
    world: str | None = None
    items: Items | None = None  # on an arm's table, in place of the world's
    lighting: Lighting | None = None  # for an arm's cameras, in place of the world's
    bed: BedSpec | None = None  # laid over the world's
    obstacles: tuple[Obstacle, ...] = ()  # added to the world's
    people: Annotated[int, Field(ge=0, le=200)] = 0  # more walkers, on routes drawn from the seed
    start: Start | None = None
    known_start: bool = True
    map: str | None = None  # what the robot knows of the world; by default all of it
    known_map: bool = True  # false: it maps as it goes, from nothing or from `map`
    timeout_s: Annotated[float, Field(gt=0, le=1e6)] = 300.0
    prepare: tuple[dict[str, Any], ...] = ()  # steps that run once; every run begins with what they stored
    steps: Annotated[tuple[dict[str, Any], ...], Field(min_length=1)]
    faults: tuple[Fault, ...] = ()
    success: Success = Success()

    @field_validator("steps", "prepare", mode="before")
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
    offer: dict[str, Skill] | None = field(default=None, compare=False, repr=False)  # the robot's
    program: Program | None = None

    @classmethod
    def of_program(cls, program: Program, offer: dict[str, Skill], *, check: bool = True) -> "Step":
        if check:
            check_program(program, offer)
        return cls(PROGRAM, program.name, offer, program)

    def bind(self, trace: Trace | None = None) -> Callable[[Operator], Awaitable[Any]]:
        """A program fills in the `trace`."""
        if self.program:
            return partial(run_program, program=self.program, offer=self.offer or {}, trace=trace)
        skill = find_skill(self.skill, self.offer)
        if isinstance(self.value, dict):
            return skill.bind(**self.value)
        return skill.bind() if self.value is None else skill.bind(self.value)

    @property
    def target(self) -> Any:
        """Where a go_to leads; None for any other step."""
        if self.skill != "go_to":
            return None
        return self.value["target"] if isinstance(self.value, dict) else self.value


class Recipe(NamedTuple):
    """The arguments of `load_scenario`, and the folder that it was called in."""

    name_or_path: str
    other_robot: str | None
    changes: dict[str, Any]
    folder: Path


@dataclass(frozen=True, eq=False)
class Scenario:
    name: str
    settings: Settings
    stack: Stack
    steps: tuple[Step, ...]
    preparation: tuple[Step, ...] = ()
    items: tuple[Item, ...] = ()  # before they are laid out
    recipe: Recipe | None = field(default=None, init=False)  # a changed copy has none


def load_scenario(
    name_or_path: str | Path, other_robot: str | None = None, changes: dict[str, Any] | None = None
) -> Scenario:
    """Check everything that can be checked without running.

    `other_robot` takes the place of its own. `changes` sets dotted keys of the scenario or else of its robot.
    """
    recipe = Recipe(str(name_or_path), other_robot and str(other_robot), dict(changes or {}), Path.cwd())
    document = Document.read(locate("scenario", name_or_path))
    if "steps" not in document.data and {"extends", "nodes"} & document.data.keys():
        example = f"`robot: {document.path.name}` and `steps: [wait: 30]`"
        raise ConfigError(f"{document.path} is a robot; a scenario for it has the lines {example}")
    for key, value in recipe.changes.items():
        document = _changed(document, key, value)
    settings, folder, name = document.validate(Settings), document.path.parent, document.path.stem
    at_line = partial(_at_line, document)
    is_task = name.startswith(ARM_TASK) and str(name_or_path) in builtin_files("scenario")
    if is_task and name_or_path != name:
        other_robot = other_robot or str(name_or_path).rpartition("-")[0]
    if other_robot:
        robot_file = read_robot(other_robot)
    else:
        robot_file: Document = at_line(("robot",), lambda: read_robot(settings.robot, folder))
    if settings.changes:
        changed = overlay(robot_file.data, settings.changes)
        robot_file = replace(robot_file, data=changed, overrides=document.part("changes"))
    if opens_hardware(robot := robot_file.validate(Robot)):
        robot_file = emulated(robot_file)
    if robot.gamepad and robot.gamepad.driver == "sdl":  # a pad on the desk would steer every run
        robot_file = replace(
            robot_file, data=overlay(robot_file.data, {"nodes": {"gamepad": {"enabled": False}}})
        )
    if robot.arm and "policy" not in robot.nodes and any(RUN_POLICY in step for step in settings.steps):
        robot_file = replace(robot_file, data=overlay(robot_file.data, {"nodes": {"policy": {}}}))
    named = {name for step in settings.steps for name in step}.intersection(installed_names())
    robot_file = with_learned(with_emulators(robot_file), [*map(read_learned, sorted(named))])
    robot = robot_file.validate(Robot)
    _check_keys_suit(robot, settings, document)
    if settings.items is not None and not robot.has_base:
        world = World(name, Site.unmapped(), Scene(start=ORIGIN, items=settings.items, table=True))
    elif settings.world or robot.world or (robot.has_base and robot.emulated):
        world_name = settings.world or world_of(robot_file)
        world = at_line(("world",), lambda: load_world(world_name, folder))
    else:
        raise document.error(("robot",), "neither the scenario nor the robot names a world")
    at_line(("world",), lambda: check_world_suits(robot, world))
    if settings.items is not None:
        tables = world.true_site.landmarks.tables
        if robot.has_base and not tables:
            raise document.error(("items",), f"{world.name} has no `tables`")
        check_items(settings.items, tables, document, ("items",))
        world = replace(world, scene=world.scene.model_copy(update={"items": settings.items}))
    obstacles, bed = (*world.scene.obstacles, *settings.obstacles), world.scene.bed
    if sown := settings.bed:
        bed = (bed or CropBed()).model_copy(update={key: getattr(sown, key) for key in sown.model_fields_set})
        check_bed(bed, world.true_site.grid, document)
    if settings.success.weeds_struck and not bed:
        raise document.error(("success", "weeds_struck"), f"{world.name} has no `bed`")
    added = {"obstacles": obstacles, "bed": bed, "lighting": settings.lighting or world.scene.lighting}
    world = replace(world, scene=world.scene.model_copy(update=added))
    if isinstance(start := settings.start, Pose2):
        world = at_line(("start",), lambda: place(world, robot, start))
    if known := settings.map:
        world = world.known_as(at_line(("map",), lambda: load_world(known, folder)).site)
    elif not settings.known_map:  # names and zones are what people told it, and the steps may use them
        world = world.known_as(Site.unmapped(world.site.landmarks.model_copy(update={"tags": ()})))
    stack = assemble(robot_file, world, known_start=settings.known_start, mapping=not settings.known_map)

    offer = offered(stack.setup.robot, stack.setup.folder)
    steps, preparation = (
        _read_steps(document, key, getattr(settings, key), offer) for key in ("steps", "prepare")
    )
    for index, fault in enumerate(settings.faults):
        at_line(("faults", index), partial(fault.check, stack))
    _check_names(settings.success, world, document)
    name = f"{robot.name}-{name.removeprefix(ARM_TASK)}" if is_task else name
    scenario = Scenario(name, settings, stack, steps, preparation, world.scene.items)
    object.__setattr__(scenario, "recipe", recipe)
    return scenario


def with_program(scenario: Scenario, program: Program, *, check: bool = True) -> Scenario:
    """The same scenario, with a program as its only step. The check raises BadProgram."""
    offer = offered(scenario.stack.setup.robot, scenario.stack.setup.folder)
    return replace(scenario, steps=(Step.of_program(program, offer, check=check),))


def with_lighting(scenario: Scenario, lighting: Lighting | str) -> Scenario:
    """The same scenario in another light, which may be a preset's name. Nothing is read again."""
    setup = scenario.stack.setup
    scene = setup.world.scene.model_copy(update={"lighting": Lighting.model_validate(lighting)})
    setup = replace(setup, world=replace(setup.world, scene=scene))
    return replace(scenario, stack=replace(scenario.stack, setup=setup))


def _changed(document: Document, key: str, value: Any) -> Document:
    parts = key.split(".")
    for part in reversed(parts if parts[0] in Settings.model_fields else ["changes", *parts]):
        value = {part: value}
    return replace(document, data=overlay(document.data, value))


def _at_line(document: Document, location: Location, action: Callable[[], Any]) -> Any:
    try:
        return action()
    except ConfigError as error:
        raise document.error(location, str(error)) from None


def _read_steps(
    document: Document, key: str, entries: tuple[dict[str, Any], ...], offer: dict[str, Skill]
) -> tuple[Step, ...]:
    steps = []
    for index, entry in enumerate(entries):
        if len(entry) != 1:
            raise document.error((key, index), "a step is one `SKILL: ARGUMENTS`; start each with a `-`")
        read = partial(_read_step, *next(iter(entry.items())), offer, document.path.parent)
        steps.append(_at_line(document, (key, index), read))
    return tuple(steps)


def _read_step(name: str, value: Any, offer: dict[str, Skill], folder: Path) -> Step:
    if name == PROGRAM:
        if not isinstance(value, str):
            raise ConfigError(f"`{PROGRAM}` takes the name of a Python file, relative to this one")
        return Step.of_program(Program.read(named_path(folder, value)), offer)
    if name == RUN_POLICY:
        value = value if isinstance(value, dict) else {"policy": value}
        if isinstance(policy := value.get("policy"), str):
            value = value | {"policy": located(policy, folder)}
    (step := Step(name, value, offer)).bind()
    return step


def _check_keys_suit(robot: Robot, settings: Settings, document: Document) -> None:
    given, judged = settings.model_fields_set, settings.success.model_fields_set - SHARED_KEYS
    for_weeder = [(key,) for key in given & {"bed"}] + [("success", key) for key in judged & BED_KEYS]
    if for_weeder and not robot.weeding:
        at = min(for_weeder)
        raise document.error(at, f"`{at[-1]}` is for a weeder, and {robot.name} has no `weeding` section")
    if "lighting" in given and robot.kind not in ("arm", "both"):
        raise document.error(("lighting",), f"`lighting` is for an arm's table, and {robot.name} sees none")
    if robot.kind == "both":
        return
    bolted = robot.kind == "arm"
    misfits = [(key,) for key in given & (FLOOR_KEYS if bolted else {"items"})]
    misfits += [("success", key) for key in (judged - TABLE_KEYS if bolted else judged & TABLE_KEYS)]
    if misfits:
        kinds = ("a base", "an arm") if bolted else ("an arm", "a base")
        at = min(misfits)
        raise document.error(at, f"`{at[-1]}` is for {kinds[0]}, and {robot.name} is {kinds[1]}")
    if settings.items is not None and settings.world:
        raise document.error(("items",), "`items` takes the place of a `world`; give only one of them")


def _check_names(success: Success, world: World, document: Document) -> None:
    room, rooms = success.in_room, world.true_site.landmarks.rooms
    if room is not None and room not in rooms:
        raise document.error(("success", "in_room"), unknown_name("room", room, rooms))
    items = {item.name: item for item in world.scene.items}
    for name, ending in success.items.items():
        for each in (name, ending.on, ending.near, ending.seated_in):
            on_a_table = each is ending.on and each in world.true_site.landmarks.tables
            if isinstance(each, str) and each not in items and not on_a_table:
                raise document.error(("success", "items", name), unknown_name("item", each, items))
        if ending.seated_in is not None and not items[ending.seated_in].takes(items[name]):
            text = f"{name!r} can't be seated in {ending.seated_in!r}: that needs a plug and a port that fit"
            raise document.error(("success", "items", name), text)
