"""From the plants of a frame to where they stand, in the arm's base frame."""

from dataclasses import dataclass

import numpy as np

from ..errors import ZenrigError
from ..kernels.outlines import NORMALS, SIDES, reaches
from ..messages.sensors import Intrinsics
from ..messages.weeding import Sighting, Sightings
from ..vision.view import pixel_rays
from .detector import Detection

SAMPLES = 24  # along a frame's shorter side
MIN_SOIL_SAMPLES = 20
NEAREST_SAMPLES = 5
MAX_SOIL_OFFSET_M = 0.15  # from level ground
ROUGHNESS_M = 0.02  # how far a leaf may lie below the soil's height at the strike point
UNMEASURED_HEIGHT_M = 0.15  # how tall a plant without depth may be
POINT_RADIUS_PX = 3
MAX_BLIND_SHARE = 0.25
MIN_DEPTH_SHARE = 0.5
BLACK, DIM, WHITE = 12, 40, 250

_WINDOW = np.mgrid[-POINT_RADIUS_PX : POINT_RADIUS_PX + 1, -POINT_RADIUS_PX : POINT_RADIUS_PX + 1].reshape(
    2, -1
)


class UnusableFrame(ZenrigError):
    """Its text completes "the camera ..."."""


def check_exposure(rgb: np.ndarray) -> None:
    """Where no green could show, a crop would pass for bare ground."""
    step = _step(rgb)
    colours = rgb[step // 2 :: step, step // 2 :: step].reshape(-1, 3)
    brightest = colours.max(axis=1)
    if np.mean(brightest < BLACK) > MAX_BLIND_SHARE or np.mean(brightest < DIM) > 0.75:
        raise UnusableFrame("sends frames that are too dark")
    if np.mean(colours[:, 1] > WHITE) > MAX_BLIND_SHARE:
        raise UnusableFrame("sends frames that are washed out")
    if (brightest == colours.min(axis=1)).all():
        raise UnusableFrame("sends frames without colour")


def place_plants(
    detection: Detection,
    depth_m: np.ndarray | None,
    lens: Intrinsics,
    base_from_optical: np.ndarray,
    level_z_m: float,
) -> Sightings:
    """`level_z_m` is the ground that the wheels stand on. It is the soil of a camera without depth."""
    ids, plants = detection.ids, detection.plants
    height, width = ids.shape
    rays, eye_m = pixel_rays(lens, height, width), base_from_optical[:3, 3]
    corners = _ways(_inner_corners(rays), base_from_optical)
    if not ((corners[:, 2] < -0.2).all() and eye_m[2] > level_z_m + MAX_SOIL_OFFSET_M):
        raise UnusableFrame("does not look down at the ground; check its mount and its intrinsics")
    if depth_m is None:
        depth_m, soil = np.zeros(ids.shape, np.float32), _Soil.level(level_z_m)
    else:
        soil = _Soil.measure(ids, depth_m, rays, base_from_optical, level_z_m)

    u, v = np.array([plant.point for plant in plants], int).reshape(-1, 2).T
    ways = _ways(rays[v, u], base_from_optical)
    ground_m = soil.range_m(eye_m, ways)
    range_m = _median_depths(ids, depth_m, u, v, ground_m / 10, ground_m + MAX_SOIL_OFFSET_M)
    points_m = eye_m + ways * np.where(range_m > 0, range_m, ground_m)[:, None]
    points_m[:, 2] = soil.z_m(points_m[:, :2])

    levels_m = np.add.outer(points_m[:, 2], (-ROUGHNESS_M, UNMEASURED_HEIGHT_M))
    pixel_m = (eye_m[2] - level_z_m) / min(lens.fx_px, lens.fy_px)
    reaches_m = reaches(ids, depth_m, rays, base_from_optical, levels_m)
    outlines_m = _polygons(np.maximum(reaches_m, points_m[:, :2] @ NORMALS.T) + pixel_m)
    view_m = eye_m[:2] + corners[:, :2] * soil.range_m(eye_m, corners)[:, None]
    if not (np.isfinite(outlines_m).all() and np.isfinite(view_m).all()):
        raise UnusableFrame("has intrinsics that do not hold for the whole frame")
    boxes = (plant.box for plant in plants)
    cut = [left == 0 or top == 0 or right == width or bottom == height for left, top, right, bottom in boxes]
    rows = zip(plants, points_m.round(5).tolist(), outlines_m.round(5).tolist(), cut, strict=True)
    return Sightings(
        plants=tuple(Sighting(plant=p, point_m=at, outline_m=ring, cut=edge) for p, at, ring, edge in rows),
        view_m=view_m.round(5).tolist(),
        withheld=detection.withheld,
    )


@dataclass(frozen=True)
class _Soil:
    """A plane, z = a x + b y + c, and samples of the soil's height above it."""

    plane: np.ndarray
    samples_m: np.ndarray

    @classmethod
    def level(cls, z_m: float) -> "_Soil":
        return cls(np.array((0, 0, z_m)), np.zeros((NEAREST_SAMPLES, 3)))

    @classmethod
    def measure(
        cls, ids: np.ndarray, depth_m: np.ndarray, rays: np.ndarray, pose: np.ndarray, level_z_m: float
    ) -> "_Soil":
        grid = (slice(_step(ids) // 2, None, _step(ids)),) * 2
        valid = (depth_m[grid] > 0) & (depth_m[grid] < 100)
        if valid.mean() < MIN_DEPTH_SHARE:
            raise UnusableFrame("sends frames with too little valid depth")
        bare = valid & (ids[grid] < 0)
        if bare.sum() < MIN_SOIL_SAMPLES:
            return cls.level(level_z_m)
        points_m = pose[:3, 3] + _ways(rays[grid][bare], pose) * depth_m[grid][bare][:, None]
        points_m = points_m[abs(points_m[:, 2] - level_z_m) < MAX_SOIL_OFFSET_M]
        if len(points_m) < max(bare.sum() / 2, MIN_SOIL_SAMPLES):
            raise UnusableFrame("does not see the ground where it should be; check its mount")
        terms = np.column_stack((points_m[:, :2], np.ones(len(points_m))))
        plane = np.array((0, 0, np.median(points_m[:, 2])))
        for _ in range(2):  # stones and leaves that are not green are left out
            gaps_m = abs(points_m[:, 2] - terms @ plane)
            near = gaps_m <= 4 * np.median(gaps_m)
            # The ridge keeps the plane level where the soil shows only along a line.
            normal = terms[near].T @ terms[near] + np.diag((1e-3, 1e-3, 0))
            plane = np.linalg.solve(normal, terms[near].T @ points_m[near, 2])
        return cls(plane, np.column_stack((points_m[:, :2], points_m[:, 2] - terms @ plane)))

    def z_m(self, xy_m: np.ndarray) -> np.ndarray:
        x_m, y_m, above_m = self.samples_m.T
        squares = (xy_m[:, :1] - x_m) ** 2 + (xy_m[:, 1:] - y_m) ** 2
        nearest = np.argpartition(squares, NEAREST_SAMPLES - 1, axis=1)[:, :NEAREST_SAMPLES]
        return xy_m @ self.plane[:2] + self.plane[2] + np.sort(above_m[nearest])[:, NEAREST_SAMPLES // 2]

    def range_m(self, eye_m: np.ndarray, ways: np.ndarray) -> np.ndarray:
        """The depths at which lines of sight meet the plane."""
        normal = np.append(-self.plane[:2], 1)
        return (eye_m @ normal - self.plane[2]) / np.maximum(-(ways @ normal), 0.1)


def _step(image: np.ndarray) -> int:
    height, width = image.shape[:2]
    return max(min(height, width) // SAMPLES, 1)


def _ways(rays: np.ndarray, base_from_optical: np.ndarray) -> np.ndarray:
    return rays @ base_from_optical[:3, :2].T + base_from_optical[:3, 2]


def _inner_corners(rays: np.ndarray) -> np.ndarray:
    """Of a rectangle within the frame, however the lens bends its edges. Anticlockwise from above."""
    left, right = rays[:, 0, 0].max(), rays[:, -1, 0].min()
    top, bottom = rays[0, :, 1].max(), rays[-1, :, 1].min()
    return np.array(((left, top), (left, bottom), (right, bottom), (right, top)))


def _median_depths(
    ids: np.ndarray, depth_m: np.ndarray, u: np.ndarray, v: np.ndarray, near_m: np.ndarray, far_m: np.ndarray
) -> np.ndarray:
    """Over each plant's own pixels round its point, or 0 if they are all holes."""
    window = (
        (v[:, None] + _WINDOW[0]).clip(0, ids.shape[0] - 1),
        (u[:, None] + _WINDOW[1]).clip(0, ids.shape[1] - 1),
    )
    depths_m, plants = depth_m[window], np.arange(len(u))
    valid = (ids[window] == plants[:, None]) & (depths_m > near_m[:, None]) & (depths_m < far_m[:, None])
    medians_m = np.sort(np.where(valid, depths_m, np.inf))[plants, valid.sum(axis=1) // 2]
    return np.where(valid.any(axis=1), medians_m, 0)


def _polygons(reaches_m: np.ndarray) -> np.ndarray:
    """The corners at which the sides with neighbouring NORMALS meet."""
    turn_rad = 2 * np.pi / SIDES
    along_m = (np.roll(reaches_m, -1, axis=1) - reaches_m * np.cos(turn_rad)) / np.sin(turn_rad)
    return reaches_m[..., None] * NORMALS + along_m[..., None] * NORMALS[:, ::-1] * (-1, 1)
