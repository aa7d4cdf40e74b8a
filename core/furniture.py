"""The tables of a world with a floor: what a name means, and where an arm on a base is among them."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from .errors import GoalFailed, unknown_name
from .geometry import Pose2
from .space import Placement, pose_from
from .table import Item, Table
from .world import Landmarks


def tables_named(landmarks: Landmarks, words: str) -> list[str]:
    """The table of that name, or those in the room of that name. Raises GoalFailed if there is none."""
    wanted = words.strip().casefold()
    if found := [name for name in landmarks.tables if name.casefold() == wanted]:
        return found[:1]
    for name, room in landmarks.rooms.items():
        if name.casefold() == wanted:
            outline_m = np.array(room.outline)
            if found := [each for each, table in landmarks.tables.items() if within(outline_m, table.pose)]:
                return found
            raise GoalFailed(f"there is no table in the {name}")
    if not landmarks.tables:
        raise GoalFailed("the map has no `tables`")
    raise GoalFailed(unknown_name("table", wanted[:100], landmarks.tables))


def table_named(landmarks: Landmarks, words: str) -> str:
    """The same, where it must be one."""
    first, *others = names = tables_named(landmarks, words)
    if others:
        raise GoalFailed(f"{words!r} could be the {' or the '.join(names)}; name the table")
    return first


def map_from_arm(map_from_base: Pose2, mount: Placement) -> np.ndarray:
    return pose_from((*map_from_base[:2], 0), (0, 0, map_from_base.yaw_rad)) @ mount.matrix()


def resting_pose(item: Item, tables: Mapping[str, Table], table_z_m: float) -> np.ndarray:
    """On the map, for an item of one of the tables. Any other is in a bolted arm's frame."""
    if item.table is None:
        return item.resting_pose(table_z_m)
    table = tables[item.table]
    return table.map_from_foot() @ item.resting_pose(table.height_m)


def within(outline_m: np.ndarray, pose: Sequence[float]) -> bool:
    return cv2.pointPolygonTest((outline_m - pose[:2]).astype(np.float32), (0.0, 0.0), False) >= 0
