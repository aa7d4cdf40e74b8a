"""Intrinsics for cameras that give none, or give them in another model."""

import math

import numpy as np

from ..messages.sensors import Intrinsics


def from_field_of_view(field_of_view_rad: float, width_px: int, height_px: int) -> Intrinsics:
    """The field of view is from left to right."""
    focal_px = width_px / 2 / math.tan(field_of_view_rad / 2)
    return Intrinsics(fx_px=focal_px, fy_px=focal_px, cx_px=(width_px - 1) / 2, cy_px=(height_px - 1) / 2)


def pixel_grid(width_px: int, height_px: int) -> np.ndarray:
    """Pixels all over an image, shape (n, 2)."""
    axes = np.linspace(0, width_px - 1, 17), np.linspace(0, height_px - 1, 13)
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)


def fit_distortion(pinhole: Intrinsics, rays: np.ndarray, pixels: np.ndarray) -> tuple[Intrinsics, float]:
    """OpenCV's five coefficients that best take rays (x/z, y/z) to their pixels, and the worst miss in px."""
    x, y = rays.T
    r2, focal_px = x * x + y * y, np.array((pinhole.fx_px, pinhole.fy_px))
    along_x = np.column_stack((x * r2, x * r2**2, 2 * x * y, r2 + 2 * x * x, x * r2**3))
    along_y = np.column_stack((y * r2, y * r2**2, r2 + 2 * y * y, 2 * x * y, y * r2**3))
    terms_px = np.vstack((along_x * focal_px[0], along_y * focal_px[1]))
    shifts_px = (pixels - (pinhole.cx_px, pinhole.cy_px) - rays * focal_px).T.ravel()
    if np.abs(shifts_px).max() < 0.01:  # rounding must not pass for distortion, which costs time later
        return pinhole, 0.0
    fitted = np.linalg.lstsq(terms_px, shifts_px)[0]
    miss_px = float(np.abs(terms_px @ fitted - shifts_px).max())
    return pinhole.model_copy(update={"distortion": tuple(fitted.tolist())}), miss_px
