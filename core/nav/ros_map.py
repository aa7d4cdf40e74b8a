"""Reading and writing ROS maps: a YAML file beside an image."""

from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np
import yaml
from PIL import ExifTags, Image, ImageFile
from pydantic import BaseModel, BeforeValidator, Field

from ..config import Document
from ..errors import ConfigError
from ..files import read_bytes, write_atomically
from ..geometry import Pose2
from ..images import not_an_image, open_image
from ..inputs import named_path
from .grid import FREE, OCCUPIED, UNKNOWN, Grid

MAX_CELLS = 100_000_000
MAX_IMAGE_BYTES = 2**28
_SAVED_UNKNOWN = 205  # the grey that ROS's map savers write for unknown cells

Threshold = Annotated[float, Field(ge=0, le=1)]
Mode = Annotated[Literal["trinary", "scale", "raw"], BeforeValidator(lambda mode: mode and str(mode).lower())]


class _Description(BaseModel, allow_inf_nan=False):
    """Other tools add keys of their own, so unknown keys pass."""

    image: str
    resolution: Annotated[float, Field(ge=0.001, le=10)]
    origin: Pose2
    negate: bool
    occupied_thresh: Threshold
    free_thresh: Threshold
    mode: Mode = "trinary"


def load_ros_map(path: Path) -> Grid:
    return grid_from_description(Document.read(path))


def save_ros_map(grid: Grid, path: Path) -> None:
    """Write the YAML file and an image beside it, with the greys and thresholds of ROS's own savers."""
    greys = np.full(256, _SAVED_UNKNOWN, np.uint8)
    greys[[FREE, OCCUPIED]] = 254, 0
    image = path.with_suffix(".pgm")
    description = {
        "image": image.name,
        "mode": "trinary",
        "resolution": float(grid.resolution_m),
        "origin": [float(value) for value in grid.map_from_grid],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,
    }
    write_atomically(image, cv2.imencode(".pgm", greys[grid.cells.view(np.uint8)[::-1]])[1].tobytes())
    write_atomically(path, yaml.safe_dump(description, default_flow_style=None, sort_keys=False).encode())


def load_mask(path: Path) -> Grid:
    """One of Nav2's filter masks. Its cells keep their values between FREE and OCCUPIED."""
    return _read(Document.read(path), graded=True)


def grid_from_description(document: Document) -> Grid:
    grid = _read(document, graded=False)
    if not (grid.cells == FREE).any():
        raise document.error(("image",), "the map has no free cell; check negate and free_thresh")
    return grid


def _read(document: Document, graded: bool) -> Grid:
    for key in document.data:
        if key != key.lower() and key.lower() in _Description.model_fields:
            raise document.error((key,), f"unknown key {key!r}; did you mean {key.lower()!r}?")
    description = document.validate(_Description)
    if description.free_thresh > description.occupied_thresh:
        raise document.error(("free_thresh",), "free_thresh is above occupied_thresh")
    try:
        pixels = _read_image(named_path(document.path.parent, description.image))
    except ConfigError as error:
        raise document.error(("image",), str(error)) from None
    cells = np.ascontiguousarray(_classify(pixels, description, graded)[::-1])
    return Grid(cells, description.resolution, description.origin)


def _read_image(path: Path) -> np.ndarray:
    """Pixels as 8-bit (rows, columns, channels)."""
    with open_image(path, MAX_IMAGE_BYTES, MAX_CELLS) as header:
        # The PNG class's own `getexif` would decode all pixels.
        if Image.Image.getexif(header).get(ExifTags.Base.Orientation) in range(2, 9):
            raise ConfigError(
                f"{path}: its EXIF tag turns it, which viewers obey and ROS does not; export it anew as a PNG"
            )
        if (header.format, header.mode) == ("TIFF", "LA"):  # OpenCV would drop what marks unknown cells
            raise ConfigError(f"{path}: a grey TIFF's transparency can't be read; export it anew as a PNG")
        in_text, white = _netpbm_form(header)
        start = header.tile[0].offset if header.format == "PPM" else 0  # of the pixels
        clear = header.info.get("transparency") if header.mode == "L" else None
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_FATAL)  # the error below says it better
    content = read_bytes(path, MAX_IMAGE_BYTES) + b"\n" * in_text  # OpenCV wants the last number ended
    if content[:start].endswith(b"\r\n"):
        content = content[: start - 2] + content[start - 1 :]
    try:  # Pillow would take seconds over a PGM in text
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise not_an_image(path)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise ConfigError(f"{path}: a map's image has whole numbers of 8 or 16 bits, not {pixels.dtype}")
    if white and not (in_text and pixels.dtype == np.uint8):  # the only kind that OpenCV scales itself
        pixels = cv2.convertScaleAbs(pixels, alpha=255 / white)
    elif pixels.dtype == np.uint16:
        pixels = np.right_shift(pixels, 8).astype(np.uint8)
    if clear is not None and pixels.ndim == 2:
        pixels = np.dstack((pixels, pixels, pixels, np.uint8(255) * (pixels != clear)))
    return np.atleast_3d(pixels)


def _netpbm_form(header: ImageFile.ImageFile) -> tuple[bool, int | None]:
    """Whether it is a PGM or its like in text, and what it calls white if that may be unusual."""
    if header.format != "PPM" or (tile := header.tile[0]).codec_name == "raw":
        return False, None
    return tile.codec_name == "ppm_plain", tile.args[-1] if isinstance(tile.args, tuple) else None


def _classify(pixels: np.ndarray, description: _Description, graded: bool) -> np.ndarray:
    """Each pixel's state, through a table over the grey levels."""
    colours = pixels[..., :3]
    grey = colours[..., 0] if colours.shape[2] == 1 else (colours.sum(axis=2, dtype=np.uint16) + 1) // 3
    level = np.arange(256)
    if description.mode == "raw":
        occupancy = level / 100
    else:
        occupancy = level / 255 if description.negate else 1 - level / 255
    # A scale map's greys are known and passable; a trinary map's are unknown.
    states = np.full(256, UNKNOWN if description.mode == "trinary" else FREE, np.int8)
    states[occupancy <= description.free_thresh] = FREE
    states[occupancy >= description.occupied_thresh] = OCCUPIED
    if graded and description.mode != "trinary":
        span = (0, 1) if description.mode == "raw" else (description.free_thresh, description.occupied_thresh)
        states[:] = np.rint(np.interp(occupancy, span, (FREE, OCCUPIED)))
    states[occupancy > 1] = UNKNOWN
    if description.mode == "trinary" and not description.negate and _has_saved_unknown(grey):
        states[_SAVED_UNKNOWN] = UNKNOWN
    cells = states[grey]
    if pixels.shape[2] == 4 and description.mode != "raw":
        cells[pixels[..., 3] < 255] = UNKNOWN
    return cells


def _has_saved_unknown(grey: np.ndarray) -> bool:
    """Whether 205 is a saver's mark beside a lighter floor, and not the floor itself or part of a gradient.

    Savers have written `free_thresh: 0.25` with it, which read to the letter makes unseen ground free.
    """
    below, marked, above = (np.count_nonzero(grey == _SAVED_UNKNOWN + step) for step in (-1, 0, 1))
    return bool(marked > below + above and grey.max() > _SAVED_UNKNOWN)
