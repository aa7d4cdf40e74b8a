"""Everything that is fixed for one run. A recording holds all of it."""

from dataclasses import dataclass
from pathlib import Path

from ..geometry import Pose2
from ..robot import Robot
from ..world import World


@dataclass(frozen=True, eq=False)
class Setup:
    robot: Robot
    world: World
    initial_pose: Pose2 | None  # what the robot is told at the start; None: it must find itself
    seed: int = 0
    folder: Path = Path()  # where the robot's own nodes, drivers and skills lie
    mapping: bool = False  # the site is only a beginning: the map grows on `nav/map`
