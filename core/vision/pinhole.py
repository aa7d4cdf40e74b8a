"""Intrinsics for cameras that give none, or give them in another model."""

import math
from collections.abc import Callable

import numpy as np

from ..errors import DeviceError
from ..messages.sensors import Intrinsics

MAX_MISS_PX = 1.5


def from_field_of_view(field_of_view_rad: float, width_px: int, height_px: int) -> Intrinsics:
    """The field of view is from left to right."""
    focal_px = width_px / 2 / math.tan(field_of_view_rad / 2)
    return Intrinsics(fx_px=focal_px, fy_px=focal_px, cx_px=(width_px - 1) / 2, cy_px=(height_px - 1) / 2)


def fitted_lens(
    pinhole: Intrinsics, size_px: tuple[int, int], project: Callable[[np.ndarray], np.ndarray]
) -> Intrinsics:
    """With the five coefficients that best match `project`, which takes rays (x, y, 1) to pixels."""
    focal_px, centre_px = np.array((pinhole.fx_px, pinhole.fy_px)), (pinhole.cx_px, pinhole.cy_px)
    grid = np.stack(np.meshgrid(*(np.linspace(0, side - 1, 15) for side in size_px)), axis=-1).reshape(-1, 2)
    x, y = ((grid - centre_px) / focal_px).T
    r2 = x * x + y * y
    along_x = np.column_stack((x * r2, x * r2**2, 2 * x * y, r2 + 2 * x * x, x * r2**3))
    along_y = np.column_stack((y * r2, y * r2**2, r2 + 2 * y * y, 2 * x * y, y * r2**3))
    terms_px = np.vstack((along_x * focal_px[0], along_y * focal_px[1]))
    shifts_px = (project(np.column_stack((x, y, np.ones_like(x)))) - grid).T.ravel()
    fitted = np.linalg.lstsq(terms_px, shifts_px)[0]
    if not (miss_px := np.abs(terms_px @ fitted - shifts_px).max()) < MAX_MISS_PX:
        raise DeviceError(f"its lens is {miss_px:.1f} px from the nearest model of ours; try a smaller size")
    return pinhole.model_copy(update={"distortion": tuple(fitted.tolist())})
