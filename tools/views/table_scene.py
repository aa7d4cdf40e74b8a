"""An arm and its table as capsules and prisms in the base frame, for the console and for pictures."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from ...core.arm.spec import ArmSpec
from ...core.messages import topics
from ...core.messages.arm import JointState
from ...core.messages.perception import CameraCalibration, CameraFrame, Thing
from ...core.messages.sensors import Intrinsics
from ...core.messages.topic import M, Topic
from ...core.runtime.setup import Setup
from ...core.space import Block, apply, pose_from, pose_from_quaternion
from ...core.table import Item
from ...core.vision.naming import name_of

Rgb = tuple[int, int, int]
Solid = dict[str, Any]

COLOURS: dict[str, Rgb] = {
    "red": (239, 68, 68),
    "orange": (249, 135, 32),
    "yellow": (250, 204, 21),
    "green": (40, 197, 94),
    "cyan": (34, 211, 238),
    "blue": (59, 120, 246),
    "purple": (168, 85, 247),
    "pink": (244, 134, 192),
    "brown": (150, 100, 60),
    "white": (245, 245, 245),
    "grey": (150, 156, 165),
    "black": (62, 66, 74),
}
FRESH_S = 1.0
_BASE, _LINK, _FINGER, _ZONE = (120, 138, 164), (216, 226, 238), (56, 189, 248), (244, 63, 94)
SOLID_COLOURS = (*COLOURS.values(), _BASE, _LINK, _FINGER, _ZONE)


class Latest(Protocol):
    def __call__(self, topic: Topic[M], within_s: float = ..., /) -> M | None: ...


@dataclass(frozen=True, eq=False)
class TableScene:
    """One moment. What is stale is left out or dimmed, so that nothing old passes for the present."""

    setup: Setup
    latest: Latest
    now_s: float

    @cached_property
    def joints(self) -> JointState | None:
        joints = self.latest(topics.JOINTS, FRESH_S)
        return joints if joints and self._fits(joints) else None

    @cached_property
    def frames(self) -> np.ndarray | None:
        return self.joints and self.setup.arm.frames(self.joints.q_rad)

    @cached_property
    def things(self) -> tuple[Thing, ...]:
        model = self.latest(topics.THINGS)
        return model.things if model else ()

    def remark(self, thing: Thing) -> str:
        """How the thing is known, unless it is in plain view."""
        age_s = max(self.now_s - thing.seen_s, 0)
        age = f"{age_s:.0f} s" if age_s < 100 else f"{age_s / 60:.0f} min"
        if thing.state == "seen":
            return f"seen {age} ago" if age_s > 2 * topics.THINGS.stale_s else ""
        return "held" if thing.state == "held" else f"{thing.state}, {age}"

    def arm(self) -> list[Solid]:
        if self.joints is None or self.frames is None:
            return []
        solids = [
            {
                "ends": _plain(apply(self.frames[int(row[0])], row[1:7].reshape(2, 3))),
                "radius": float(row[7]),
                "colour": _LINK if row[0] else _BASE,
                "look": "solid",
            }
            for row in self.setup.arm.capsules
        ]
        gripper = self.setup.arm.spec.gripper
        size_m = (gripper.finger_thickness_m, gripper.finger_width_m, gripper.finger_length_m)
        for face_m, side in zip(gripper.faces_m(self.joints.width_m), (-1, 1), strict=True):
            tool_from_finger = pose_from((face_m + side * size_m[0] / 2, 0, -size_m[2] / 2))
            solids += _solids("box", self.frames[-1] @ tool_from_finger, size_m, _FINGER)
        return solids

    def believed(self) -> list[Solid]:
        return [
            solid | {"thing": thing.id, "look": self._look(thing)}
            for thing in self.things
            for solid in _solids(thing.label, self._pose(thing), thing.block.size_m, colour_of(thing.colour))
        ]

    def labels(self) -> list[dict[str, Any]]:
        """The name of a thing that bears another goes beside it, and not over the other."""
        return [
            {
                "text": " · ".join(filter(None, (name_of(thing), self.remark(thing)))),
                "at": _plain(self._pose(thing)[:3, 3] + (0, 0, thing.block.size_m[2] / 2)),
                "reach_m": round(math.hypot(*thing.block.size_m[:2]) / 2, 3),
                "beside": any(
                    _bears(thing.block, other.block) for other in self.things if other is not thing
                ),
                "thing": thing.id,
                "dim": self._look(thing) != "solid",
            }
            for thing in self.things
        ]

    def truth(self, whole: bool = False) -> list[Solid]:
        """The simulator's items. If `whole`, a tray or a port is one box."""
        truth = self.latest(topics.SIM_ARM, FRESH_S)
        solids = []
        for item, row in zip(self.setup.world.scene.items, truth.item_poses if truth else (), strict=False):
            if math.hypot(*row[3:]) > 0.5:
                pose = pose_from_quaternion(row[:3], row[3:])
                shown = item.model_copy(update={"shape": "box"}) if whole and item.fixed else item
                solids += _parts(shown, pose, colour_of(item.colour))
        return solids

    def base_from_optical(self, camera: str, joints: JointState | None) -> np.ndarray | None:
        """As the stack believes it."""
        spec = self.setup.robot.cameras[camera]
        mount = np.array(self._calibration(camera).mount_from_optical or spec.mount_from_optical())
        if spec.on == "base":
            return mount
        return self.setup.arm.frames(joints.q_rad)[-1] @ mount if joints and self._fits(joints) else None

    def intrinsics(self, frame: CameraFrame) -> Intrinsics:
        return self._calibration(frame.camera).intrinsics or frame.intrinsics

    def cameras(self) -> list[dict[str, Any]]:
        corners_m = 0.04 * np.array(((-0.6, -0.45, 1), (0.6, -0.45, 1), (0.6, 0.45, 1), (-0.6, 0.45, 1)))
        return [
            {"name": name, "at": _plain(pose[:3, 3]), "corners": _plain(apply(pose, corners_m))}
            for name in self.setup.robot.cameras
            if (pose := self.base_from_optical(name, self.joints)) is not None
        ]

    def _fits(self, joints: JointState) -> bool:
        return len(joints.q_rad) == len(self.setup.arm.spec.home_rad)

    def _calibration(self, camera: str) -> CameraCalibration:
        calibration = self.latest(topics.CALIBRATION)
        return (calibration and calibration.cameras.get(camera)) or CameraCalibration()

    def _look(self, thing: Thing) -> str:
        return (
            "missing"
            if thing.state == "missing"
            else "solid"
            if self.remark(thing) in ("", "held")
            else "hidden"
        )

    def _pose(self, thing: Thing) -> np.ndarray:
        """The world model doesn't follow a thing in the hand, but the arm's commands do."""
        if thing.state != "held" or self.joints is None or self.frames is None:
            return _pose_of(thing.block)
        if (command := self.latest(topics.CMD_JOINTS)) and command.held:
            return self.frames[-1] @ command.held.placement.matrix()
        middle_m = sum(self.setup.arm.spec.gripper.faces_m(self.joints.width_m)) / 2
        return self.frames[-1] @ pose_from((middle_m, 0, -thing.block.size_m[2] / 4))


