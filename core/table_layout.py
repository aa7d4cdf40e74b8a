"""Putting items on a table: where the arm reaches them from above, and where its camera sees them."""

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import combinations

import numpy as np

from .arm.model import FRAME, FROM, RADIUS, TO, ArmModel
from .arm.spec import ArmCameraSpec
from .arm.spots import reaches_from_above
from .errors import ConfigError
from .geometry import Pose2
from .space import apply, inverse
from .table import Item, Table

BASE_ROOM_M = 0.06  # between an item and the arm's first two links
VIEW = (0.48, 0.36)  # tangents of the half angles that a usual camera takes in, less a border
USED_SHARE = 0.5  # of the sides of a tray or a mat: the middle part, which the arm must reach
GAPS_M = (0.025, 0.05)
BESIDE_SHARE = 0.4  # of the items, which go next to an earlier one
TRIES = 600  # poses for each item
LAYOUTS, HOPELESS = 400, 40  # fresh starts; the fewer, unless one of them has placed all items but the last
CELL_M = 0.01
STRIP_M = (0.05, 0.1)  # from the front of a table on a floor to an item's middle
OVERHANG_M = 0.02  # the least between an item and that table's edge

_CORNERS = np.array(((1, 1), (-1, 1), (-1, -1), (1, -1))) / 2


def lay_out(
    items: Iterable[Item], arm: ArmModel, cameras: dict[str, ArmCameraSpec], seed: int
) -> tuple[Item, ...]:
    """The items in their order, each with a pose."""
    given, rng = tuple(items), np.random.default_rng(seed)
    items = _less_held_plugs(given)
    waiting = sorted((item for item in items if item.pose is None), key=lambda item: -_radius_m(item))
    _check_apart([item for item in items if item.pose and not item.fixed])
    if not waiting:
        return _in_order(given, {item.name: item for item in items})
    camera = min(cameras.values(), key=lambda camera: camera.on, default=None)  # a fixed one, if there is one
    area, item = _area(arm, camera and camera.model_dump_json()), waiting[0]
    close = False
    for attempt in range(LAYOUTS):
        if attempt == HOPELESS and not close:
            break
        placed = {item.name: item for item in items if item.pose is not None}
        for item in waiting:
            if not (found := _find_room(item, list(placed.values()), area, rng)):
                close |= item is waiting[-1] and len(waiting) > 1
                break
            placed[item.name] = found
        else:
            return _in_order(given, placed)
    raise ConfigError(
        f"found no room for {item.name!r} that the arm reaches from above and its camera sees; "
        + ("move or widen its `patch`" if item.patch else "give it a pose, or use fewer or smaller items")
    )


def lay_out_tables(items: Iterable[Item], tables: Mapping[str, Table], seed: int) -> tuple[Item, ...]:
    """The same for tables on a floor: anywhere along the front, where a base can bring its arm."""
    items, rng, placed = tuple(items), np.random.default_rng([seed, 1]), {}
    for name, table in tables.items():
        own = [item for item in _less_held_plugs(items) if item.table == name]
        laid, half_m = [item for item in own if item.pose], np.array(table.size_m) / 2
        _check_apart([item for item in laid if not item.fixed])
        for item in sorted((item for item in own if not item.pose), key=lambda item: -_radius_m(item)):
            low, high = (
                (half_m[0] - STRIP_M[1], -half_m[1], -math.pi),
                (half_m[0] - STRIP_M[0], half_m[1], math.pi),
            )
            low, high = (item.patch.low, item.patch.high) if item.patch else (low, high)
            poses = _clear_of(item, laid, rng.uniform(low, high, (TRIES, 3)).round(4), rng.uniform(*GAPS_M))
            poses = poses[(np.abs(_corners_m(poses, item.size_m)) < half_m - OVERHANG_M).all(axis=(1, 2))]
            if not len(poses):
                raise ConfigError(
                    f"found no room for {item.name!r} along the front of {name!r}; "
                    "give it a pose, or use fewer or smaller items"
                )
            laid.append(item.model_copy(update={"pose": Pose2(*poses[0].tolist())}))
        placed |= {item.name: item for item in laid}
    return _in_order(items, placed)


