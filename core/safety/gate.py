"""The gate that every motion of the base passes. It can only scale a command down, along the same arc.

Speeds and travel are those of the body's fastest corner, so one set of rules covers driving, reversing
and turning in place.
"""

import math
from typing import NamedTuple

import numpy as np

from ..messages.motion import Intervention
from ..robot import Robot
from . import rules
from .sweep import MAX_HORIZON_M, STILL, Twist, corner_speed_mps, free_travel_m, nearest

LATENCY_S = 0.15  # from one decision to the wheels' response to the next
GUARD_M = 0.015  # kept outside the latch band, so that range noise can't bridge the two
ARRIVED_M = 0.005  # free travel that counts as none
RESUME_M = 0.03  # free travel that ends a stop
INSIDE_M = -0.03  # deeper in the body than noise puts something that touches it


class Surroundings(NamedTuple):
    """Points in the base frame as it is now."""

    obstacles: np.ndarray
    blind_edge: np.ndarray  # where unseen sectors begin
    threat: np.ndarray  # what caused the latch; empty if there is none


class Verdict(NamedTuple):
    twist: Twist
    intervention: Intervention | None = None


def gate(
    robot: Robot,
    command: Twist,
    actual: Twist,
    around: Surroundings,
    *,
    fault: Intervention | None = None,
    latch: Intervention | None = None,
    by_person: bool = False,
    was_blocked: bool = False,
) -> Verdict:
    """What the base may do. `fault` is any missing, stale or out-of-range input."""
    body, safety, (obstacles, edge, threat) = robot.body, robot.safety, around
    if latch and (latch.rule != rules.NEAR_MISS.name or not by_person):
        return Verdict(STILL, latch)
    if fault:
        return Verdict(STILL, fault)
    asked_mps = corner_speed_mps(body, command)
    if asked_mps == 0 or (latch and not _retreats(robot, command, threat)):
        return Verdict(STILL, latch)
    clearance_m, _ = nearest(body, obstacles)
    if clearance_m < INSIDE_M:
        return Verdict(STILL, rules.INSIDE_BODY(clearance_m, 0.0))

    guard_m, horizon_m = safety.latch_m + GUARD_M, lookahead_m(robot)
    to_contact_m = to_guard_m = free_travel_m(body, obstacles, command, guard_m, horizon_m)
    if to_guard_m < horizon_m:
        to_contact_m = free_travel_m(body, obstacles, command, 0.0, horizon_m)
    needed_m = RESUME_M if was_blocked else ARRIVED_M
    if to_contact_m - safety.stop_m < needed_m:
        return Verdict(STILL, rules.OBSTACLE_STOP(to_contact_m, safety.stop_m + needed_m))
    if to_guard_m < needed_m:
        return Verdict(STILL, rules.OBSTACLE_GRAZE(clearance_m, guard_m + needed_m))

    room_m = min(to_contact_m - safety.stop_m, to_guard_m)
    eased_mps = asked_mps * math.sqrt(room_m / (safety.slow_m - safety.stop_m))
    allowed_mps = min(max(eased_mps, safety.crawl_mps), _stoppable_mps(robot, room_m))
    ahead_m = room_m + safety.stop_m
    if clearance_m < safety.latch_m:
        allowed_mps, ahead_m = min(allowed_mps, safety.crawl_mps), clearance_m
    # The base can't change its arc at once, so it must also be able to stop on the one that it is on.
    if (actual_mps := corner_speed_mps(body, actual)) > 1.5 * safety.crawl_mps:
        stopping_m = min(_stopping_m(robot, actual_mps), horizon_m)
        drift_m = free_travel_m(body, obstacles, actual, safety.latch_m, stopping_m)
        if drift_m < stopping_m:
            allowed_mps, ahead_m = min(allowed_mps, _stoppable_mps(robot, drift_m)), drift_m
            if allowed_mps == 0:
                return Verdict(STILL, rules.OBSTACLE_GRAZE(clearance_m, guard_m))

    if allowed_mps >= safety.crawl_mps < asked_mps:
        crawl = command.scaled(safety.crawl_mps / asked_mps)
        if latch:
            return Verdict(crawl, rules.RETREAT(asked_mps, safety.crawl_mps))
        if free_travel_m(body, edge, command, 0.0, body.length_m) < body.length_m:
            return Verdict(crawl, rules.BLIND_SECTOR(asked_mps, safety.crawl_mps))
    if allowed_mps < asked_mps:
        return Verdict(command.scaled(allowed_mps / asked_mps), rules.OBSTACLE_SLOW(ahead_m, safety.slow_m))
    return Verdict(command, latch and rules.RETREAT(asked_mps, safety.crawl_mps))


def lookahead_m(robot: Robot) -> float:
    """Far enough for the slow tier, and for a stop from the highest speed."""
    base, safety = robot.base, robot.safety
    top_mps = corner_speed_mps(robot.body, Twist(base.max_speed_mps, base.max_turn_rps))
    return min(max(safety.slow_m, _stopping_m(robot, top_mps) + safety.stop_m) + RESUME_M, MAX_HORIZON_M)


def _stopping_m(robot: Robot, speed_mps: float) -> float:
    return speed_mps * LATENCY_S + speed_mps**2 / (2 * robot.base.brake_mps2)


def _stoppable_mps(robot: Robot, room_m: float) -> float:
    """The inverse of `_stopping_m`."""
    brake_mps2 = robot.base.brake_mps2
    return 2 * room_m / (LATENCY_S + math.sqrt(LATENCY_S**2 + 2 * room_m / brake_mps2))


def _retreats(robot: Robot, command: Twist, threat: np.ndarray) -> bool:
    """With a margin that the threat lies within, only a motion that leaves it has any free travel."""
    clearance_m, _ = nearest(robot.body, threat)
    return bool(len(threat)) and (
        free_travel_m(robot.body, threat, command, clearance_m + GUARD_M, 2 * robot.body.length_m) > 0
    )
