"""One plan, played forward and priced in seconds lost. Everything lies in the base frame as it is now.

A plan holds no wheel speeds. Each row tells a pursuit law how fast to go, how far beside the path to aim,
and how far ahead. The law's feedback keeps a change to one row from spoiling all that follow, so few samples
are needed, and each is smooth and within the base's limits.
"""

import math

import numpy as np

from .body import BACK, FRONT, HALF_WIDTH, RADIUS, gap
from .jit import Matrix, Vector, inlined, routine
from .point_bins import Frame, clearance_at

SPEED, OFFSET, REACH = range(3)  # of a plan: m/s, m to the left, and a factor on the lookahead
# `model` holds the robot and the settings.
TOP, REVERSE, TURN, ACCEL, TURN_ACCEL, BRAKE, TURN_BRAKE = range(7)
LATERAL, LOOKAHEAD_S, STOP, GUARD, LATENCY_S = range(7, 12)
COST, TROUBLE, THREAT, PROGRESS_M, WORK = range(5)  # what a rollout gives

STEP_S = 0.1
STEP_WORK = 60  # a step takes as long as looking at this many points
SPACING_M = 0.08  # of the path's points
MIN_LOOKAHEAD_M = 0.25
CREEP_MPS, CLOSING_PER_S = 0.04, 2.2  # the speed at the end of the path, and how it grows before that
PIVOT_PER_S = 2.5
FACING_RAD, SIDEWAYS_RAD = 0.5, 1.1  # between these bearings the speed falls to zero

# Costs are in seconds lost per second.
LATER = 0.975  # what a step counts, against the one before
ON_PATH_M, NEAR_PATH_M, STRAY, LEAVE = 0.04, 0.08, 0.35, 4.0  # per metre off the path; more for the first bit
ELBOW_M, ELBOW_S, CRAMPED = 0.06, 0.1, 1.5  # the clearance wanted beyond the gate's, and more with speed
GATED, CRASH = 0.7, 4.0  # when the gate would brake, and when it would stop the base
JERK, OFF_THE_MAP = 0.08, 20.0
ASKEW_S = 0.25  # for ending across the path
PERSONAL_M, CROWDING = 0.7, 1.5  # the clearance wanted from a mover
# A touch is priced once, at its likeliest moment. It is far worse while moving, unless there is time to stop.
TOUCH_M, TOUCH_MPS, IN_THE_WAY_S, RUN_INTO_S, TIME_TO_STOP_S = 0.35, 0.02, 12.0, 10.0, 0.7
TURN_SHOWS_S = 1.2  # by then the robot has seen a mover's turn, and acted on it


@inlined
def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@inlined
def _towards(speed: float, target: float, faster: float, slower: float) -> float:
    down = min(slower, speed + faster) if speed > 0 else faster
    up = min(slower, faster - speed) if speed < 0 else faster
    return _clip(target, speed - down, speed + up)


@inlined
def _on_path(path: Matrix, at_m: float, offset_m: float) -> tuple[float, float]:
    """`path` has rows of x, y, the direction's cosine and sine, and the distance along it."""
    at_m = _clip(at_m, 0.0, path[-1, 4])
    i = min(max(int(at_m / SPACING_M + 0.5), 0), len(path) - 1)
    on_m, cos, sin = at_m - path[i, 4], path[i, 2], path[i, 3]
    return path[i, 0] + on_m * cos - offset_m * sin, path[i, 1] + on_m * sin + offset_m * cos


@routine
def steer(
    row: Vector,
    path: Matrix,
    model: Vector,
    pose: Frame,
    at_m: float,
    speed_mps: float,
    linear: float,
    angular: float,
    step_s: float,
) -> tuple[float, float]:
    """The twist that follows (`linear`, `angular`). `speed_mps` sets the lookahead."""
    x_m, y_m, cos, sin = pose
    lookahead_m = row[REACH] * (MIN_LOOKAHEAD_M + model[LOOKAHEAD_S] * speed_mps)
    aim_x_m, aim_y_m = _on_path(path, max(at_m, 0.0) + lookahead_m, row[OFFSET])
    ahead_m = cos * (aim_x_m - x_m) + sin * (aim_y_m - y_m)
    left_m = cos * (aim_y_m - y_m) - sin * (aim_x_m - x_m)
    distance_m, wanted_mps = max(math.sqrt(ahead_m**2 + left_m**2), 1e-3), abs(row[SPEED])
    if row[SPEED] < 0:  # the tail swings to the side that is aimed at
        bearing_rad = -math.atan2(left_m, abs(ahead_m))
    else:
        bearing_rad = math.atan2(left_m, ahead_m)
        to_go_m = max(path[-1, 4] - at_m, distance_m)
        braking_mps2 = min(model[ACCEL], model[BRAKE] / 2) / 2
        wanted_mps = min(
            wanted_mps, math.sqrt(2 * braking_mps2 * to_go_m), CLOSING_PER_S * to_go_m + CREEP_MPS
        )
    curvature = 2 * abs(left_m) / distance_m**2 + 1e-9
    target_mps = min(wanted_mps, math.sqrt(model[LATERAL] / curvature), model[TURN] / curvature)
    target_mps *= _clip((SIDEWAYS_RAD - abs(bearing_rad)) / (SIDEWAYS_RAD - FACING_RAD), 0.0, 1.0)
    linear = _towards(
        linear, math.copysign(target_mps, row[SPEED]), model[ACCEL] * step_s, model[BRAKE] * step_s
    )
    pivot_rps = PIVOT_PER_S * abs(bearing_rad) * min(wanted_mps / min(model[TOP], 0.25), 1.0)
    target_rps = max(abs(linear) * curvature, pivot_rps)
    target_rps = min(target_rps, model[TURN], math.sqrt(1.5 * model[TURN_ACCEL] * abs(bearing_rad)))
    target_rps = math.copysign(target_rps, bearing_rad)
    return linear, _towards(angular, target_rps, model[TURN_ACCEL] * step_s, model[TURN_BRAKE] * step_s)