def overlap_m(first: Item, second: Item) -> float:
    """How far two items with poses on one table reach into each other; negative if they are apart."""
    lower, upper = sorted((first, second), key=lambda item: item.above_m)
    ours_m, theirs_m = (_corners_m(np.array(item.pose), item.size_m) for item in (first, second))
    return -float(max(_gaps_m(ours_m[None], theirs_m)[0], upper.above_m - lower.above_m - lower.size_m[2]))


def _less_held_plugs(items: tuple[Item, ...]) -> tuple[Item, ...]:
    """A port is laid out for the plug that stands in it, by the plug's pose or patch if it has one."""
    plugs, others = {item.stands_in: item for item in items if item.stands_in}, []
    for item in items:
        if plug := plugs.get(item.name):
            item = item.model_copy(update={"pose": plug.pose or item.pose, "patch": plug.patch or item.patch})
        if not item.stands_in:
            others.append(item)
    return tuple(others)


def _in_order(items: tuple[Item, ...], placed: dict[str, Item]) -> tuple[Item, ...]:
    """As they were placed, with each plug in its port."""

    def seated(plug: Item, port: Item) -> Item:
        above_m = round(port.above_m + port.size_m[2] - plug.pin_m[2], 9)
        return plug.model_copy(update={"pose": port.pose, "above_m": above_m})

    return tuple(seated(it, placed[it.stands_in]) if it.stands_in else placed[it.name] for it in items)


def _check_apart(items: list[Item]) -> None:
    for first, second in combinations(items, 2):
        if overlap_m(first, second) > 1e-4:
            raise ConfigError(f"{first.name!r} and {second.name!r} overlap; `above_m` puts one on the other")


class _Area:
    """The part of the table that can be used. It learns the arm's reach cell by cell, as it is asked."""

    def __init__(self, arm: ArmModel, camera: ArmCameraSpec | None) -> None:
        self._arm, frames = arm, arm.frames(arm.spec.home_rad)
        workspace, gripper = arm.spec.safety.workspace, arm.spec.gripper
        self.low_m, self.high_m = np.add(workspace.low_m[:2], 0.02), np.subtract(workspace.high_m[:2], 0.02)
        self._view = camera and frames[-1 if camera.on == "tool" else 0] @ camera.mount_from_optical()
        fingers = [-1, 0, 0, -gripper.finger_length_m, 0, 0, 0, gripper.max_width_m / 2]
        self._beads = np.concatenate([_beads(capsule, frames) for capsule in (*arm.capsules, fingers)])
        self._base = np.concatenate([_beads(each, frames) for each in arm.capsules if each[FRAME] <= 1])
        self._reached: dict[tuple[int, int], bool] = {}

    def admits(self, corners_m: np.ndarray, height_m: float) -> np.ndarray:
        """For each footprint: is it in the workspace and in view, and clear of the base and of keep-outs?"""
        points_m = np.concatenate((corners_m, (corners_m + np.roll(corners_m, 1, axis=1)) / 2), axis=1)
        good = ((self.low_m < points_m) & (points_m < self.high_m)).all(axis=2)
        from_base_m = np.linalg.norm(points_m[:, :, None] - self._base[:, :2], axis=3) - self._base[:, 3]
        good &= from_base_m.min(axis=2) > BASE_ROOM_M
        if self._view is not None:
            good &= self._sees(
                inverse(self._view), np.insert(points_m, 2, self._arm.spec.table_z_m + height_m, 2)
            )
        admitted = good.all(axis=1)
        for box in self._arm.spec.safety.keep_out:
            fenced_m = _corners_m(np.array((*box.centre_m[:2], box.yaw_rad)), box.size_m)
            admitted &= _gaps_m(corners_m, fenced_m) > BASE_ROOM_M
        return admitted

    def reaches(self, cell: tuple[int, int]) -> bool:
        if cell not in self._reached:
            self._reached[cell] = reaches_from_above(self._arm, cell[0] * CELL_M, cell[1] * CELL_M)
        return self._reached[cell]

    def _sees(self, optical_from_base: np.ndarray, points_m: np.ndarray) -> np.ndarray:
        """Within the image, and not behind the arm at home."""
        seen_m, beads_m = apply(optical_from_base, points_m), apply(optical_from_base, self._beads[:, :3])
        along_m = np.maximum(seen_m / np.linalg.norm(seen_m, axis=2, keepdims=True) @ beads_m.T, 0)
        hidden = np.square(beads_m).sum(axis=1) - along_m**2 < (self._beads[:, 3] + 0.01) ** 2
        return (np.abs(seen_m[..., :2]) < seen_m[..., 2:] * VIEW).all(axis=2) & ~hidden.any(axis=2)


