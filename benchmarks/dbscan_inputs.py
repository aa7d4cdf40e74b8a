"""Real and made points to cluster."""

import gzip
from pathlib import Path

import cv2
import numpy as np

EXCESS_GREEN = 25
NO_RETURN_M = 30
FOCAL_PX = 613


def plant_pixels(photo: Path) -> np.ndarray:
    blue, green, red = np.moveaxis(cv2.imread(str(photo)).astype(int), 2, 0)
    return np.ascontiguousarray(np.argwhere(2 * green - red - blue > EXCESS_GREEN), float)


def laser_points(site: Path, scans: slice) -> np.ndarray:
    """The scans' returns in the map's frame, by the reference poses."""
    with gzip.open(site / "log.carmen.gz", "rt") as log:
        lines = [line.split() for line in log.readlines()[scans]]
    ranges_m = np.array([words[2 : 2 + int(words[1])] for words in lines], float)
    _, x, y, _, _, _, qz, qw = np.loadtxt(site / "reference.tum")[scans].T[..., None]
    bearings_rad = 2 * np.arctan2(qz, qw) + np.linspace(-np.pi / 2, np.pi / 2, ranges_m.shape[1])
    points = np.dstack((x + ranges_m * np.cos(bearings_rad), y + ranges_m * np.sin(bearings_rad)))
    return points[ranges_m < NO_RETURN_M]


def depth_points(image: Path, unit_m: float, stride: int = 1) -> np.ndarray:
    """Every pixel that has a depth, however far."""
    depth_m = cv2.imread(str(image), cv2.IMREAD_UNCHANGED)[::stride, ::stride] * unit_m
    pixels = np.argwhere(depth_m)
    rays = (pixels - np.array(depth_m.shape) / 2) * stride / FOCAL_PX
    return np.column_stack((rays[:, 1], rays[:, 0], np.ones(len(rays)))) * depth_m[depth_m > 0, None]


def blobs(count: int, axes: int, seed: int = 0) -> np.ndarray:
    """Twenty Gaussian blobs in a box of side 100, with a tenth of the points as noise, in no order."""
    rng = np.random.default_rng(seed)
    points = rng.uniform(0, 100, (20, axes))[rng.integers(20, size=count)] + rng.normal(0, 1.5, (count, axes))
    points[::10] = rng.uniform(0, 100, points[::10].shape)
    return points


def uniform(count: int, axes: int) -> np.ndarray:
    """One point to a unit of area or volume."""
    return np.random.default_rng(0).uniform(0, count ** (1 / axes), (count, axes))
