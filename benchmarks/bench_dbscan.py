"""DBSCAN beside the `dbscan` package and scikit-learn."""

from collections.abc import Iterator
from pathlib import Path

import dbscan as package
import numpy as np
from dbscan_inputs import blobs, depth_points, laser_points, plant_pixels, uniform
from harness import OURS, Race, race, require
from icp_cases import read_cloud
from sklearn.cluster import DBSCAN
from zenrig.core.kernels.dbscan import dbscan

TARGETS = {2: 25, 3: 10}


def run(data: Path) -> Iterator[Race]:
    yield _race("Real plant pixels", plant_pixels(data / "weeds/carrot/images/IMG_3438.jpg"), 3, 5)
    yield _race("Real laser map", laser_points(data / "laser/intel", slice(None)), 0.1, 5)
    scans = [laser_points(data / "laser/freiburg101", slice(first, first + 3)) for first in range(0, 280, 7)]
    yield _race("Real laser scans", scans, 0.2, 5)
    yield _race("Made blobs", [blobs(1000, 2, seed) for seed in range(40)], 1.5, 5)
    yield _race("Made blobs", blobs(300_000, 2), 0.3, 10)
    yield _race("Made uniform", uniform(50_000, 2), 1.2, 5)
    yield _race("Real depth frame", depth_points(data / "rgbd/tabletop/000002-depth.png", 1e-3), 0.01, 10)
    yield _race("Real depth frame", depth_points(data / "rgbd/bin/test-image.depth.png", 1e-4, 4), 0.01, 5)
    yield _race("Real lidar cloud", read_cloud(data / "clouds/target.ply"), 0.3, 10)
    yield _race("Made blobs", [blobs(1000, 3, seed) for seed in range(40)], 2, 5)
    yield _race("Made blobs", blobs(100_000, 3), 0.8, 10)
    yield _race("Made uniform", uniform(20_000, 3), 1, 5)


def _race(name: str, given: np.ndarray | list[np.ndarray], eps: float, min_samples: int) -> Race:
    """Small inputs come in numbers, or the processor would learn the branches of one."""
    clouds = given if isinstance(given, list) else [given]
    oracle = DBSCAN(eps, min_samples=min_samples)
    seconds = race(
        {
            OURS: lambda: [dbscan(points, eps, min_samples) for points in clouds],
            "dbscan": lambda: [package.DBSCAN(points, eps, min_samples) for points in clouds],
            "scikit-learn": lambda: [oracle.fit(points) for points in clouds],
        },
        calls=len(clouds),
        budget_s=0.7,
    )
    for points in clouds:
        same = np.array_equal(dbscan(points, eps, min_samples), oracle.fit_predict(points))
        require(same, f"{name}: the labels differ")
    case, axes = (
        f"{name}, {np.mean([len(points) for points in clouds]):,.0f} points, eps {eps:g}",
        clouds[0].shape[1],
    )
    return Race(f"DBSCAN {axes}D", case, seconds, TARGETS[axes], "labels identical to scikit-learn's")
