"""Putting items on a table: where the arm reaches them from above, and where its camera sees them."""

import math
from collections.abc import Iterable

import numpy as np

from .arm.model import FRAME, FROM, RADIUS, TO, ArmModel
from .arm.spec import ArmCameraSpec
from .errors import ConfigError
from .geometry import Pose2
from .space import apply, inverse
from .table import Item

HEIGHTS_M = (0.01, 0.06)  # of the tool: at a grasp, and above it
SPARE_RAD = 0.05  # beyond the gate's joint margin
BASE_ROOM_M = 0.06  # between an item and the arm's first two links
VIEW = (0.48, 0.36)  # tangents of the half angles that a usual camera takes in, less a border
GAPS_M = (0.025, 0.05)
BESIDE_SHARE = 0.4  # of the items, which go next to an earlier one
TRIES, LAYOUTS = 400, 20

_CORNERS = np.array(((1, 1), (-1, 1), (-1, -1), (1, -1))) / 2


def lay_out(
    items: Iterable[Item], arm: ArmModel, cameras: dict[str, ArmCameraSpec], seed: int
) -> tuple[Item, ...]:
    """The items in their order, each with a pose."""
    items, rng = tuple(items), np.random.default_rng(seed)
    waiting = sorted((item for item in items if item.pose is None), key=lambda item: -_radius_m(item))
    if not waiting:
        return items
    area, item = _Area(arm, cameras), waiting[0]
    for _ in range(LAYOUTS):
        placed = {item.name: item for item in items if item.pose is not None}
        for item in waiting:
            if not (found := _find_room(item, list(placed.values()), area, rng)):
                break
            placed[item.name] = found
        else:
            return tuple(placed[item.name] for item in items)
    raise ConfigError(
        f"found no room for {item.name!r} that the arm reaches from above and its camera sees; "
        "give it a pose, or use fewer or smaller items"
    )


def footprint_m(item: Item, grown_m: float = 0.0) -> np.ndarray:
    """The corners of an item that has a pose."""
    x_m, y_m, yaw_rad = item.pose or (0, 0, 0)
    sine, cosine = math.sin(yaw_rad), math.cos(yaw_rad)
    return _CORNERS * np.add(item.size_m[:2], 2 * grown_m) @ ((cosine, sine), (-sine, cosine)) + (x_m, y_m)


