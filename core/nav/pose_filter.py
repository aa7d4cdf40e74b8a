"""One step of the particle filter. All poses here are in the field frame of `Surfaces`.

Between steps the belief is held as a Gaussian. A step draws particles from it, weighs them in the
likelihood field, and refines the best modes by ICP, so accuracy does not depend on the number of particles.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..geometry import ORIGIN, Pose2, wrap_angle
from ..kernels.likelihood import score_particles
from ..kernels.ray_check import check_rays
from ..kernels.scan_match import align
from ..messages.sensors import LaserScan, TagSighting
from .dead_reckoning import Mark
from .deskew import deskewed_beams, deskewed_points
from .surfaces import Surfaces

MIN_POINTS, MAX_POINTS, SPREAD_POINTS = 8, 400, 48
MIN_PARTICLES, MAX_PARTICLES = 32, 4000
MODE_M, MODE_RAD = 0.2, 0.07  # about how far ICP reaches: closer particles belong to one mode
SCAN_WORTH = 40.0  # the log-likelihood by which a full match beats none
TAG_GATE = 16.0  # a squared Mahalanobis distance
MAX_SIGMA_M = 10.0
RICH_VIEW_M = 8.0


class Belief(NamedTuple):
    pose: Pose2
    covariance: np.ndarray
    mark: Mark  # where on the odometry trail it holds

    @classmethod
    def around(cls, pose: Pose2, sigma_m: float, sigma_rad: float, mark: Mark) -> "Belief":
        return cls(pose, np.diag((sigma_m**2, sigma_m**2, sigma_rad**2)), mark)

    def widened(self, sigma_m: float, sigma_rad: float) -> "Belief":
        return self._replace(covariance=self.covariance + np.diag((sigma_m**2, sigma_m**2, sigma_rad**2)))

    def moved_to(self, mark: Mark, noise: float = 1.0) -> "Belief":
        """Follow the odometry, forwards or backwards in time. `noise` scales its assumed error."""
        pose = self.pose @ mark.seen_from(self.mark)
        travel_m, turn_rad, doubt_m, doubt_rad = (
            abs(a - b) for a, b in zip(mark[2:], self.mark[2:], strict=True)
        )
        variance_m2 = noise**2 * (0.003**2 + 0.06**2 * travel_m + 0.04**2 * turn_rad) + doubt_m**2
        variance_rad2 = noise**2 * (0.003**2 + 0.04**2 * travel_m + 0.07**2 * turn_rad) + doubt_rad**2
        swing = np.array(((1, 0, self.pose.y_m - pose.y_m), (0, 1, pose.x_m - self.pose.x_m), (0, 0, 1)))
        covariance = swing @ self.covariance @ swing.T
        covariance.flat[::4] += variance_m2, variance_m2, variance_rad2
        if not _is_sound(covariance):
            return Belief.around(pose, MAX_SIGMA_M / 2, 0.5, mark)
        return Belief(pose, covariance, mark)

    def sigmas_at(self, mark: Mark) -> tuple[float, float]:
        """Of the position and of the yaw, a little further along the trail."""
        x_m2, y_m2, yaw_rad2 = self.covariance.diagonal().tolist()
        return math.sqrt(x_m2 + y_m2) + 0.06 * abs(mark.travel_m - self.mark.travel_m), math.sqrt(yaw_rad2)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        variances, axes = np.linalg.eigh(self.covariance)  # unlike Cholesky's, it survives rounding
        return rng.standard_normal((count, 3)) @ (axes * np.sqrt(np.abs(variances))).T + self.pose


@dataclass(frozen=True)
class View:
    """A scan, and where on the odometry trail it was taken."""

    scan: LaserScan
    mark: Mark
    motion: Pose2 = ORIGIN  # of the base, during the scan

    @cached_property
    def beams(self) -> tuple[np.ndarray, np.ndarray]:
        return deskewed_beams(self.scan, self.motion)

    @cached_property
    def points_m(self) -> np.ndarray:
        points_m = deskewed_points(self.scan, self.motion)
        return np.ascontiguousarray(points_m[:: 1 + len(points_m) // (MAX_POINTS + 1)])

    @cached_property
    def richness(self) -> float:
        """From 0 to 1, by the length of surface in sight. A look into a nook fits many places by chance."""
        reach_m = np.minimum(self.scan.ranges_m[self.scan.hits()], 4.0).sum(dtype=float)
        return min(max(abs(self.scan.angle_step_rad) * reach_m / RICH_VIEW_M, 0.01), 1.0)

    @cached_property
    def spread_m(self) -> np.ndarray:
        """A few points, spaced evenly along the surfaces rather than by bearing."""
        if len(self.points_m) <= SPREAD_POINTS:
            return self.points_m
        along_m = np.minimum(np.hypot(*self.points_m.T), 4.0).cumsum()
        return self.points_m[
            along_m.searchsorted(np.arange(0.5, SPREAD_POINTS) * along_m[-1] / SPREAD_POINTS)
        ]


class Match(NamedTuple):
    belief: Belief
    share: float  # of the points, that lie on surfaces
    surprise: float  # the squared Mahalanobis distance from the prior
    depth_m: float
    position_known: bool  # false in a bare corridor

    @property
    def log_weight(self) -> float:
        return SCAN_WORTH * self.share - 2.5 * math.log1p(self.surprise / 3)


class ScanModel:
    """Compares scans with a map.

    `depth_m` is how far inside the solid the returns lie: about a cell in a map made by SLAM, whose
    walls straddle the real ones, and nothing in a drawn map. The localizer learns it as it goes.
    """

    def __init__(self, surfaces: Surfaces, rng: np.random.Generator) -> None:
        self.surfaces, self.rng = surfaces, rng
        self.depth_m = 0.0

    def correct(self, prior: Belief, view: View) -> Match:
        """The best mode of the posterior."""
        if len(view.points_m) < MIN_POINTS:
            return Match(prior, 0.0, 0.0, self.depth_m, position_known=False)
        best = self.refine(prior, view, prior.pose)
        x_m2, y_m2, yaw_rad2 = prior.covariance.diagonal().tolist()
        if max(x_m2, y_m2) < (MODE_M / 5) ** 2 and yaw_rad2 < (MODE_RAD / 4) ** 2:
            return best  # every particle would lead to this same mode
        modes = math.sqrt(x_m2 * y_m2 * yaw_rad2) / (MODE_M**2 * MODE_RAD)
        particles = prior.draw(int(min(MIN_PARTICLES + 400 * modes, MAX_PARTICLES)), self.rng)
        particles += particles - prior.pose  # odometry's errors have heavier tails than its Gaussian
        scores, surfaces = np.empty(len(particles)), self.surfaces
        score_particles(surfaces.distance_m, surfaces.cell_m, view.spread_m, particles, MODE_M, scores)
        tried = [prior.pose, best.belief.pose]
        for row in particles[scores.argsort()[: -3 - len(particles) // 100 : -1]].tolist():
            seed = Pose2(*row)
            if len(tried) < 12 and not any(near(seed, pose, MODE_M, MODE_RAD) for pose in tried):
                match = self.refine(prior, view, seed)
                tried += seed, match.belief.pose
                best = match if match.log_weight > best.log_weight else best
        return best

    def refine(self, prior: Belief, view: View, seed: Pose2, reach_m: float = MODE_M) -> Match:
        pose, covariance = np.array(seed, float), np.empty((3, 3))
        field = self.surfaces.distance_m, self.surfaces.cell_m, self.depth_m
        quality = align(
            *field, view.points_m, np.array(prior.pose, float), prior.covariance, reach_m, pose, covariance
        )
        x_m, y_m, yaw_rad = pose.tolist()
        if not (math.isfinite(x_m + y_m + yaw_rad) and _is_sound(covariance)):
            return Match(prior, 0.0, 0.0, self.depth_m, position_known=False)
        return Match(Belief(Pose2(x_m, y_m, wrap_angle(yaw_rad)), covariance, view.mark), *quality)

    def fit(self, pose: Pose2, view: View) -> float:
        """From -1 (every ray goes through a wall) to 1 (every ray ends on one); NaN for an empty scan."""
        surfaces, scan = self.surfaces, view.scan
        lidar = pose @ scan.base_from_lidar
        return check_rays(
            surfaces.distance_m,
            surfaces.occupied,
            surfaces.cell_m,
            self.depth_m,
            np.array((lidar.x_m, lidar.y_m, pose.yaw_rad)),
            *view.beams,
            max(scan.range_min_m, 1e-6),
            float(np.float32(scan.range_max_m)),
        )


def _is_sound(covariance: np.ndarray) -> bool:
    """A wider belief tells nothing more, and would lose its conditioning."""
    return all(0 < variance < MAX_SIGMA_M**2 for variance in covariance.diagonal().tolist())


def adapted_noise(noise: float, surprise: float) -> float:
    """With the right noise, a match's surprise averages 3: one for each dimension."""
    return min(max(noise * (1 + 0.03 * (min(surprise, 25.0) / 3 - 1)), 1.0), 4.0)