@inlined
def _after_arc(pose: Frame, distance_m: float, turn_rad: float) -> Frame:
    """By the rational form of a rotation, which is near enough for short arcs and spares a sine."""
    x_m, y_m, cos, sin = pose
    half = turn_rad / 2 * (1 + turn_rad * turn_rad / 12)
    scale = 1 / (1 + half * half)
    along, across = (1 - half * half) * scale, 2 * half * scale
    ahead_m, left_m = distance_m * scale, distance_m * scale * half
    x_m, y_m = x_m + cos * ahead_m - sin * left_m, y_m + sin * ahead_m + cos * left_m
    return x_m, y_m, cos * along - sin * across, sin * along + cos * across


@inlined
def _threat(
    movers: Matrix, shape: Vector, pose: Frame, time_s: float, speed_mps: float
) -> tuple[float, float]:
    """The crowding per second, and the price of a touch now. A mover's last column is its likelihood."""
    x_m, y_m, cos, sin = pose
    crowding = touch = 0.0
    for i in range(len(movers)):
        dx_m, dy_m = movers[i, 0] + movers[i, 2] * time_s - x_m, movers[i, 1] + movers[i, 3] * time_s - y_m
        if dx_m * dx_m + dy_m * dy_m < (shape[RADIUS] + movers[i, 4] + PERSONAL_M) ** 2:
            gap_m = gap(cos * dx_m + sin * dy_m, cos * dy_m - sin * dx_m, shape, math.inf) - movers[i, 4]
            likelihood = movers[i, 5]
            if likelihood == 1:
                crowding += _clip(1 - gap_m / PERSONAL_M, 0.0, 1.5) ** 2
            else:
                likelihood *= _clip(3 - 2 * time_s / TURN_SHOWS_S, 0.0, 1.0)
            touch = max(touch, likelihood * _clip(1 - gap_m / (TOUCH_M + TOUCH_MPS * time_s), 0.0, 1.0) ** 2)
    moving = (min(speed_mps / 0.05, 1.0) + speed_mps) / (1 + (time_s / TIME_TO_STOP_S) ** 6)
    return CROWDING * crowding, touch * (IN_THE_WAY_S / (1 + time_s / 2) + RUN_INTO_S * moving)


@inlined
def _is_off_the_floor(
    floor: np.ndarray, cells_from_base: Vector, shape: Vector, x_m: float, y_m: float
) -> bool:
    """`floor` is the map's clearance; one without cells allows everything."""
    cos, sin = cells_from_base[2], cells_from_base[3]
    column, row = cells_from_base[0] + cos * x_m - sin * y_m, cells_from_base[1] + sin * x_m + cos * y_m
    if not (0 <= row < floor.shape[0] and 0 <= column < floor.shape[1]):
        return floor.size > 0
    return floor[int(row), int(column)] < shape[HALF_WIDTH]


@inlined
def _locate(path: Matrix, i: int, x_m: float, y_m: float) -> tuple[int, float, float]:
    """From row `i` on: the nearest row, the way along the path, and how far beyond ON_PATH_M it strays."""
    for _ in range(8):  # no further at once, so a path that comes back on itself is followed in order
        on_m = (x_m - path[i, 0]) * path[i, 2] + (y_m - path[i, 1]) * path[i, 3]
        if on_m < SPACING_M / 2 or i == len(path) - 1:
            break
        i += 1
    dx_m, dy_m = x_m - path[i, 0], y_m - path[i, 1]
    on_m = min(dx_m * path[i, 2] + dy_m * path[i, 3], path[-1, 4] - path[i, 4])
    return i, path[i, 4] + on_m, max(math.sqrt(max(dx_m**2 + dy_m**2 - on_m**2, 0.0)) - ON_PATH_M, 0.0)


