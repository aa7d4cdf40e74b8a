"""How the scripted demonstrator takes a plug from where it stands, seats it in a port, and lets go."""

import math

import numpy as np

from ...core.space import apply
from ...core.table import CHAMFER_M, Item
from .expert import GAIN_HZ, Intent, View, yaw_of
from .expert_lift import ROOM_M, around_m, grasp, holds, yaw_on_arrival

GRIP_M = 0.014  # from the plug's top down to the fingertips
PINCH_M = 0.002  # the fingers shut once the hand is this near its place
MISSES_M = (0.0006, 0.0012, 0.003, 0.03)  # of the socket by the pin,
HEIGHTS_M = (-0.005, 0.002, 0.006, 0.018)  # and how far above the rim it then wants the tip
CLEAR_M = 0.006  # over the rims, from which the tip may go sideways
CARRY_MPS, ENTER_MPS = 0.1, 0.02
KEEN_M = 0.003  # this much of a miss counts twice, so that it crosses the gears' play quickly
ROUND_RAD = 1.4  # with more than this left to swing it goes round the base, and not straight
ROLL_RAD = 2.3  # the most that it rolls the wrist away from home on the way
PRESS_M = 0.004  # it aims this far past the seat, so as to arrive and not to creep
SEATED_M = 0.0007  # of the pin may still be out when it lets go
LEAVE_M = 0.02  # from the plug's top up to the fingertips, at the end


class Insert:
    def __init__(self, items: tuple[Item, ...], plug: int, port: int) -> None:
        self._plug_index, self._port_index = plug, port
        self._plug, self._port = items[plug], items[port]
        self._rims_m = max(item.above_m + item.size_m[2] for item in items if item.shape == "port")

    def intent(self, view: View) -> Intent:
        tip_m = apply(view.items[self._plug_index], np.array((0, 0, -self._plug.size_m[2] / 2)))
        way_m = apply(view.items[self._port_index], np.array((0, 0, self._port.size_m[2] / 2))) - tip_m
        entered = way_m[2] > CHAMFER_M and math.hypot(*way_m[:2]) < min(self._port.socket_m[:2]) / 2
        if entered and way_m[2] > self._plug.pin_m[2] - SEATED_M:
            return self._let_go(view)
        if holds(view, self._plug_index, self._plug):
            return self._carry(view, way_m, tip_m[2] - view.model.spec.table_z_m - self._rims_m, entered)
        return self._take(view)

    def _take(self, view: View) -> Intent:
        """A finger that came first would tip the plug over in its holder, so both arrive together."""
        intent = grasp(view, self._plug_index, self._plug, GRIP_M)
        if intent.width_m:
            return intent
        aim_m = around_m(view, self._plug_index, intent.yaw_rad, self._plug.size_m[0])
        off_m = abs(float((aim_m - view.tool[:2, 3]) @ view.tool[:2, 0]))
        width_m = min(self._plug.size_m[0] + 2 * off_m, view.width_m) if off_m > PINCH_M else 0.0
        return Intent(np.array((*aim_m, intent.xyz_m[2])), intent.yaw_rad, width_m)

    def _carry(self, view: View, way_m: np.ndarray, clear_m: float, entered: bool) -> Intent:
        """Up out of the holder, across, and down a funnel: the better the pin is lined up, the lower it goes.

        It steers the pin and not the hand, so it doesn't matter how the plug sits between the fingers.
        """
        plug, port, length_m = view.items[self._plug_index], view.items[self._port_index], self._plug.pin_m[2]
        swing_rad = yaw_on_arrival(view, port) - yaw_of(view.tool)
        turn_rad = _turn_rad(view, yaw_of(port) - yaw_of(plug), swing_rad)
        if abs(swing_rad) > ROUND_RAD:
            x_m, y_m = math.copysign(1, swing_rad) * plug[:2, 3]
            way_m, turn_rad = np.array((-y_m, x_m, way_m[2])), 0.0
        miss_m = math.hypot(*way_m[:2], turn_rad * self._plug.pin_m[0])
        free = 1.0 if miss_m < MISSES_M[-1] else np.clip(clear_m / CLEAR_M, 0, 1) ** 2
        aside_m = math.hypot(*way_m[:2])
        reach_m = min(aside_m + min(aside_m, KEEN_M), CARRY_MPS / GAIN_HZ)
        across_m = way_m[:2] * reach_m / max(aside_m, 1e-9)
        up_m = way_m[2] + (-length_m - PRESS_M if entered else np.interp(miss_m, MISSES_M, HEIGHTS_M))
        shift_m = (*across_m * free, max(up_m, -ENTER_MPS / GAIN_HZ))
        yaw_rad = yaw_of(view.tool) + turn_rad * free
        return Intent(view.tool[:3, 3] + shift_m, yaw_rad, 0.0, sloppy=clear_m > CLEAR_M)

    def _let_go(self, view: View) -> Intent:
        """It rises as the fingers part, and keeps both off the plug."""
        side_m, yaw_rad, height_m = self._plug.size_m[0], yaw_of(view.tool), view.tool[2, 3]
        open_m = min(side_m + 2 * ROOM_M, view.model.spec.gripper.max_width_m)
        left_m = view.items[self._plug_index][2, 3] + self._plug.size_m[2] / 2 + LEAVE_M - height_m
        rise_m = left_m * np.interp(view.width_m, (side_m, open_m), (0, 1)) ** 2
        xyz_m = np.array((*around_m(view, self._plug_index, yaw_rad, view.width_m), height_m + rise_m))
        return Intent(xyz_m, yaw_rad, open_m, done=left_m < LEAVE_M / 2)


def _turn_rad(view: View, askew_rad: float, swing_rad: float) -> float:
    """A pin fits either way round. It goes in the way that leaves the wrist nearer to its home."""
    rolled_rad = (view.q[-1] - view.model.spec.home_rad[-1]) * np.sign(
        view.model.chain.jacobian(view.q)[5, -1]
    )
    at_port_rad = math.remainder(rolled_rad + askew_rad - swing_rad, math.pi)
    return np.clip(at_port_rad + swing_rad, -ROLL_RAD, ROLL_RAD) - rolled_rad
