"""Drives a localizer through a map, with scans from the simulator's ray caster and drifting odometry."""

import math

import numpy as np
from rig import box_world
from zenrig.core.geometry import ORIGIN, Pose2, arc
from zenrig.core.messages.sensors import LaserScan
from zenrig.core.nav.localizer import Localizer
from zenrig.hal.sim.solids import cast_rays

PERIOD_S = 0.1


def hall(start=(2.0, 2.0, 0.0)):
    """A room of 12 × 8 m that looks different from everywhere."""
    blocks = [(0, 6, 3, 8), (5, 3.5, 6, 5), (9, 0, 9.3, 1), (8, 6, 8.5, 8), (11, 4, 12, 4.6)]
    return box_world(12.0, 8.0, blocks, start)


def scan_from(grid, pose, rng, beams=360, mount=ORIGIN, span_rad=math.tau, range_max_m=12.0, blocked=0.0):
    """A negative span sweeps clockwise. `blocked` is the share of the beams that three people stop."""
    first_rad, step_rad = -span_rad / 2, span_rad / beams
    ranges_m = cast_rays(grid, [], pose @ mount @ Pose2(0, 0, first_rad), step_rad, beams, range_max_m)
    for first in (rng.integers(beams) + np.arange(3) * beams // 3) if blocked else ():
        hidden = (first + np.arange(round(blocked * beams / 3))) % beams
        ranges_m[hidden] = np.minimum(0.8 * ranges_m[hidden], rng.uniform(0.4, 2.0))
    ranges_m += 0.01 * rng.standard_normal(beams)
    return LaserScan(
        angle_min_rad=first_rad,
        angle_step_rad=step_rad,
        range_max_m=range_max_m,
        ranges_m=ranges_m,
        base_from_lidar=mount,
    )


class Drive:
    """`given` is the pose that the localizer is told: by default the true one."""

    def __init__(self, world, given="true", seed=0, wheel_scale=1.0, gyro_bias_rps=None, **lidar):
        self.grid, self.truth, self.lidar = world.site.grid, world.scene.start, lidar
        self.wheel_scale, self.gyro_bias_rps = wheel_scale, gyro_bias_rps
        self.rng = np.random.default_rng(seed)
        self.localizer = Localizer(world.site, self.rng, self.truth if given == "true" else given)
        self.time_s, self.wheels = 0.0, Pose2(3.0, -2.0, 1.0)
        self.states, self.errors_m, self.faults = [], [], []

    def go(self, steps, distance_m=0.0, turn_rad=0.0, sample=None):
        """Each step moves by this much and takes a scan. `sample` replaces what the odometry says."""
        for _ in range(steps):
            self.time_s += PERIOD_S
            self.truth @= arc(distance_m, turn_rad)
            slip_m, slip_rad = self.rng.standard_normal(2) * 0.02 * (abs(distance_m) + abs(turn_rad))
            self.wheels @= arc(distance_m / self.wheel_scale + slip_m, turn_rad + slip_rad)
            odometry = self.localizer.odometry
            if self.gyro_bias_rps is not None:
                odometry.add_gyro(self.time_s, turn_rad / PERIOD_S + self.gyro_bias_rps)
            if fault := odometry.add_wheels(self.time_s, sample or self.wheels):
                self.faults.append(fault)
            self.localizer.add_scan(self.time_s, scan_from(self.grid, self.truth, self.rng, **self.lidar))
            estimate = self.localizer.estimate()
            self.states.append(estimate.state)
            self.errors_m.append(estimate.pose.distance_to(self.truth))
        return self

    def tour(self):
        """From the hall's start, round its pillar."""
        return self.go(60, 0.1).go(8, 0, math.pi / 16).go(35, 0.1).go(8, 0, math.pi / 16).go(40, 0.1)
