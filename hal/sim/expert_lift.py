"""How the scripted demonstrator takes hold of an item from above, and lifts it."""

import math

import numpy as np

from ...core.table import Item
from .expert import Intent, View, swing_rad, yaw_of

ROOM_M = 0.011  # between each open finger and the item
DEPTH_M = 0.017  # from the item's top down to the fingertips
HOVER_M = 0.022  # above its top
FUNNEL_M = (0.004, 0.012)  # nearer than the first it is right down, and beyond the second it hovers
TRAVEL_M, TRAVEL_FROM_M = 0.025, 0.06  # it rises this much more, until it is this far away
# It turns the hand only this near, where a wrist camera shows the yaw. A policy can't copy an earlier turn.
TURNS_WITHIN_M = (0.045, 0.07)
TURN_M = 0.03  # that a radian of misalignment counts for
CLOSE_WITHIN_M = 0.004
SPARE_M = 0.03  # it lifts this much more than is asked


def holds(view: View, index: int, item: Item) -> bool:
    near = math.dist(view.tool[:3, 3], view.items[index][:3, 3]) < max(item.size_m) + ROOM_M
    return near and view.gripping and view.width_m > min(item.size_m[:2]) / 2


def grasp(view: View, index: int, item: Item, depth_m: float = DEPTH_M) -> Intent:
    """Down a funnel over the item: the better the hand is lined up, the lower it goes."""
    pose, gripper = view.items[index], view.model.spec.gripper
    yaw_rad, side_m = _nearest_side(view, pose, item)
    unsure = np.interp(math.dist(pose[:2, 3], view.tool[:2, 3]), TURNS_WITHIN_M, (0, 1))
    yaw_rad += unsure * math.remainder(yaw_on_arrival(view, pose) - yaw_rad, math.tau)
    open_m = min(side_m + 2 * ROOM_M, gripper.max_width_m)
    # Closing fingers bring the item to a fixed jaw, so the hand's aim is judged by the present opening.
    between = _is_between_fingers(view, pose, item)
    aim_m = around_m(view, index, yaw_rad, min(max(view.width_m, side_m), open_m) if between else open_m)
    turn_rad = abs(math.remainder(yaw_rad - yaw_of(view.tool), math.tau))
    miss_m = math.hypot(math.dist(aim_m, view.tool[:2, 3]), TURN_M * turn_rad)
    top_m, height_m = pose[2, 3] + item.size_m[2] / 2, view.tool[2, 3]
    low_m = top_m - min(depth_m, 0.6 * item.size_m[2])
    if between and view.width_m > side_m - CLOSE_WITHIN_M:
        if height_m < low_m + CLOSE_WITHIN_M or view.width_m < open_m - CLOSE_WITHIN_M:
            return Intent(np.array((*aim_m, low_m)), yaw_rad, 0.0)
        return Intent(np.array((*aim_m, low_m)), yaw_rad, open_m)
    miss_m += max(open_m - view.width_m, 0.0)
    rise_m = np.interp(
        miss_m, (*FUNNEL_M, TRAVEL_FROM_M), (low_m, top_m + HOVER_M, top_m + HOVER_M + TRAVEL_M)
    )
    return Intent(np.array((*aim_m, rise_m)), yaw_rad, open_m, sloppy=height_m > top_m + HOVER_M / 2)


def around_m(view: View, index: int, yaw_rad: float, width_m: float) -> np.ndarray:
    """Where the tool is, seen from above, when fingers this far apart have an item midway."""
    middle_m = sum(view.model.spec.gripper.faces_m(width_m)) / 2
    return view.items[index][:2, 3] - middle_m * np.array((math.cos(yaw_rad), math.sin(yaw_rad)))


def yaw_on_arrival(view: View, pose: np.ndarray) -> float:
    """The hand's yaw turns with the arm. This is what it will be once the arm points at a pose."""
    return yaw_of(view.tool) + swing_rad(view, pose[:3, 3])


def _is_between_fingers(view: View, pose: np.ndarray, item: Item) -> bool:
    x_m, y_m, z_m = view.tool[:3, :3].T @ (pose[:3, 3] - view.tool[:3, 3])
    first_m, second_m = view.model.spec.gripper.faces_m(view.width_m)
    return (
        first_m < x_m < second_m and abs(y_m) < min(item.size_m[:2]) / 3 and z_m < item.size_m[2] / 2 - 0.003
    )


def _nearest_side(view: View, pose: np.ndarray, item: Item) -> tuple[float, float]:
    """The yaw to close along, and the item's size that way: the one that the wrist rolls least for."""
    easiest_rad = yaw_on_arrival(view, pose)
    if item.shape == "cylinder":
        return easiest_rad, item.size_m[0]
    widest_m = max(view.model.spec.gripper.max_width_m - ROOM_M, min(item.size_m[:2]))
    turns = (0, 2) if item.shape == "plug" else range(4)  # held by its ends, its pin shows at the wrist
    sides = [(yaw_of(pose) + turn * math.pi / 2, item.size_m[turn % 2]) for turn in turns]
    return min(
        (side for side in sides if side[1] <= widest_m),
        key=lambda side: abs(math.remainder(side[0] - easiest_rad, math.tau)),
    )


class Lift:
    def __init__(self, view: View, index: int, item: Item, height_m: float) -> None:
        self._index, self._item = index, item
        self._goal_m = view.items[index][2, 3] + height_m + SPARE_M

    def intent(self, view: View) -> Intent:
        if not holds(view, self._index, self._item):
            return grasp(view, self._index, self._item)
        left_m = self._goal_m - view.items[self._index][2, 3]
        xyz_m = view.tool[:3, 3] + (0, 0, left_m)
        up = left_m < SPARE_M / 2
        return Intent(xyz_m, yaw_of(view.tool), 0.0, sloppy=up, aloft=up, done=up)
