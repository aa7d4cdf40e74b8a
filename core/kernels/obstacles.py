"""From a scan to what the safety gate minds: obstacles that outlast dropouts, and sectors it can't see.

An obstacle is a row of (x, y, age, kind) in the base frame. Beams point along `first_rad + i * step_rad`.
For a lidar that moves, a `track` has rows of (x, y, first_rad), evenly from the first beam to the last.
"""

import math
from typing import Annotated

import numpy as np

from .body import BACK, FRONT, HALF_WIDTH, gap
from .jit import Matrix, OutMatrix, Vector, array, helper, inlined, kernel

Ranges = Annotated[np.ndarray, array(np.float32, 1)]

X, Y, AGE, KIND = range(4)
SURFACE, THIN, UNCONFIRMED = 0.0, 1.0, 2.0  # seen by neighbouring beams; by one beam again; by one beam once

SURFACE_M = 0.05  # neighbouring ranges that differ by less lie on one surface
SAME_SPOT_M = 0.03
SAME_THIN_THING_M = 0.1
THIN_HOLD_S = 0.55  # a thin post slips between the beams of several scans in a row
BLIND_RAD = math.radians(10)
BLIND_SPACING_RAD = math.radians(2)
BLIND_OFFSET_M = 0.05
MAX_BLIND_POINTS = 256
REFINEMENTS = 5


@helper
def _hit(ranges_m: Ranges, beam: int, min_m: float, max_m: float) -> float:
    """The beam's range if it ended on something, and otherwise NaN, which fails every comparison."""
    return (
        float(ranges_m[beam]) if 0 <= beam < len(ranges_m) and min_m <= ranges_m[beam] < max_m else math.nan
    )


@inlined
def _origin(track: Matrix, beam: int, beams: int) -> tuple[float, float, float]:
    """The track's row at the moment of a beam."""
    if len(track) == 1:
        return track[0, 0], track[0, 1], track[0, 2]
    place = min(beam / max(beams - 1, 1), 1.0) * (len(track) - 1)
    row = int(place)
    following, share = min(row + 1, len(track) - 1), place - row
    return (
        track[row, 0] + share * (track[following, 0] - track[row, 0]),
        track[row, 1] + share * (track[following, 1] - track[row, 1]),
        track[row, 2] + share * (track[following, 2] - track[row, 2]),
    )


@inlined
def _beam_towards(
    track: Matrix, step_rad: float, beams: int, x_m: float, y_m: float, beam: int
) -> tuple[int, float]:
    """The beam that looked at a place, and its range. `beams` or more: none did.

    Where the lidar was depends on the beam, so the given one is a guess to refine. One that keeps crossing
    the seam lies in the wedge that a turning base leaves out.
    """
    range_m, pitch_rad = 0.0, max(abs(step_rad), 1e-9)
    for _ in range(REFINEMENTS):
        lidar_x_m, lidar_y_m, first_rad = _origin(track, beam, beams)
        dx_m, dy_m, guess = x_m - lidar_x_m, y_m - lidar_y_m, beam
        range_m = math.sqrt(dx_m * dx_m + dy_m * dy_m)
        swept_rad = (math.atan2(dy_m, dx_m) - first_rad) * math.copysign(1.0, step_rad)
        beam = int((swept_rad + pitch_rad / 2) % math.tau / pitch_rad)
        if len(track) == 1 or abs(beam - guess) <= 4:
            return beam, range_m
    return beams, range_m


@helper
def _seen_before(old: Matrix, x_m: float, y_m: float) -> bool:
    for i in range(len(old)):
        within_m = SAME_SPOT_M if old[i, KIND] == SURFACE else SAME_THIN_THING_M
        if old[i, AGE] <= THIN_HOLD_S and (old[i, X] - x_m) ** 2 + (old[i, Y] - y_m) ** 2 < within_m**2:
            return True
    return False


