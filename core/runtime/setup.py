"""Everything that is fixed for one run. A recording holds all of it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import ConfigError
from ..geometry import Pose2
from ..robot import Robot
from ..world import World

if TYPE_CHECKING:
    from ..arm.model import ArmModel


@dataclass(frozen=True, eq=False)
class Setup:
    robot: Robot
    world: World
    initial_pose: Pose2 | None  # what the robot is told at the start; None: it must find itself
    seed: int = 0
    folder: Path = Path()  # where the robot's own nodes, drivers and skills lie
    mapping: bool = False  # the site is only a beginning: the map grows on `nav/map`
    urdf: bytes = b""  # the arm's

    @cached_property
    def true_robot(self) -> Robot:
        return self.robot.as_it_is()

    @cached_property
    def arm(self) -> "ArmModel":
        from ..arm.model import ArmModel  # it loads the kernels, which a client does without

        if self.robot.arm is None:
            raise ConfigError(f"{self.robot.name} has no `arm` section")
        return ArmModel.shared(self.robot.arm, self.urdf)
