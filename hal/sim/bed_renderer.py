"""Draws a crop bed as a perfect camera with a real lens would see it from above."""

import math

import numpy as np

from ...core.bed import CropBed, Seedling
from ...core.kernels.bed_render import SHADOW, STEP_PX, draw_leaves, draw_soil
from ...core.space import inverse
from ...core.weeds.photos import CROP, WEED
from .lens import Lens
from .soil import CLOD_M, SIDE, TEXEL_M, soil_texture

PLANT_REACH_M = 0.12  # a plant whose stem is this far outside the view can't show in it, nor its shadow
MIN_DOWN = 0.05  # rays that descend less, or rise, are bent down to the far ground
WARMTH = np.array((0.05, 0.0, -0.07))  # sunlight is redder than shade
_CORNERS = np.array(((0, 0), (0, 1), (1, 0), (1, 1)))


class BedRenderer:
    def __init__(self, bed: CropBed, lens: Lens) -> None:
        self._bed, self._lens, self._soil = bed, lens, soil_texture(bed.seed)
        rows, columns = (np.arange(0, side + STEP_PX, STEP_PX) for side in lens.rays.shape[:2])
        self._coarse = np.insert(lens.rays_at(columns, rows).astype(float), 2, 1.0, axis=2)
        self._along_m = np.array([plant.stem_m[0] for plant in bed.plants])
        sun_rad = np.random.default_rng([bed.seed, *b"sun"]).uniform(0, math.tau)
        self._sun = np.array((0.5 * math.cos(sun_rad), 0.5 * math.sin(sun_rad), 1.0))
        self._in_view: dict[int, tuple[np.ndarray, ...]] = {}

    def render(self, bed_from_optical: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Colour, depth in metres, and labels: 0 soil, 1 weed, 2 crop."""
        shape = self._lens.rays.shape[:2]
        rgb, depth_m = np.empty((*shape, 3), np.uint8), np.empty(shape, np.float32)
        labels = np.zeros(shape, np.uint8)
        points_m, depths_m = self._ground(bed_from_optical)
        texels = points_m[..., :2] / TEXEL_M
        texels -= texels.min(axis=(0, 1)) // SIDE * SIDE
        ground = np.dstack((texels, depths_m + 2 * CLOD_M, self._light(points_m[..., 0], points_m[..., 1])))
        draw_soil(ground.astype(np.float32), self._soil, rgb, depth_m)
        span_m = points_m[..., 0].min() - PLANT_REACH_M, points_m[..., 0].max() + PLANT_REACH_M
        near = range(*np.searchsorted(self._along_m, span_m))
        self._in_view = {i: self._in_view.get(i) or self._leaves(self._bed.plants[i]) for i in near}
        if self._in_view:
            draw_leaves(self._lens.rays, self._rows(inverse(bed_from_optical)), rgb, depth_m, labels)
            labels *= labels != SHADOW
        return rgb, depth_m, labels

    def _ground(self, bed_from_optical: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the coarse rays meet the ground. Its slopes are gentle, so two corrections suffice."""
        rays, eye_m = self._coarse @ bed_from_optical[:3, :3].T, bed_from_optical[:3, 3]
        down = np.maximum(-rays[..., 2], MIN_DOWN)
        depths_m = eye_m[2] / down
        for _ in range(2):
            points_m = eye_m + depths_m[..., None] * rays
            depths_m = (eye_m[2] - self._bed.ground_m(points_m[..., 0], points_m[..., 1])) / down
        return eye_m + depths_m[..., None] * rays, depths_m

    def _light(self, x_m: np.ndarray, y_m: np.ndarray) -> np.ndarray:
        """A factor for red, green and blue: sun and shade take turns, with soft edges."""
        sunny = np.tanh(self._bed.waves("light", 3, (1.1, 5.0), x_m, y_m))[..., None]
        return (1 + self._bed.light_change * sunny) * (1 + WARMTH * sunny)

    def _leaves(self, plant: Seedling) -> tuple[np.ndarray, ...]:
        """For each leaf's shadow and then each leaf: its pose in the bed, its colour and label, its edges.

        The pose's first axis runs from the stem to the tip, and its second is a metre to the left.
        """
        yaw_rad, length_m, _, tip_m, *_, shade = np.array(plant.leaves).T
        cos, sin, soil_m = np.cos(yaw_rad), np.sin(yaw_rad), float(self._bed.ground_m(*plant.stem_m))
        poses = np.tile(np.eye(4), (len(cos), 1, 1))
        poses[:, :3, 0] = np.column_stack((length_m * cos, length_m * sin, tip_m - plant.stem_height_m))
        poses[:, :2, 1] = np.column_stack((-sin, cos))
        poses[:, :3, 3] = (*plant.stem_m, soil_m + plant.stem_height_m)
        shadows = poses.copy()
        shadows[:, :3, 0] -= np.outer(poses[:, 2, 0], self._sun)
        shadows[:, :3, 3] -= plant.stem_height_m * self._sun
        normals = np.cross(poses[:, :3, 0], poses[:, :3, 1])
        facing = normals @ self._sun / np.linalg.norm(normals, axis=1) / np.linalg.norm(self._sun)
        rgb = np.outer(shade * (0.65 + 0.4 * facing), plant.rgb * self._light(*np.array(plant.stem_m)))
        looks = np.column_stack((rgb, np.full(len(cos), CROP if plant.is_crop else WEED)))
        edges_m = np.array([leaf.edges_m().ravel() for leaf in plant.leaves])
        dark = np.tile((0, 0, 0, SHADOW), (len(cos), 1))
        return np.concatenate((shadows, poses)), np.concatenate((dark, looks)), np.tile(edges_m, (2, 1))

    def _rows(self, optical_from_bed: np.ndarray) -> np.ndarray:
        """The kernel's table of leaves."""
        poses, looks, edges_m = map(np.concatenate, zip(*self._in_view.values(), strict=True))
        poses = optical_from_bed @ poses
        sides_m = np.column_stack((edges_m.min(axis=1), edges_m.max(axis=1)))[:, _CORNERS[:, 1], None]
        corners_m = poses[:, None, :3, 3] + _CORNERS[:, :1] * poses[:, None, :3, 0]
        corners_m += sides_m * poses[:, None, :3, 1]
        leaf_from_optical = np.linalg.inv(poses)
        axes, eyes = leaf_from_optical[:, :3, :3].reshape(-1, 9), leaf_from_optical[:, :3, 3]
        rows = np.column_stack((axes, eyes, looks, self._lens.covered(corners_m), edges_m))
        return rows[np.argsort(looks[:, 3] != SHADOW, kind="stable")]
