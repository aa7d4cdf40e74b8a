"""What a pinhole camera on the robot sees: walls, floor, obstacles and AprilTags."""

import math
from collections.abc import Sequence

import numpy as np

from ...core.geometry import Pose2
from ...core.kernels.render import paint_pattern, paint_room
from ...core.messages.sensors import Intrinsics
from ...core.robot import CameraSpec
from ...core.vision.mount import base_from_optical, upright
from ...core.vision.tags import CELLS, pattern
from ...core.world import Site, Tag
from .solids import Cylinder, cast_rays

REACH_M = 60.0
WALL_RGB, CYLINDER_RGB = (205, 208, 196), (70, 110, 190)
INK, PAPER = 25.0, 240.0


class Renderer:
    def __init__(
        self, site: Site, mount: CameraSpec, intrinsics: Intrinsics, width: int, height: int
    ) -> None:
        self.site, self.mount, self.matrix = site, mount, intrinsics.matrix()
        self.base_from_optical = base_from_optical(mount)
        level_from_optical = base_from_optical(mount.model_copy(update={"pose": Pose2(0.0, 0.0)}))[:3, :3]
        columns, rows = np.meshgrid(np.arange(width), np.arange(height))
        pixels = np.stack((columns, rows, np.ones_like(rows)))
        ahead, left, up = np.tensordot(level_from_optical @ np.linalg.inv(self.matrix), pixels, 1)
        bearings_rad = np.arctan2(left, ahead)
        self.first_rad = float(bearings_rad.min())
        self.step_rad = float(np.ptp(bearings_rad)) / (2 * width)
        self.ray_of_pixel = np.rint((bearings_rad - self.first_rad) / self.step_rad).astype(np.int32)
        self.slopes = (up / np.maximum(np.hypot(ahead, left), 1e-9)).astype(np.float32)
        self.rays = int(self.ray_of_pixel.max()) + 1

    def render(self, pose: Pose2, cylinders: Sequence[Cylinder] = ()) -> np.ndarray:
        """The RGB image of a robot at `pose`, without noise."""
        eye = pose @ self.mount.pose
        first_ray = eye @ Pose2(0.0, 0.0, self.first_rad)
        angles_rad = first_ray.yaw_rad + self.step_rad * np.arange(self.rays)
        directions = np.column_stack((np.cos(angles_rad), np.sin(angles_rad)))
        ranges_m = cast_rays(self.site.grid, cylinders, first_ray, self.step_rad, self.rays, REACH_M)
        ranges_m = np.minimum(ranges_m, REACH_M)
        ends = directions * ranges_m[:, None] + eye[:2]
        colours = self._colours(ends, ranges_m, cylinders)
        image = np.zeros((*self.slopes.shape, 3), np.uint8)
        eye_m = (eye.x_m, eye.y_m, self.mount.height_m)
        paint_room(image, self.ray_of_pixel, self.slopes, directions, ranges_m, colours, *eye_m)
        optical_from_map = np.linalg.inv(upright(pose, 0.0) @ self.base_from_optical)
        for tag in sorted(self.site.landmarks.tags, key=lambda tag: -eye.distance_to(tag.pose)):
            if (tag.pose.inverse() @ eye).x_m > 1e-3:
                self._paint_tag(image, tag, optical_from_map, ends)
        return image

    def _colours(self, ends: np.ndarray, ranges_m: np.ndarray, cylinders: Sequence[Cylinder]) -> np.ndarray:
        """Each ray's colour, shaded by the way that the surface faces and by its distance."""
        x, y = self.site.grid.in_cells(ends).T
        light = np.where(np.abs(x - np.rint(x)) < np.abs(y - np.rint(y)), 1.0, 0.86)
        colours = np.outer(light, WALL_RGB)
        for x_m, y_m, radius_m in cylinders:
            east_m, north_m = ends[:, 0] - x_m, ends[:, 1] - y_m
            hit = np.hypot(east_m, north_m) < radius_m + 1e-6
            colours[hit] = np.outer(0.8 + 0.2 * east_m[hit] / radius_m, CYLINDER_RGB)
        return colours * (0.6 + 0.4 * np.exp(-ranges_m / 6))[:, None]

    def _paint_tag(self, image: np.ndarray, tag: Tag, optical_from_map: np.ndarray, ends: np.ndarray) -> None:
        side = CELLS + 2  # one cell of white lies round the black square
        cell_m = self.site.landmarks.tag_size_m / CELLS
        half_m = cell_m * side / 2
        tag_from_pattern = ((0, 0, 0), (cell_m, 0, -half_m), (0, -cell_m, half_m), (0, 0, 1))
        optical_from_tag = optical_from_map @ upright(tag.pose, tag.height_m)
        pixel_from_pattern = self.matrix @ optical_from_tag[:3] @ tag_from_pattern
        corners = pixel_from_pattern @ ((0, side, side, 0), (0, 0, side, side), (1, 1, 1, 1))
        in_front, size = corners[2] > 1e-6, image.shape[1::-1]
        if not in_front.any():
            return
        outline = corners[:2] / corners[2] if in_front.all() else np.column_stack(((0, 0), size))
        left, top = np.clip(outline.min(axis=1), 0, size).astype(int).tolist()
        right, bottom = np.clip(outline.max(axis=1) + 2, 0, size).astype(int).tolist()
        # The grid may draw the tag's own wall up to a cell's diagonal in front of it.
        unhidden = tag.pose.inverse().apply(ends)[:, 0] < self.site.grid.resolution_m * math.sqrt(2)
        greys = np.where(np.pad(pattern(tag.id), 1, constant_values=True), PAPER, INK)
        pattern_from_pixel = np.linalg.inv(pixel_from_pattern)
        paint_pattern(image, self.ray_of_pixel, unhidden, greys, pattern_from_pixel, left, top, right, bottom)
