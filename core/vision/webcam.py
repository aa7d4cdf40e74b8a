"""Seeing without depth. Everything is first taken to lie on the table, and heights are assumed."""

import math
from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from ..messages.sensors import Intrinsics
from ..space import inverse
from .boxes import FLAT_M, Sighting, between
from .tags import find_tags, square_m
from .view import ARM_MARGIN_M, View, pixel_rays

MAX_CUBE_M = 0.06  # anything longer is taken for flat
ASSUMED_CONFIDENCE = 0.5
STACKED_M = 0.008  # a bottom this far above the table rests on another thing

_YAWS_RAD = np.radians(np.arange(-45.0, 45.0))
_NORMALS = np.stack(
    [(np.cos(_YAWS_RAD + turn), np.sin(_YAWS_RAD + turn)) for turn in np.arange(4) * math.pi / 2]
)


def pose_by_homography(
    table_from_pixels: np.ndarray, intrinsics: Intrinsics, eye_m: np.ndarray, table_z_m: float
) -> np.ndarray | None:
    """A base_from_optical whose rays start at the eye and meet the table where the homography says."""
    on_table = table_from_pixels @ intrinsics.matrix()
    directions = np.vstack((on_table[:2], table_z_m * on_table[2])) - np.outer(eye_m, on_table[2])
    scale = math.copysign(float(np.linalg.norm(directions[:, 2])), on_table[2, 2])
    if abs(scale) < 1e-12 or np.linalg.cond(directions) > 100:
        return None
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = directions / scale, eye_m
    return pose


def pose_by_tag(rgb: np.ndarray, intrinsics: Intrinsics, id: int, size_m: float) -> np.ndarray | None:
    """tag_from_optical, if that 36h11 tag is in view. The tag's x is its right, y its top and z its face."""
    square = square_m(size_m)
    lens = intrinsics.matrix(), np.array(intrinsics.distortion)
    for tag in find_tags(rgb):
        if tag.id == id:
            try:
                _, rotation, shift_m = cv2.solvePnP(square, tag.corners_px, *lens, flags=cv2.SOLVEPNP_SQPNP)
                rotation, shift_m = cv2.solvePnPRefineLM(square, tag.corners_px, *lens, rotation, shift_m)
            except cv2.error:
                return None
            pose = np.eye(4)
            pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(rotation)[0], shift_m[:, 0]
            return inverse(pose) if np.isfinite(pose).all() else None
    return None


def flat_view(
    rgb: np.ndarray, intrinsics: Intrinsics, base_from_optical: np.ndarray, table_z_m: float, arm: np.ndarray
) -> View:
    """With the depth of the bare table, and the arm drawn in as if it touched the lens."""
    up = base_from_optical[2].astype(np.float32)
    rays = pixel_rays(intrinsics, *rgb.shape[:2])
    descent = -(rays[..., 0] * up[0] + rays[..., 1] * up[1] + up[2])
    depth_m = (up[3] - np.float32(table_z_m)) / np.maximum(descent, np.float32(1e-6))
    view = View(rgb, depth_m, intrinsics, base_from_optical, table_z_m, arm=arm, has_depth=False)
    for capsule in arm:
        pixels, ranges_m = view.project(np.linspace(capsule[:3], capsule[3:6], 9))
        for first in np.flatnonzero(np.minimum(ranges_m[:-1], ranges_m[1:]) > capsule[6]):
            width_px = 2 * (capsule[6] + ARM_MARGIN_M) * intrinsics.fx_px / ranges_m[first : first + 2].min()
            ends = np.nan_to_num(pixels[first : first + 2]).clip(-1e4, 1e4).astype(int).tolist()
            cv2.line(depth_m, ends[0], ends[1], (1e-3,), int(min(width_px, 2000)) + 1)
    return view


def fit_silhouette(points_m: np.ndarray, view: View, height_m: float | None) -> Sighting:
    """The box with the smallest footprint that casts this outline on the table.

    A side that faces the camera ends the outline with its bottom edge, and one that faces away with its
    top edge. With no height given, the object is taken to be as high as it is wide.
    """
    hull_m = cv2.convexHull(points_m[:, :2].astype(np.float32))[:, 0].astype(float)
    outline_m = (hull_m @ _NORMALS).max(axis=1)
    eye_m, above_m = view.eye_m[:2] @ _NORMALS, max(view.eye_m[2] - view.table_z_m, 0.01)

    def footprint(height_m: float) -> tuple[np.ndarray, int, np.ndarray]:
        limits_m = np.minimum(outline_m, outline_m + (eye_m - outline_m) * min(height_m / above_m, 0.9))
        sides_m = np.maximum(limits_m[:2] + limits_m[2:], FLAT_M)
        best = int((sides_m[0] * sides_m[1]).argmin())
        return limits_m[:, best], best, sides_m[:, best]

    guess_m = 0.0
    for _ in range(8):
        guess_m = (guess_m + float(footprint(guess_m)[2].min())) / 2
    flat = footprint(guess_m)[2].max() > MAX_CUBE_M
    height_m = FLAT_M if flat else height_m or guess_m
    limits_m, best, _ = footprint(height_m)
    box = between(
        -limits_m[2:], limits_m[:2], float(_YAWS_RAD[best]), view.table_z_m + height_m, view.table_z_m
    )
    return replace(box, shape="mat" if flat else "box", confidence=ASSUMED_CONFIDENCE, height_assumed=True)


def as_stacked(seen: Sighting, known: Iterable[Sighting], eye_m: np.ndarray) -> Sighting:
    """Slid along its ray to the level of a like thing that the arm has stacked there, if there is one.

    Left on the table, it would have the next thing driven into the stack.
    """
    if seen.height_assumed and seen.shape != "mat":
        for box in known:
            if box.colour == seen.colour and seen.bottom_m + STACKED_M < box.bottom_m < eye_m[2]:
                scale = float((eye_m[2] - box.bottom_m) / (eye_m[2] - seen.bottom_m))
                x_m, y_m = (eye_m[:2] + scale * ((seen.x_m, seen.y_m) - eye_m[:2])).tolist()
                sides = {"length_m": scale * seen.length_m, "width_m": scale * seen.width_m}
                raised = replace(seen, x_m=x_m, y_m=y_m, bottom_m=box.bottom_m, top_m=box.top_m, **sides)
                if box.covers(raised):
                    return raised
    return seen


def bears(under: Sighting, over: Sighting) -> bool:
    return over.bottom_m > under.bottom_m + STACKED_M and under.shape == "box" and under.covers(over)
