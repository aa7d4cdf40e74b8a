"""The table in a depth image, and the camera's pose corrected by it."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..kernels.dbscan import dbscan
from ..messages.sensors import Intrinsics
from ..space import apply
from .view import View, deproject

SAMPLES = 1200
MIN_POINTS = 40
GUESSES = 48
BLIND_GUESSES = 400
INLIER_M = 0.005
MAX_TILT_RAD = 0.12  # from where the mount puts the table
MAX_OFFSET_M = 0.04
MAX_CALIBRATED_OFFSET_M = 0.012


@dataclass(frozen=True, eq=False)
class Plane:
    """In the optical frame. The normal points to the camera's side."""

    normal: np.ndarray
    centre_m: np.ndarray
    noise_m: float


def fit_table(
    depth_m: np.ndarray,
    intrinsics: Intrinsics,
    table_from_optical: np.ndarray | None = None,
    max_offset_m: float = MAX_OFFSET_M,
) -> Plane | None:
    """The plane with the most points on it: near z = 0 if a pose is given, else in the middle of the view."""
    points_m, _ = deproject(depth_m, intrinsics, max(1, round(math.sqrt(depth_m.size / SAMPLES))))
    if table_from_optical is not None:
        heights_m = points_m @ table_from_optical[2, :3] + table_from_optical[2, 3]
        points_m = points_m[np.abs(heights_m) < max_offset_m + 0.05 * points_m[:, 2]]
    if len(points_m) < MIN_POINTS:
        return None
    # Irrational steps spread the triples as chance would, and the same frame gives the same plane.
    steps = np.arange(1, 1 + (BLIND_GUESSES if table_from_optical is None else GUESSES))
    a, b, c = points_m[
        (np.outer((0.81917251, 0.67104361, 0.54970048), steps) % 1 * len(points_m)).astype(int)
    ]
    normals = np.cross(b - a, c - a)
    normals /= np.copysign(np.linalg.norm(normals, axis=1) + 1e-12, -(normals * a).sum(axis=1))[:, None]
    heights_m = normals @ points_m[::3].T - (normals * a).sum(axis=1)[:, None]
    on_plane, usable = np.abs(heights_m) < INLIER_M, (normals**2).sum(axis=1) > 0.5
    if table_from_optical is None:
        # The floor may fill more of the image than the table, but not its middle. A wall is not level.
        slopes = points_m[::3, :2] / points_m[::3, 2:]
        scores = on_plane @ np.exp(-(slopes**2).sum(axis=1) / (slopes**2).sum(axis=1).mean())
        usable &= (np.abs(normals[:, 0]) < 0.6) & (normals[:, 1] < 0.5)
    else:
        scores = on_plane.sum(axis=1) - 0.5 * (heights_m < -3 * INLIER_M).sum(axis=1)
        usable &= normals @ table_from_optical[2, :3] > math.cos(MAX_TILT_RAD)
    if not usable.any():
        return None
    best = np.where(usable, scores, -np.inf).argmax()
    plane = _refine(points_m, Plane(normals[best], a[best], INLIER_M / 2))
    if plane and table_from_optical is not None:
        offset_m = table_from_optical[2] @ (*plane.centre_m, 1)
        if abs(offset_m) > max_offset_m or plane.normal @ table_from_optical[2, :3] < math.cos(MAX_TILT_RAD):
            return None
    return plane


def _refine(points_m: np.ndarray, plane: Plane) -> Plane | None:
    for _ in range(4):
        inliers_m = points_m[np.abs((points_m - plane.centre_m) @ plane.normal) < 2.5 * plane.noise_m]
        if len(inliers_m) < MIN_POINTS:
            return None
        centre_m = inliers_m.sum(axis=0) / len(inliers_m)
        spread_m = inliers_m - centre_m
        variances, axes = np.linalg.eigh(spread_m.T @ spread_m / len(spread_m))
        normal = axes[:, 0] * -math.copysign(1, axes[:, 0] @ centre_m)
        plane = Plane(normal, centre_m, max(1.05 * math.sqrt(abs(variances[0])), 0.0004))
    return plane


def levelled(table_from_optical: np.ndarray, plane: Plane, *, about_table: bool) -> np.ndarray:
    """The pose, turned and lifted so that the plane is z = 0.

    A mount that is only roughly known errs by a turn about the camera. A calibrated one is right where
    it was calibrated, which is near the table.
    """
    rotation, pose = table_from_optical[:3, :3], table_from_optical.copy()
    pose[:3, :3] = cv2.Rodrigues(np.cross(rotation @ plane.normal, (0.0, 0.0, 1.0)))[0] @ rotation
    if about_table:
        pose[:3, 3] += (rotation - pose[:3, :3]) @ plane.centre_m
    pose[2, 3] = -pose[2, :3] @ plane.centre_m
    return pose


def table_frame(plane: Plane) -> np.ndarray:
    """table_from_optical for a camera with no mount: the origin is under it, and x is the image's right."""
    away = np.cross(plane.normal, (1.0, 0.0, 0.0) if abs(plane.normal[0]) < 0.99 else (0.0, 0.0, 1.0))
    away /= np.linalg.norm(away)
    pose = np.eye(4)
    pose[:3, :3] = np.cross(away, plane.normal), away, plane.normal
    pose[2, 3] = -plane.normal @ plane.centre_m
    return pose


def table_outline(view: View) -> np.ndarray:
    """The corners of the convex hull of the largest patch of table in view, shape (corners, 2)."""
    stride = max(1, round(math.sqrt(view.depth_m.size / (10 * SAMPLES))))
    points_m = apply(view.base_from_optical, deproject(view.depth_m, view.intrinsics, stride)[0])
    bare_m = points_m[np.abs(points_m[:, 2] - view.table_z_m) < view.tolerance_m, :2]
    labels = dbscan(bare_m, 0.04, 5) + 1
    if not labels.any():
        return np.empty((0, 2), np.float32)
    return cv2.convexHull(bare_m[labels == np.bincount(labels)[1:].argmax() + 1].astype(np.float32))[:, 0]