@kernel
def find_obstacles(
    ranges_m: Ranges,
    track: Matrix,
    step_rad: float,
    min_m: float,
    max_m: float,
    reach_m: float,
    old: Matrix,
    out: OutMatrix,
) -> int:
    """Write a row for each return within reach, and count them. Ranges are averaged along surfaces."""
    count = 0
    for beam in range(len(ranges_m)):
        range_m = _hit(ranges_m, beam, min_m, max_m)
        if not range_m <= reach_m:
            continue
        sum_m, beams, has_neighbour = range_m, 1, False
        for apart in range(1, 4):
            before_m = _hit(ranges_m, beam - apart, min_m, max_m) - range_m
            after_m = _hit(ranges_m, beam + apart, min_m, max_m) - range_m
            joined_m = SURFACE_M + 2 * range_m * abs(step_rad)
            has_neighbour |= apart <= 2 and (abs(before_m) < joined_m or abs(after_m) < joined_m)
            # Only whole pairs count, so that a slanted surface stays where it is.
            if abs(before_m) < SURFACE_M and abs(after_m) < SURFACE_M:
                sum_m, beams = sum_m + 2 * range_m + before_m + after_m, beams + 2
        lidar_x_m, lidar_y_m, first_rad = _origin(track, beam, len(ranges_m))
        angle_rad = first_rad + beam * step_rad
        x_m = lidar_x_m + sum_m / beams * math.cos(angle_rad)
        y_m = lidar_y_m + sum_m / beams * math.sin(angle_rad)
        out[count, X], out[count, Y], out[count, AGE] = x_m, y_m, 0.0
        out[count, KIND] = SURFACE if has_neighbour else THIN if _seen_before(old, x_m, y_m) else UNCONFIRMED
        count += 1
    return count


@kernel
def keep_unseen(
    ranges_m: Ranges,
    track: Matrix,
    step_rad: float,
    min_m: float,
    max_m: float,
    reach_m: float,
    shape: Vector,
    old: Matrix,
    out: OutMatrix,
) -> int:
    """Copy the old rows that this scan says nothing about, and count them."""
    count = beam = 0
    for i in range(len(old)):
        beam, range_m = _beam_towards(track, step_rad, len(ranges_m), old[i, X], old[i, Y], beam)
        if range_m > reach_m or gap(old[i, X], old[i, Y], shape, 0.0) < 0:
            continue
        if old[i, KIND] == SURFACE or old[i, AGE] > THIN_HOLD_S:
            superseded = beam < len(ranges_m) and ranges_m[beam] >= min_m
            if range_m < min_m + SURFACE_M:
                # Some lidars call a ray clear when its obstacle is too near. Only an echo proves it gone.
                for other in range(max(0, beam - 2), min(len(ranges_m), beam + 3)):
                    superseded &= _hit(ranges_m, other, min_m, max_m) > 0
            if superseded or old[i, KIND] == UNCONFIRMED:
                continue
        for column in range(4):
            out[count, column] = old[i, column]
        count += 1
    return count


@kernel
def find_blind_edge(
    ranges_m: Ranges,
    lidar_x_m: float,
    lidar_y_m: float,
    first_rad: float,
    step_rad: float,
    min_m: float,
    shape: Vector,
    out: OutMatrix,
) -> int:
    """Write points just outside the body wherever valid beams lie BLIND_RAD apart, and count them."""
    count, first_valid_rad, last_valid_rad = 0, math.nan, math.nan
    for beam in range(len(ranges_m) + 1):
        if beam == len(ranges_m):
            swept_rad = first_valid_rad + math.tau  # the gap that closes the circle
        elif ranges_m[beam] >= min_m:
            swept_rad = beam * abs(step_rad)
        else:
            continue
        if math.isnan(first_valid_rad):
            first_valid_rad = swept_rad
        if swept_rad - last_valid_rad > BLIND_RAD:
            blind_rad = last_valid_rad + BLIND_SPACING_RAD
            while blind_rad < swept_rad and count < len(out):
                angle_rad = first_rad + math.copysign(blind_rad, step_rad)
                cos, sin = math.cos(angle_rad), math.sin(angle_rad)
                end_m = shape[FRONT] + BLIND_OFFSET_M if cos > 0 else -shape[BACK] - BLIND_OFFSET_M
                side_m = math.copysign(shape[HALF_WIDTH] + BLIND_OFFSET_M, sin)
                exit_m = max(BLIND_OFFSET_M, min((end_m - lidar_x_m) / cos, (side_m - lidar_y_m) / sin))
                out[count, X], out[count, Y] = lidar_x_m + exit_m * cos, lidar_y_m + exit_m * sin
                count, blind_rad = count + 1, blind_rad + BLIND_SPACING_RAD
        last_valid_rad = swept_rad
    return count
