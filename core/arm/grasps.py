"""Ways to take hold of a box. A planner proposes them, and knows nothing of reach or neighbours."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

from ..messages.perception import Thing
from ..space import Point3
from .model import ArmModel

TILTS_RAD = (0.0, 0.15, 0.3, 0.5, 0.75)
TIPS_ABOVE_M = 0.008  # over what the thing stands on
DEEPEST_M = 0.035


@dataclass(frozen=True)
class Grasp:
    """In the base frame, and the same for a fixed jaw as for two that move."""

    centre_m: Point3  # the point of the thing that lies midway between the fingers' ends
    approach: Point3  # the way that the fingers point
    across: Point3  # the line along which they close
    width_m: float  # of the thing, along that line
    cost: float = 0.0  # the lowest is tried first; among equals, the roomiest with the least turn

    def __post_init__(self) -> None:
        x, y, z = self.approach
        numbers = (*self.centre_m, x, y, z, *self.across, self.width_m, self.cost)
        if len(numbers) != 11 or not all(abs(number) < 1e6 for number in numbers):
            raise ValueError("a grasp's points and directions are three finite numbers each")
        if self.width_m <= 0 or min(math.hypot(x, y, z), math.hypot(*self.across)) < 1e-6:
            raise ValueError("a grasp needs a width, and directions that are not zero")


class GraspPlanner(ABC):
    """Derive from this, and name the class in the picker's `planner`."""

    @abstractmethod
    def propose(self, thing: Thing, arm: ArmModel) -> Iterable[Grasp]:
        """Grasps of `thing`, in any order. The same arguments must give the same grasps."""


class BoxGrasps(GraspPlanner):
    """Across either pair of the box's sides, either way round: from above, and then ever more tilted."""

    def propose(self, thing: Thing, arm: ArmModel) -> Iterable[Grasp]:
        block = thing.block
        x_m, y_m, _ = block.centre_m
        depth_m = min(DEEPEST_M, 0.7 * arm.spec.gripper.finger_length_m)
        z_m = max(block.bottom_m + min(TIPS_ABOVE_M, block.size_m[2] / 3), block.top_m - depth_m)
        bearing_rad, narrowest_m = bearing_from(arm, (x_m, y_m)), min(block.size_m[:2])
        sides = [(block.yaw_rad + side * math.pi / 2, block.size_m[side % 2]) for side in range(4)]
        if thing.label == "cylinder":
            sides = [(bearing_rad + side * math.pi / 4, max(block.size_m[:2])) for side in range(8)]
        for tilt_rad in TILTS_RAD:
            for yaw_rad, width_m in sides:
                approach, across = leaning(bearing_rad, tilt_rad, yaw_rad)
                if abs(across[2]) * width_m > 0.4 * block.size_m[2]:
                    continue  # the upper finger would slide over its top
                # Fingers that lean into a side twist the thing, and its long way is the weaker hold.
                cost = tilt_rad + round(abs(across[2]), 2) + 0.1 * (width_m > 1.25 * narrowest_m)
                yield Grasp((x_m, y_m, z_m), approach, across, width_m, cost)


def bearing_from(arm: ArmModel, point_m: Iterable[float]) -> float:
    """The direction of a point from the arm's first joint."""
    (x_m, y_m, *_), (pivot_x_m, pivot_y_m) = point_m, pivot_m(arm)
    return math.atan2(y_m - pivot_y_m, x_m - pivot_x_m)


def pivot_m(arm: ArmModel) -> tuple[float, float]:
    x_m, y_m = arm.linkage.joints[0].previous_from_joint[:2, 3].tolist()
    return x_m, y_m


def leaning(bearing_rad: float, tilt_rad: float, yaw_rad: float) -> tuple[Point3, Point3]:
    """The approach and the closing line of a hand that points down, and then out along the bearing."""
    out_x, out_y, sine, cosine = *_unit(bearing_rad), math.sin(tilt_rad), math.cos(tilt_rad)
    outwards, aside = _unit(yaw_rad - bearing_rad)
    across = (outwards * cosine * out_x - aside * out_y, outwards * cosine * out_y + aside * out_x)
    return (sine * out_x, sine * out_y, -cosine), (*across, outwards * sine)


def _unit(angle_rad: float) -> tuple[float, float]:
    return math.cos(angle_rad), math.sin(angle_rad)