@inlined
def _roughness(model: Vector, was_mps: float, was_rps: float, linear: float, angular: float) -> float:
    """Speeding up is free, as it wins time."""
    slowing = (linear - was_mps) / (2 * model[ACCEL] * STEP_S) if abs(linear) < abs(was_mps) else 0.0
    return slowing**2 + ((angular - was_rps) / (model[TURN_ACCEL] * STEP_S)) ** 2


@routine
def roll_out(
    plan: Matrix, scene: tuple, model: Vector, shape: Vector, linear: float, angular: float, bound: float
) -> tuple[float, float, float, float, int]:
    """COST in all, the TROUBLE in it that is not mere travel, the THREAT in that, PROGRESS_M and WORK.

    It gives up once the cost passes `bound`. The gate is played too: the base brakes while its arc would
    end in something, and stands rather than enter the margin.
    """
    binned, starts, path, movers, floor, cells_from_base = scene
    pose, weight_s, swing_m = (0.0, 0.0, 1.0, 0.0), STEP_S, max(shape[FRONT], shape[BACK])
    travel = trouble = crowding = touch = 0.0
    i, from_m, _ = _locate(path, 0, 0.0, 0.0)
    margin_m, work = clearance_at(binned, starts, shape, pose, model[GUARD] + 0.01)
    at_m, recent_mps = from_m, abs(linear) + abs(angular) * shape[RADIUS]
    for step in range(len(plan)):
        was_mps, was_rps, before_m, moved_m, cost = linear, angular, at_m, 0.0, 0.0
        linear, angular = steer(plan[step], path, model, pose, at_m, abs(linear), linear, angular, STEP_S)
        travel += weight_s * JERK * _roughness(model, was_mps, was_rps, linear, angular)
        speed_mps = math.sqrt(
            (abs(linear) + abs(angular) * shape[HALF_WIDTH]) ** 2 + (angular * swing_m) ** 2
        )
        if speed_mps > 1e-3:
            stop_s = model[LATENCY_S] + speed_mps / (2 * model[BRAKE]) + model[STOP] / speed_mps
            stopped = _after_arc(pose, linear * stop_s, angular * stop_s)
            gap_m, looked_ahead = clearance_at(binned, starts, shape, stopped, 0.01)
            if gap_m < 0.01:
                share = max(1 - 1.5 * model[BRAKE] * STEP_S / speed_mps, 0.0)
                linear, angular, speed_mps = share * linear, share * angular, share * speed_mps
                cost += GATED * (1 - 10 * gap_m)
            moved_m, elbow_m = (linear + was_mps) / 2 * STEP_S, ELBOW_M + ELBOW_S * speed_mps
            moved = _after_arc(pose, moved_m, (angular + was_rps) / 2 * STEP_S)
            gap_m, looked_round = clearance_at(binned, starts, shape, moved, model[GUARD] + elbow_m)
            cost += CRAMPED * speed_mps / model[TOP] * (1 - (gap_m - model[GUARD]) / elbow_m) ** 2
            if gap_m < margin_m - 0.002:
                cost, linear, angular, moved_m = cost + CRASH * speed_mps, 0.0, 0.0, 0.0
            else:
                pose = moved
            work += looked_ahead + looked_round

        near, touch_now = _threat(movers, shape, pose, (step + 1) * STEP_S, max(speed_mps, recent_mps))
        crowding, touch = crowding + weight_s * near, max(touch, touch_now)
        recent_mps = max(speed_mps, recent_mps - 0.7 * model[BRAKE] * STEP_S)  # the gate sees a stop late
        i, at_m, stray_m = _locate(path, i, pose[0], pose[1])
        cost += STRAY * stray_m + LEAVE * min(stray_m, NEAR_PATH_M)
        if stray_m > NEAR_PATH_M and _is_off_the_floor(floor, cells_from_base, shape, pose[0], pose[1]):
            cost += OFF_THE_MAP
        trouble += weight_s * cost
        travel += weight_s * (1 - min(at_m - before_m, moved_m) / (model[TOP] * STEP_S))
        weight_s, work = weight_s * LATER, work + STEP_WORK + 2 * len(movers)
        if travel + trouble + crowding + touch > bound or (at_m > path[-1, 4] - ON_PATH_M and stray_m == 0):
            break
    threat, askew = crowding + touch, ASKEW_S * (1 - pose[2] * path[i, 2] - pose[3] * path[i, 3])
    return travel + trouble + threat + askew, trouble + threat, threat, at_m - from_m, work
