"""Saved camera frames: a colour image, a depth image and the intrinsics."""

import io
import math
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image
from pydantic import ValidationError

from ..core.errors import ConfigError
from ..core.files import read_bytes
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
    return _read_image(path, "RGB")


def read_depth(path: Path, unit_m: float | None) -> np.ndarray:
    """In metres. With no unit, whole numbers are millimetres and fractions are metres."""
    if path.suffix.lower() == ".npy":
        try:
            values = np.load(io.BytesIO(read_bytes(path, MAX_IMAGE_BYTES)))
        except (ValueError, EOFError, MemoryError) as error:
            raise ConfigError(f"{path}: not a NumPy array: {error}") from None
    else:
        values = _read_image(path)
    if np.ndim(values) != 2 or values.dtype.kind not in "uif" or values.itemsize < 2:
        raise ConfigError(f"{path}: a depth image has one channel of 16 bits or more")
    return (values * (unit_m or (1.0 if values.dtype.kind == "f" else 0.001))).clip(0, 1e6).astype(np.float32)


def read_intrinsics(source: str, width_px: int) -> Intrinsics:
    """From FX,FY,CX,CY, or a file: a 3 × 3 matrix, or as ROS, OpenCV, Open3D or RealSense write it."""
    inline = source.count(",") >= 3 and not Path(source).exists()
    try:
        text = source if inline else read_bytes(Path(source), MAX_INTRINSICS_BYTES).decode("utf-8-sig")
        fields = _fields(text)
        widths = [fields[key] for key in _WIDTHS if key in fields]
        if widths and float(widths[0]) != width_px:
            raise ConfigError(f"{source}: is for images {widths[0]} pixels wide, not {width_px}")
        return _intrinsics(fields)
    except ConfigError:
        raise
    except ValidationError:
        raise ConfigError(f"{source}: the focal lengths must be above 0, and all numbers finite") from None
    except (ValueError, TypeError, LookupError, yaml.YAMLError, RecursionError):
        raise ConfigError(
            f"{source}: expected FX,FY,CX,CY, a 3 × 3 matrix, or JSON or YAML with fx, fy, cx and cy or a "
            "camera_matrix, and at most five distortion coefficients"
        ) from None


def _read_image(path: Path, mode: str | None = None) -> np.ndarray:
    content = read_bytes(path, MAX_IMAGE_BYTES)
    try:
        with Image.open(io.BytesIO(content)) as image:
            if math.prod(image.size) <= MAX_PIXELS:
                return np.asarray(image.convert(mode) if mode else image)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise ConfigError(f"{path}: not a readable image") from None
    raise ConfigError(f"{path}: larger than the limit of 3840 × 2160 pixels")


def _fields(text: str) -> dict[str, Any]:
    if ":" in text:
        # OpenCV's dialect has a directive and a tag that no other reader knows.
        fields = yaml.safe_load(text.removeprefix("%YAML:1.0").replace("!!opencv-matrix", "").expandtabs())
        return dict(fields)
    numbers = [float(word) for word in text.translate(str.maketrans(",[]", "   ")).split()]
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