class _Area:
    def __init__(self, arm: ArmModel, cameras: dict[str, ArmCameraSpec]) -> None:
        self.arm, frames = arm, arm.frames(arm.spec.home_rad)
        workspace = arm.spec.safety.workspace
        self.low_m, self.high_m = np.add(workspace.low_m[:2], 0.02), np.subtract(workspace.high_m[:2], 0.02)
        self.views = [
            (frames[-1] if camera.on == "tool" else frames[0]) @ camera.mount_from_optical()
            for camera in sorted(cameras.values(), key=lambda camera: camera.on)[:1]
        ]
        gripper = arm.spec.gripper
        fingers = [-1, 0, 0, -gripper.finger_length_m, 0, 0, 0, gripper.max_width_m / 2]
        self.beads = np.concatenate([_beads(capsule, frames) for capsule in (*arm.capsules, fingers)])
        self.base = np.concatenate([_beads(each, frames) for each in arm.capsules if each[FRAME] <= 1])

    def holds(self, item: Item) -> bool:
        corners_m = footprint_m(item, item.room_m)
        used_m = footprint_m(item, item.room_m - 0.3 * min(item.size_m[:2])) if item.fixed else corners_m
        return bool(
            (self.low_m < corners_m).all()
            and (corners_m < self.high_m).all()
            and self._sees(np.column_stack((corners_m, np.full(4, self.arm.spec.table_z_m + item.size_m[2]))))
            and self._is_clear(np.vstack((corners_m, (corners_m + np.roll(corners_m, 1, axis=0)) / 2)))
            and all(self._reaches(corner_m) for corner_m in used_m)
        )

    def _sees(self, points_m: np.ndarray) -> bool:
        """Within the image, and not behind the arm at home."""
        for base_from_optical in self.views:
            optical_from_base = inverse(base_from_optical)
            seen_m, beads_m = apply(optical_from_base, points_m), apply(optical_from_base, self.beads[:, :3])
            if (np.abs(seen_m[:, :2]) > seen_m[:, 2:] * VIEW).any():
                return False
            rays = seen_m / np.linalg.norm(seen_m, axis=1, keepdims=True)
            along_m = np.maximum(rays @ beads_m.T, 0)
            if (np.square(beads_m).sum(axis=1) - along_m**2 < (self.beads[:, 3] + 0.01) ** 2).any():
                return False
        return True

    def _is_clear(self, points_m: np.ndarray) -> bool:
        from_base_m = np.linalg.norm(points_m[:, None] - self.base[:, :2], axis=2) - self.base[:, 3]
        return from_base_m.min() > BASE_ROOM_M and all(
            np.linalg.norm(points_m - box.centre_m[:2], axis=1).min() > math.hypot(*box.size_m[:2]) / 2 + 0.05
            for box in self.arm.spec.safety.keep_out
        )

    def _reaches(self, point_m: np.ndarray) -> bool:
        spec, chain = self.arm.spec, self.arm.chain
        goals_m = [(*point_m, spec.table_z_m + height_m) for height_m in HEIGHTS_M]
        q = chain.ik_batch(goals_m, spec.home_rad, approach=(0, 0, -1), tolerance=1e-3).q
        margin_rad = spec.safety.joint_margin_rad + SPARE_RAD
        return bool(((chain.lower + margin_rad < q) & (q < chain.upper - margin_rad)).all())


def _beads(capsule: np.ndarray | list[float], frames: np.ndarray) -> np.ndarray:
    """Spheres along a capsule: x, y, z and radius."""
    ends_m = apply(frames[int(capsule[FRAME])], np.array((capsule[FROM], capsule[TO])))
    return np.linspace((*ends_m[0], capsule[RADIUS]), (*ends_m[1], capsule[RADIUS]), 10)


def _find_room(item: Item, others: list[Item], area: _Area, rng: np.random.Generator) -> Item | None:
    gap_m, beside = rng.uniform(*GAPS_M), bool(others) and rng.random() < BESIDE_SHARE
    for attempt in range(TRIES):
        at_m, (yaw_rad, way_rad) = rng.uniform(area.low_m, area.high_m), rng.uniform(-math.pi, math.pi, 2)
        if beside and attempt < TRIES // 4:
            other = others[rng.integers(len(others))]
            apart_m = (_radius_m(item) + _radius_m(other)) * rng.uniform(0.7, 1) + gap_m
            at_m = footprint_m(other).mean(axis=0) + apart_m * np.array((np.cos(way_rad), np.sin(way_rad)))
        moved = item.model_copy(update={"pose": Pose2(*np.round((*at_m, yaw_rad), 4).tolist())})
        if area.holds(moved) and all(
            _gap_m(moved, other) >= max(gap_m, item.room_m, other.room_m) for other in others
        ):
            return moved
    return None


def _radius_m(item: Item) -> float:
    return math.hypot(*item.size_m[:2]) / 2 + item.room_m


def _gap_m(first: Item, second: Item) -> float:
    """The widest gap along a side's normal, which is never more than the true distance."""
    ours_m, theirs_m = footprint_m(first), footprint_m(second)
    sides = np.vstack([corners_m - np.roll(corners_m, 1, axis=0) for corners_m in (ours_m, theirs_m)])
    normals = sides.T / np.linalg.norm(sides, axis=1)
    return float(((theirs_m @ normals).min(axis=0) - (ours_m @ normals).max(axis=0)).max())
