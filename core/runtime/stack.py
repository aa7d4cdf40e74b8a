"""Putting a robot into a world: all that a runner needs, checked before anything starts."""

from dataclasses import dataclass, replace
from pathlib import Path

from ..arm.spec import ArmSpec
from ..bed_layout import sow
from ..builtin import builtin_files
from ..config import Document
from ..errors import ConfigError
from ..files import read_bytes
from ..geometry import ORIGIN, Pose2
from ..inputs import named_path
from ..kernels.raycast import body_gap
from ..robot import Robot, overlay
from ..world import Scene, Site, World
from ..world_file import load_world
from .blueprint import Blueprint, import_file, load_blueprints
from .emulation import with_emulators
from .setup import Setup

EMULATED_WORLD = "apartment"  # for a real base whose file names none
MAPPING_NODES = {"estimator": False, "mapper": True, "explorer": True}  # what mapping turns off and on


@dataclass(frozen=True)
class Stack:
    setup: Setup
    blueprints: dict[str, Blueprint]


def assemble(
    robot_file: Document,
    world: World | None = None,
    *,
    start: Pose2 | None = None,
    known_start: bool = True,
    seed: int = 0,
    mapping: bool = False,
) -> Stack:
    """By default the robot is in its file's world, and a simulated one starts where that world says."""
    if (mapping or start) and robot_file.validate(Robot).kind == "arm":
        raise ConfigError("an arm stays where it is bolted: it has no start pose, and makes no map")
    if mapping:
        nodes = {name: {"enabled": enabled} for name, enabled in MAPPING_NODES.items()}
        robot_file = replace(robot_file, data=overlay(robot_file.data, {"nodes": nodes}))
    robot_file = with_emulators(robot_file)
    robot, folder = robot_file.validate(Robot), robot_file.path.parent.resolve()
    if world is None:
        world = load_world(world_of(robot_file))
    check_world_suits(robot, world)
    if robot.has_base and robot.as_it_is().base.driver == "sim":
        world = place(world, robot, start or world.scene.start)
        start = world.scene.start
    urdf = _read_urdf(robot.arm, robot_file) if robot.arm else b""  # before the nodes, which load slowly
    blueprints = load_blueprints(robot, robot_file, folder)
    import_skills(robot, folder)
    setup = Setup(robot, world, start if known_start else None, seed, folder, mapping, urdf)
    return _prepared(setup, blueprints)


def bare_setup(robot_file: Document) -> Setup:
    """All that a driver needs when it runs by itself, in no world."""
    robot, nowhere = robot_file.validate(Robot), World("nowhere", Site.unmapped(), Scene(start=ORIGIN))
    urdf = _read_urdf(robot.arm, robot_file) if robot.arm else b""
    return Setup(robot, nowhere, None, folder=robot_file.path.parent.resolve(), urdf=urdf)


def check_world_suits(robot: Robot, world: World) -> None:
    if robot.has_base and world.scene.table:
        raise ConfigError(f"{world.name} is a table for an arm, and {robot.name} needs a floor to drive on")
    if robot.kind == "arm" and robot.simulated and not world.scene.table:
        raise ConfigError(f"{robot.name} needs a table: a world with `items:`, which {world.name} lacks")


def with_items_laid_out(setup: Setup) -> Setup:
    """Draws from the seed the poses that items lack, a bed's plants, and random lighting."""
    if setup.robot.weeding:  # a tine has no use for what stands on tables
        setup = _with_scene(setup, items=())
    if bed := setup.world.scene.bed:
        setup = _with_scene(setup, bed=sow(bed, setup.seed))
    if setup.robot.kind in ("base", "weeder") or not setup.robot.simulated:
        return setup
    from ..table_layout import lay_out, lay_out_tables  # a base is spared the arm's kernels

    if setup.robot.has_base:
        items = lay_out_tables(setup.world.scene.items, setup.world.true_site.landmarks.tables, setup.seed)
    else:
        items = lay_out(setup.world.scene.items, setup.arm, setup.robot.cameras, setup.seed)
    return _with_scene(setup, items=items, lighting=setup.world.scene.lighting.drawn(setup.seed))


def _with_scene(setup: Setup, **changes: object) -> Setup:
    return replace(setup, world=replace(setup.world, scene=setup.world.scene.model_copy(update=changes)))


def _read_urdf(arm: ArmSpec, robot_file: Document) -> bytes:
    from ..arm.model import ArmModel  # a base is spared the arm's kernels
    from ..arm.urdf_file import MAX_BYTES

    try:
        return ArmModel.shared(arm, read_bytes(Path(arm.urdf), MAX_BYTES)).urdf
    except ConfigError as error:
        raise robot_file.error(("arm",), str(error)) from None


def world_of(robot_file: Document) -> str:
    """A real base has no map until it makes one: it is never in a built-in world, unless it is emulated."""
    robot = robot_file.validate(Robot)
    if robot.has_base and not robot.simulated:
        made_up = {str(file) for file in builtin_files("world").values()}
        if robot.world is None or robot.world in made_up:
            fault = "names no world" if robot.world is None else "is a real robot in a simulated world"
            advice = "make a map with --mapping, give one with --map or `world:`, or try it with --emulate"
            raise robot_file.error((), f"{fault}; {advice}")
    if robot.world is None and robot.has_base and robot.emulated:
        return EMULATED_WORLD
    if robot.world is None:
        raise robot_file.error((), "names no world; add `world:` or pass --world")
    return robot.world


def with_world(stack: Stack, world: World) -> Stack:
    """The same running robot, after its world's or its map's file was edited."""
    check_world_suits(stack.setup.robot, world)
    scene = world.scene.model_copy(update={"start": stack.setup.world.scene.start})
    return _prepared(replace(stack.setup, world=replace(world, scene=scene)), stack.blueprints)


def _prepared(setup: Setup, blueprints: dict[str, Blueprint]) -> Stack:
    site, top_mps = setup.world.site, setup.robot.base.max_speed_mps
    zones = tuple(zone.for_robot(top_mps) for zone in site.landmarks.speed_zones)
    site = replace(site, landmarks=site.landmarks.model_copy(update={"speed_zones": zones}))
    setup = with_items_laid_out(replace(setup, world=replace(setup.world, site=site)))
    for blueprint in blueprints.values():
        blueprint.prepare(setup)
    return Stack(setup, blueprints)


def import_skills(robot: Robot, folder: Path) -> None:
    for file in robot.skills:
        import_file(named_path(folder, file))


def place(world: World, robot: Robot, start: Pose2) -> World:
    """The world with the simulated robot at `start`, which must leave room for its body."""
    grid, where = world.true_site.grid, f"the start ({start.x_m:g}, {start.y_m:g})"
    if grid.cell_at(start.x_m, start.y_m) is None:
        raise ConfigError(f"{where} lies off the map of {world.name}")
    cell_m = grid.resolution_m
    x_m, y_m, yaw_rad = grid.grid_from_map @ start
    if body_gap(grid.cells, cell_m, x_m / cell_m, y_m / cell_m, yaw_rad, robot.body.shape, cell_m) < 0:
        raise ConfigError(f"{where} puts the robot in a wall, or on unmapped ground, of {world.name}")
    return replace(world, scene=world.scene.model_copy(update={"start": start}))