def near(a: Pose2, b: Pose2, distance_m: float, turn_rad: float) -> bool:
    return a.distance_to(b) < distance_m and abs(wrap_angle(a.yaw_rad - b.yaw_rad)) < turn_rad


def correct_by_tag(prior: Belief, sighting: TagSighting, field_from_tag: Pose2) -> Belief | None:
    """A Kalman update by the tag's position. None if the sighting contradicts the belief."""
    expected, seen = prior.pose.inverse() @ field_from_tag, sighting.base_from_tag
    cos, sin = math.cos(prior.pose.yaw_rad), math.sin(prior.pose.yaw_rad)
    jacobian = np.array(((-cos, -sin, expected.y_m), (sin, -cos, -expected.x_m)))
    # The floor covers a tag hung a little off its place, and errors that repeat from frame to frame.
    sigma_m = 0.05 + 0.02 * math.hypot(seen.x_m, seen.y_m) + sighting.range_sigma_m
    spread = jacobian @ prior.covariance
    (xx, xy), (_, yy) = (spread @ jacobian.T + sigma_m**2 * np.eye(2)).tolist()
    information = np.array(((yy, -xy), (-xy, xx))) / max(xx * yy - xy * xy, sigma_m**4)
    miss_m = np.array((seen.x_m - expected.x_m, seen.y_m - expected.y_m))
    if not miss_m @ information @ miss_m < TAG_GATE:
        return None
    gain = spread.T @ information
    x_m, y_m, yaw_rad = (gain @ miss_m + prior.pose).tolist()
    covariance = prior.covariance - gain @ spread
    return (
        Belief(Pose2(x_m, y_m, wrap_angle(yaw_rad)), covariance, prior.mark)
        if _is_sound(covariance)
        else prior
    )
