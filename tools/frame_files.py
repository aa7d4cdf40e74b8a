"""Saved camera frames: a colour image, a depth image and the intrinsics."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from ..core.config import Document
from ..core.errors import ConfigError
from ..core.images import as_stored, open_image, read_array, read_rgb
from ..core.inputs import open_input, read_text
from ..core.messages.sensors import Intrinsics
from ..core.vision.view import MAX_PIXELS

MAX_IMAGE_BYTES = 128 * 2**20
MAX_INTRINSICS_BYTES = 2**16

_NAMES = (
    ("fx", "fx_px"),
    ("fy", "fy_px"),
    ("cx", "cx_px", "ppx", "x_offset"),
    ("cy", "cy_px", "ppy", "y_offset"),
)
_MATRICES = ("camera_matrix", "K", "k", "cam_K", "intrinsic_matrix")
_DISTORTIONS = ("distortion", "distortion_coefficients", "coeffs", "D", "d")
_WIDTHS = ("width", "image_width", "img_width")


def read_colour(path: Path) -> np.ndarray:
    return read_rgb(path, MAX_IMAGE_BYTES, MAX_PIXELS)


def read_depth(path: Path, unit_m: float | None) -> np.ndarray:
    """In metres. With no unit, whole numbers are millimetres and fractions are metres."""
    if path.suffix.lower() == ".npy":
        with open_input(path, MAX_IMAGE_BYTES) as file:
            try:
                values = read_array(file, MAX_PIXELS)
            except ValueError as error:
                raise ConfigError(f"{path}: not a depth image as NumPy saves it: {error}") from None
    else:
        with open_image(path, MAX_IMAGE_BYTES, MAX_PIXELS) as image:
            values = np.asarray(as_stored(image))
    if np.ndim(values) != 2 or values.dtype.kind not in "uif" or values.itemsize < 2:
        raise ConfigError(f"{path}: a depth image has one channel of 16 bits or more")
    return (values * (unit_m or (1.0 if values.dtype.kind == "f" else 0.001))).clip(0, 1e6).astype(np.float32)


def read_intrinsics(source: str, width_px: int) -> Intrinsics:
    """From FX,FY,CX,CY, or a file: a 3 × 3 matrix, or as ROS, OpenCV, Open3D or RealSense write it."""
    inline = source.count(",") >= 3 and not Path(source).exists()
    try:
        text = source if inline else read_text(Path(source), MAX_INTRINSICS_BYTES)
        fields = _fields(Path(source), text)
        widths = [fields[key] for key in _WIDTHS if key in fields]
        if widths and float(widths[0]) != width_px:
            raise ConfigError(f"{source}: is for images {widths[0]} pixels wide, not {width_px}")
        return _intrinsics(fields)
    except ConfigError:
        raise
    except ValidationError:
        raise ConfigError(f"{source}: the focal lengths must be above 0, and all numbers finite") from None
    except (ValueError, TypeError, LookupError):
        raise ConfigError(
            f"{source}: expected FX,FY,CX,CY, a 3 × 3 matrix, or JSON or YAML with fx, fy, cx and cy or a "
            "camera_matrix, and at most five distortion coefficients, all with decimal points"
        ) from None


def _fields(path: Path, text: str) -> dict[str, Any]:
    if ":" in (table := re.sub("#.*", "", text)):
        # OpenCV's dialect has a directive that no other reader knows.
        return Document.parse(path, text.removeprefix("%YAML:1.0").expandtabs().encode()).data
    if re.search(r'\d,\d+(,?[ \t]+-?\d|;)|"-?\d+,\d+"', table):  # a comma that parts no numbers
        raise ValueError
    numbers = [float(word) for word in re.sub(r'[][,;"]', " ", table).split()]
    if len(numbers) == 4:
        return dict(zip(("fx", "fy", "cx", "cy"), numbers, strict=True))
    return {"K": numbers}


def _intrinsics(fields: dict[str, Any]) -> Intrinsics:
    def numbers(keys: tuple[str, ...]) -> list[float]:
        value = next((fields[key] for key in keys if key in fields), [])
        return np.array(value["data"] if isinstance(value, dict) else value, float).ravel().tolist()

    if matrix := numbers(_MATRICES):
        rows = np.reshape(matrix, (3, 3))
        rows = rows.T if rows[2, :2].any() else rows  # Open3D writes column by column
        if tuple(rows[2]) != (0, 0, 1):
            raise ValueError
        fx, fy, cx, cy = rows[(0, 1, 0, 1), (0, 1, 2, 2)].tolist()
    else:
        (fx,), (fy,), (cx,), (cy,) = map(numbers, _NAMES)
    k1, k2, p1, p2, k3, *rest = numbers(_DISTORTIONS) + [0.0] * 5
    if any(rest) or fields.get("distortion_model") in ("equidistant", "fisheye"):
        raise ValueError
    return Intrinsics(fx_px=fx, fy_px=fy, cx_px=cx, cy_px=cy, distortion=(k1, k2, p1, p2, k3))