@lru_cache(maxsize=8)
def _area(arm: ArmModel, camera_json: str | None) -> _Area:
    return _Area(arm, ArmCameraSpec.model_validate_json(camera_json) if camera_json else None)


def _beads(capsule: np.ndarray | list[float], frames: np.ndarray) -> np.ndarray:
    """Spheres along a capsule: x, y, z and radius."""
    ends_m = apply(frames[int(capsule[FRAME])], np.array((capsule[FROM], capsule[TO])))
    return np.linspace((*ends_m[0], capsule[RADIUS]), (*ends_m[1], capsule[RADIUS]), 8)


def _find_room(item: Item, others: list[Item], area: _Area, rng: np.random.Generator) -> Item | None:
    gap_m, size_m = rng.uniform(*GAPS_M), np.add(item.size_m[:2], 2 * item.room_m)
    low, high = (*area.low_m, -math.pi), (*area.high_m, math.pi)
    poses = rng.uniform(*((item.patch.low, item.patch.high) if item.patch else (low, high)), (TRIES, 3))
    if others and not item.patch and rng.random() < BESIDE_SHARE:
        other, ways_rad = others[rng.integers(len(others))], rng.uniform(0, math.tau, TRIES // 4)
        apart_m = (_radius_m(item) + _radius_m(other)) * rng.uniform(0.7, 1, len(ways_rad)) + gap_m
        shifts_m = (apart_m * (np.cos(ways_rad), np.sin(ways_rad))).T
        poses[: len(ways_rad), :2] = np.array(other.pose)[:2] + shifts_m
    poses = _clear_of(item, others, poses.round(4), gap_m)
    used_m = _corners_m(poses, size_m * (USED_SHARE if item.fixed else 1))
    corners_m, cells = _corners_m(poses, size_m), np.rint(used_m / CELL_M).astype(int).tolist()
    for first in range(0, len(poses), 50):
        for index in first + np.flatnonzero(area.admits(corners_m[first : first + 50], item.size_m[2])):
            if all(area.reaches((x, y)) for x, y in cells[index]):
                return item.model_copy(update={"pose": Pose2(*poses[index].tolist())})
    return None


def _clear_of(item: Item, others: list[Item], poses: np.ndarray, gap_m: float) -> np.ndarray:
    for other in others:
        gaps_m = _gaps_m(_corners_m(poses, item.size_m), _corners_m(np.array(other.pose), other.size_m))
        poses = poses[gaps_m >= gap_m + max(item.room_m, other.room_m)]
    return poses


def _corners_m(poses: np.ndarray, size_m: np.ndarray | tuple[float, ...]) -> np.ndarray:
    """Of a rectangle at each x, y and yaw."""
    (x_m, y_m), sine, cosine = (_CORNERS * size_m[:2]).T, np.sin(poses[..., 2:]), np.cos(poses[..., 2:])
    return np.stack((cosine * x_m - sine * y_m, sine * x_m + cosine * y_m), axis=-1) + poses[..., None, :2]


def _radius_m(item: Item) -> float:
    return math.hypot(*item.size_m[:2]) / 2 + item.room_m


def _gaps_m(ours_m: np.ndarray, theirs_m: np.ndarray) -> np.ndarray:
    """From each of our rectangles to theirs: the widest gap along a side, never more than the distance."""
    both_m = np.stack((ours_m, np.broadcast_to(theirs_m, ours_m.shape)), axis=1)
    sides_m = (both_m - np.roll(both_m, 1, axis=2)).reshape(-1, 8, 2)
    ways = (sides_m / np.linalg.norm(sides_m, axis=2, keepdims=True)).transpose(0, 2, 1)
    return ((theirs_m @ ways).min(axis=1) - (ours_m @ ways).max(axis=1)).max(axis=1)
