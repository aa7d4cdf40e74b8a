"""Logs with known poses, real or simulated, the ways to make them harder, and the mapper's errors on them."""

import gc
import math
import time
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from drives import hall
from rig import Rig
from zenrig.core.geometry import Pose2, arc, wrap_angle
from zenrig.core.messages.sensors import LaserScan
from zenrig.core.messages.simulation import SimState
from zenrig.core.nav.grid import FREE, OCCUPIED, Grid
from zenrig.core.slam.slam import Slam
from zenrig.hal.lidar import mounted
from zenrig.hal.sim.solids import cast_rays
from zenrig.tools.logs.readings import ScanReading, WheelReading
from zenrig.tools.logs.sensor_log import read_log


class Log(NamedTuple):
    truths: list
    wheels: list
    scans: list
    period_s: float = 1.0

    def thinned(self, step):
        return Log(*(part[::step] for part in self[:3]), self.period_s * step)

    def reversed(self):
        return Log(*(part[::-1] for part in self[:3]), self.period_s)

    def to_and_fro(self, times):
        legs = [self.reversed() if leg % 2 else self for leg in range(times)]
        return Log(*([item for leg in legs for item in leg[part]] for part in range(3)), self.period_s)

    def drifting(self, factor):
        """With each error of the odometry multiplied."""
        wheels = [self.wheels[0]]
        for true, reckoned in zip(steps_of(self.truths), steps_of(self.wheels), strict=True):
            error = true.inverse() @ reckoned
            wheels.append(wheels[-1] @ true @ Pose2(*(factor * part for part in error)))
        return self._replace(wheels=wheels)


class Run(NamedTuple):
    slam: Slam
    poses: list
    cpu_s: float
    slowest_s: float
    errors_m: np.ndarray  # after rigid alignment
    false_links: int

    @property
    def rmse_m(self):
        return float(np.sqrt(np.mean(self.errors_m**2)))


def steps_of(poses):
    return [a.inverse() @ b for a, b in pairwise(poses)]


def read_tum(path):
    return [Pose2(x, y, 2 * math.atan2(z, w)) for _, x, y, _, _, _, z, w in np.loadtxt(path).tolist()]


def real_log(folder):
    readings = list(read_log(folder / "log.carmen.gz"))
    wheels = [one.pose for one in readings if isinstance(one, WheelReading)]
    scans = [one.scan for one in readings if isinstance(one, ScanReading)]
    return Log(read_tum(folder / "reference.tum"), wheels, scans)


def aligned_errors_m(poses, truths):
    ours, theirs = (np.array(path)[:, :2] @ (1, 1j) for path in (poses, truths))
    ours, theirs = ours - ours.mean(), theirs - theirs.mean()
    return np.abs(ours * np.exp(1j * np.angle(np.vdot(ours, theirs))) - theirs)


def relation_errors_m(folder, poses):
    """Kümmerle's measure, over the relations whose two stamps are both scans."""
    at = dict(zip(np.loadtxt(folder / "reference.tum")[:, 0].round(3), poses, strict=True))
    relations = [(*row[:2].round(3), row[2:4]) for row in np.loadtxt(folder / "relations.txt")]
    return np.array(
        [(at[a].inverse() @ at[b]).distance_to(to) for a, b, to in relations if a in at and b in at]
    )


def run(log, slam=None, live=False):
    """`live` asks for the grid once a second, as the node does."""
    gc.freeze()  # or a collection would walk all that the caller holds
    slam, anchors, slowest_s, began_s = slam or Slam(), [], 0.0, time.process_time()
    for index, (wheels, scan) in enumerate(zip(log.wheels, log.scans, strict=True)):
        time_s, call_s = index * log.period_s, time.process_time()
        slam.odometry.add_wheels(time_s, wheels)
        slam.add_scan(time_s, scan)
        anchors.append(slam.anchor_robot(slam.odometry.trail[-1]))
        if live and index % math.ceil(1 / log.period_s) == 0:
            slam.grid()
        slowest_s = max(slowest_s, time.process_time() - call_s)
    while not slam.finish():
        pass
    slam.grid()
    cpu_s, poses = time.process_time() - began_s, [slam.locate(anchor) for anchor in anchors]
    gc.unfreeze()
    true = {}
    for anchor, truth in zip(anchors, log.truths, strict=True):
        true.setdefault(anchor.keyframe, truth @ anchor.keyframe_from_thing.inverse())
    false_links = 0
    for edge in (edge for edge in slam.links if edge.a in true):
        error = np.subtract(true[edge.a].inverse() @ true[edge.b], edge.a_from_b)[:2]
        stiffness = edge.information[:2, :2]  # a link in a bare corridor claims nothing about its axis
        firm = np.linalg.eigvalsh(stiffness)[0] > 1.0
        false_links += bool(error @ (np.eye(2) if firm else stiffness / stiffness.trace()) @ error > 1.0)
    return Run(slam, poses, cpu_s, slowest_s, aligned_errors_m(poses, log.truths), false_links)


