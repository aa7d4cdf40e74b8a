"""Pairs of clouds with a known transform, real and made, for the ICP benchmark."""

import json
import math
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from zenrig.tools.logs.readings import ScanReading
from zenrig.tools.logs.sensor_log import read_log


class Pair(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    target_from_source: np.ndarray  # the first guess is the identity


def planar(x_m: float, y_m: float, yaw_rad: float) -> np.ndarray:
    cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
    return np.array(((cos, -sin, x_m), (sin, cos, y_m), (0, 0, 1)))


def moved(transform: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ transform[:-1, :-1].T + transform[:-1, -1]


def offset(rng: np.random.Generator, axes: int, length_m: float = 0.3, turn_deg: float = 10) -> np.ndarray:
    """A transform of half to all of that size, in any direction."""
    slide, turn = (
        vector / np.linalg.norm(vector) * size * rng.uniform(0.5, 1)
        for vector, size in ((rng.normal(size=axes), length_m), (rng.normal(size=2 * axes - 3), turn_deg))
    )
    if axes == 2:
        return planar(*slide, math.radians(turn[0]))
    transform = np.eye(4)
    transform[:3, :3], transform[:3, 3] = Rotation.from_rotvec(turn, degrees=True).as_matrix(), slide
    return transform


def _displaced(source: np.ndarray, target: np.ndarray, target_from_source: np.ndarray) -> Pair:
    """From two clouds in the target's frame."""
    return Pair(moved(np.linalg.inv(target_from_source), source), target, target_from_source)


def made_scans(rng: np.random.Generator, beams: int) -> Pair:
    """Two views of a room with boxes: 1 cm of noise, 10% dropouts and 2% short returns."""
    walls = []
    for index in range(7):
        bearing_rad, range_m = rng.uniform(0, math.tau), rng.uniform(1.8, 4.5) * (index > 0)
        place = planar(range_m * math.cos(bearing_rad), range_m * math.sin(bearing_rad), rng.uniform(0, 3))
        half_m = rng.uniform(0.15, 0.6, 2) if index else rng.uniform(3, 7, 2)
        corners = moved(place, half_m * np.array(((1, 1), (-1, 1), (-1, -1), (1, -1)))) @ (1, 1j)
        walls += zip(corners, np.roll(corners, 1) - corners, strict=True)
    starts, spans = np.array(walls).T

    def scan(pose: np.ndarray) -> np.ndarray:
        rays = np.exp(1j * np.linspace(0, math.tau, beams, endpoint=False))
        turned, to_start = rays[:, None] * complex(*pose[:2, 0]), starts - complex(*pose[:2, 2])
        cross = (turned.conj() * spans).imag
        ranges_m, along = (to_start.conj() * spans).imag / cross, (to_start.conj() * turned).imag / cross
        ranges_m = np.where((ranges_m > 0) & (along >= 0) & (along <= 1), ranges_m, np.inf).min(axis=1)
        ranges_m *= np.where(rng.random(beams) < 0.02, rng.uniform(0.2, 1, beams), 1)
        hits = (rays * (ranges_m + rng.normal(0, 0.01, beams)))[rng.random(beams) > 0.1]
        return np.column_stack((hits.real, hits.imag))

    target_from_source = offset(rng, 2)
    return Pair(scan(target_from_source), scan(np.eye(3)), target_from_source)


def read_scans(log: Path) -> list[np.ndarray]:
    return [reading.scan.points() for reading in read_log(log) if isinstance(reading, ScanReading)]


def consecutive_scans(rng: np.random.Generator, folder: Path, count: int) -> list[Pair]:
    """The transform is the reference's, which is good to a few centimetres."""
    scans, tum = read_scans(folder / "log.carmen.gz"), np.loadtxt(folder / "reference.tum")
    poses = [planar(x_m, y_m, 2 * math.atan2(qz, qw)) for _, x_m, y_m, _, _, _, qz, qw in tum]
    return [
        _displaced(moved(np.linalg.inv(poses[i]) @ poses[i + 1], scans[i + 1]), scans[i], offset(rng, 2))
        for i in np.linspace(0, len(scans) - 2, count).astype(int)
    ]


def halves(rng: np.random.Generator, points: np.ndarray, length_m: float = 0.3) -> Pair:
    """A cloud dealt at random into two that share no point. All-zero points stay so."""
    chosen = rng.random(len(points)) < 0.5
    pair = _displaced(points[chosen], points[~chosen], offset(rng, points.shape[1], length_m))
    pair.source[~points[chosen].any(axis=1)] = 0
    return pair


def read_cloud(path: Path) -> np.ndarray:
    body = path.read_bytes().split(b"end_header\n", 1)[1]
    return np.frombuffer(body, "<f4").reshape(-1, 4)[:, :3].astype(float)


def read_depth(path: Path) -> np.ndarray:
    camera = json.loads(path.with_name("camera_params.json").read_text())
    depth_m = cv2.imread(str(path), cv2.IMREAD_UNCHANGED) / 1000
    rows, columns = np.indices(depth_m.shape)
    x, y = (columns - camera["x_offset"]) / camera["fx"], (rows - camera["y_offset"]) / camera["fy"]
    return np.dstack((x * depth_m, y * depth_m, depth_m)).reshape(-1, 3)


def made_clouds(rng: np.random.Generator, count: int, half_m: float) -> Pair:
    """Two samples of a hall with boxes, each without one end: 1 cm of noise and 5% outliers."""
    centres = np.vstack(((0, 0, 0.5), rng.uniform(-0.8, 0.8, (8, 3)) * (half_m, half_m, 0)))
    sizes = np.vstack(((half_m, 0.7 * half_m, 1.5), rng.uniform(0.3, 1, (8, 3))))

    def sample(side: int) -> np.ndarray:
        box, unit = rng.integers(1, 9, count) * (rng.random(count) < 0.3), rng.uniform(-1, 1, (count, 3))
        faces = np.flatnonzero(rng.random(count) > 0.05)
        unit[faces, rng.integers(0, 3, len(faces))] = rng.choice((-1, 1), len(faces))
        points = centres[box] + unit * sizes[box] + rng.normal(0, 0.01, (count, 3))
        return points[side * points[:, 0] < 0.7 * half_m]

    return _displaced(sample(1), sample(-1), offset(rng, 3))


def error_m(pair: Pair, transform: np.ndarray) -> float:
    """The RMS distance of the source's points from where they belong."""
    points = pair.source[pair.source.any(axis=1)]
    return float(np.sqrt((moved(transform - pair.target_from_source, points) ** 2).sum(axis=1).mean()))