def room_of(arm: ArmSpec) -> dict[str, Any]:
    """What never moves, and from where to look at it."""
    low_m, high_m = np.array(arm.safety.workspace.low_m), np.array(arm.safety.workspace.high_m)
    size_m, z_m = high_m - low_m, arm.table_z_m
    step_m = 0.05 * 2 ** max(0, math.ceil(math.log2(size_m.max() / 1.2)))
    xs, ys = (
        step_m * np.arange(math.floor(min(low, -0.05) / step_m), math.ceil(max(high, 0.05) / step_m) + 1)
        for low, high in zip(low_m[:2], high_m[:2], strict=True)
    )
    grid = [[(x, y, z_m) for y in ys[[0, -1]]] for x in xs] + [[(x, y, z_m) for x in xs[[0, -1]]] for y in ys]
    above_m = arm.tine.length_m if arm.tine else 0.0  # a gantry hangs over its workspace
    return {
        "table_z_m": z_m,
        "table": _plain([(xs[i], ys[j], z_m) for i, j in ((0, 0), (-1, 0), (-1, -1), (0, -1))]),
        "grid": _plain(grid),
        "workspace": _prism(pose_from((low_m + high_m) / 2), size_m, _FINGER),
        "keep_out": [
            _prism(_pose_of(box), box.size_m, _ZONE) | {"look": "zone"} for box in arm.safety.keep_out
        ],
        "target": _plain([*(low_m + high_m)[:2] * 0.4, z_m + 0.18 * size_m[2] + 1.5 * above_m]),
        "distance": 1.1 * float(np.linalg.norm(size_m)) + 7 * above_m,
    }


def colour_of(name: str) -> Rgb:
    return COLOURS.get(name, COLOURS["grey"])


def faces_of(prism: Solid) -> list[np.ndarray]:
    """Each runs anticlockwise, seen from outside."""
    bottom = np.array(prism["ring"])
    top = bottom + prism["rise"]
    return [bottom[::-1], *np.stack((bottom, np.roll(bottom, -1, 0), np.roll(top, -1, 0), top), axis=1), top]


def outline_of(block: Block) -> list[np.ndarray]:
    return faces_of(_prism(_pose_of(block), block.size_m, _LINK))


def _solids(shape: str, pose: np.ndarray, size_m: Iterable[float], colour: Rgb) -> list[Solid]:
    """A detector may label a thing "plug" or "port", but says nothing of its pin."""
    shape = shape if shape in ("cylinder", "tray") else "box"
    return _parts(Item.model_construct(shape=shape, size_m=size_m), pose, colour)


def _parts(item: Item, pose: np.ndarray, colour: Rgb) -> list[Solid]:
    """A tray or a port comes in convex parts, so that what is in it can be drawn between them."""
    parts, sides = item.parts(), 20 if item.shape == "cylinder" else 4
    return [_prism(pose @ pose_from(middle_m), 2 * half_m, colour, sides) for middle_m, half_m in parts]


def _prism(pose: np.ndarray, size_m: Iterable[float], colour: Rgb, sides: int = 4) -> Solid:
    halves = pose[:3, :3].T * np.array([*size_m])[:, None] / 2
    angles_rad = math.tau * (np.arange(sides) + 0.5) / sides
    ring = np.column_stack((np.cos(angles_rad), np.sin(angles_rad))) * (math.sqrt(2) if sides == 4 else 1)
    return {
        "ring": _plain(pose[:3, 3] - halves[2] + ring @ halves[:2]),
        "rise": _plain(2 * halves[2]),
        "centre": _plain(pose[:3, 3]),
        "halves": _plain(halves),
        "colour": colour,
        "look": "solid",
    }


def _bears(under: Block, over: Block) -> bool:
    apart_m = math.dist(under.centre_m[:2], over.centre_m[:2])
    return apart_m < min(under.size_m[:2]) / 2 and abs(over.bottom_m - under.top_m) < 0.008


def _pose_of(block: Block) -> np.ndarray:
    return pose_from(block.centre_m, (0, 0, block.yaw_rad))


def _plain(points_m: Any) -> list[Any]:
    return np.round(points_m, 4).tolist()