def corridors(length_m, width_m, doors_every_m=None, regular=False, seed=0):
    """A ring of corridors 2.4 m wide, and the corners of its middle line. Doors are niches in the walls."""
    rng, cell_m = np.random.default_rng(seed), 0.05
    cells = np.full((round((width_m + 6) / cell_m), round((length_m + 6) / cell_m)), OCCUPIED, np.int8)

    def clear(*box_m):
        left, low, right, high = (round((3 + side_m) / cell_m) for side_m in box_m)
        cells[low:high, left:right] = FREE

    for along_x, side_m, across_m in [(True, length_m, at_m) for at_m in (0, width_m)] + [
        (False, width_m, at_m) for at_m in (0, length_m)
    ]:
        boxes, at_m = [(-1.2, across_m - 1.2, side_m + 1.2, across_m + 1.2)], 3.0
        while doors_every_m and at_m < side_m - 3:
            wall_m = across_m + (1.2 if regular or rng.random() < 0.5 else -1.2)
            boxes.append((at_m, wall_m - 0.3, at_m + 0.9, wall_m + 0.3))
            at_m += doors_every_m * (1 if regular else rng.uniform(0.4, 1.6))
        for left, low, right, high in boxes:
            clear(*((left, low, right, high) if along_x else (low, left, high, right)))
    return Grid(cells, cell_m, Pose2(-3.0, -3.0)), [(0, 0), (length_m, 0), (length_m, width_m), (0, width_m)]


def route(waypoints, step_m, step_rad=0.5):
    """Poses that turn on the spot at each waypoint, and weave a little between them."""
    poses = []
    for a, b in pairwise(np.array(waypoints, float)):
        yaw_rad, length_m = math.atan2(*(b - a)[::-1]), math.dist(a, b)
        if poses:
            turn_rad = wrap_angle(yaw_rad - poses[-1].yaw_rad)
            poses += [
                Pose2(*a.tolist(), yaw_rad - turn_rad * share)
                for share in np.linspace(1, 0, math.ceil(abs(turn_rad) / step_rad), False).tolist()
            ]
        for along_m in np.arange(0, length_m, step_m).tolist():
            sway = math.sin(along_m / 2 + len(poses) * step_m / 9) * min(along_m, length_m - along_m, 1)
            poses.append(Pose2(*a.tolist(), yaw_rad) @ Pose2(along_m, 0.15 * sway, 0.08 * sway))
    return poses


def simulated(
    grid,
    truths,
    period_s=1.0,
    drift=1.0,
    beams=180,
    span_rad=math.pi,
    range_m=30.0,
    noise_m=0.01,
    people=None,
    seed=0,
):
    """At a drift of 1, the wheels are 1.5% too large, veer by 0.005 rad/m, and are noisy by 2% a metre.

    `people` gives the cylinders that stand about at a scan's index.
    """
    rng, wheels, scans = np.random.default_rng(seed), [Pose2(5.0, -3.0, 1.0)], []
    for step in steps_of(truths):
        length_m = math.hypot(*step[:2])
        noise = 0.02 * math.sqrt(length_m + abs(step.yaw_rad)) * rng.standard_normal(3) * (1, 0.5, 1)
        error = drift * (noise + np.multiply((0.015, 0, 0.005), length_m))
        wheels.append(wheels[-1] @ step @ Pose2(*error.tolist()))
    for index, truth in enumerate(truths):
        first_ray = truth @ Pose2(0, 0, -span_rad / 2)
        ranges_m = cast_rays(
            grid, people(index) if people else [], first_ray, span_rad / beams, beams, range_m
        )
        ranges_m += noise_m * rng.standard_normal(beams)
        scans.append(
            LaserScan(
                angle_min_rad=-span_rad / 2,
                angle_step_rad=span_rad / beams,
                range_max_m=range_m,
                ranges_m=ranges_m,
            )
        )
    return Log(list(truths), wheels, scans, period_s)


def swept_errors_m(estimator, interval_sign=1.0):
    """The errors of a Slam or Localizer on a fast slalom from the hall's start, with sweeps of 0.1 s.

    A sign of 0 hides that time from it, and -1 states the wrong order of the beams.
    """
    lidar = {"params": {"sweep_s": 0.1}}
    rig, errors_m = Rig(hall(), nodes=["simulator", "lidar"], changes={"lidar": lidar}), []
    sweeper, scans, pose = rig.hosts["lidar"].node.lidar, [], hall().scene.start
    sweeper.start()
    sweeper.deliver = scans.append
    for tick in range(1, 450):
        time_s = tick / 50
        linear_mps, angular_rps = min(time_s, 1.0), 3.0 * math.cos(4.5 * time_s) * (time_s > 0.7)
        pose @= arc(linear_mps / 50, angular_rps / 50)
        estimator.odometry.add_wheels(time_s, pose)
        sweeper.sweep(
            SimState(
                stamp_s=time_s,
                pose=pose,
                linear_mps=linear_mps,
                angular_rps=angular_rps,
                wheel_angles_rad=(0, 0),
            )
        )
        if scans:
            scan = mounted(scans.pop(), sweeper.robot.lidar)
            estimator.add_scan(
                time_s, scan.model_copy(update={"beam_interval_s": interval_sign * scan.beam_interval_s})
            )
            errors_m.append(estimator.estimate().pose.distance_to(pose))
    return np.array(errors_m)
