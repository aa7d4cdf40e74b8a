"""Photos and label images on disk."""

import os
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ...core.errors import ConfigError
from ...core.images import as_stored, open_image
from ...core.weeds.photos import CROP, SOIL, UNLABELLED, WEED

MAX_PHOTO_BYTES = 2**27
MAX_PHOTO_PIXELS = 2**25
MAX_FILES = 1_000_000
SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")


def find_files(folder: Path, suffixes: tuple[str, ...] = SUFFIXES) -> list[Path]:
    """At any depth, sorted, without the hidden files and folders that desktops and editors leave."""
    found, visited, count = [], set(), 0
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        visited.add(os.path.realpath(parent))
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith((".", "__MACOSX")) and os.path.realpath(Path(parent, name)) not in visited
        )
        found += [Path(parent, n) for n in names if n.lower().endswith(suffixes) and not n.startswith(".")]
        if (count := count + len(names)) > MAX_FILES:
            raise ConfigError(f"{folder}: holds more than the limit of {MAX_FILES:,} files")
    return sorted(found)


def read_photo(path: Path, size: tuple[int, int] | None = None) -> np.ndarray:
    """RGB, turned upright by its EXIF tag, unless only the stored pixels have its labels' (width, height)."""
    with open_image(path, MAX_PHOTO_BYTES, MAX_PHOTO_PIXELS) as opened:
        stored, image = as_stored(opened), ImageOps.exif_transpose(opened)
        if size and image.size != size:
            if stored.size != size:
                raise ConfigError(
                    f"{path}: is {image.width} × {image.height} pixels, but its labels are for "
                    f"{size[0]} × {size[1]}"
                )
            image = stored
        if len(image.getbands()) < 3 and image.mode != "P":
            raise ConfigError(f"{path}: has no colour, and plants are found by theirs")
        return np.array(image.convert("RGB"))


def read_labels(path: Path) -> np.ndarray:
    """A palette's indices are the labels, unless it is only a packed grey image."""
    with open_image(path, MAX_PHOTO_BYTES, MAX_PHOTO_PIXELS) as stored:
        image = ImageOps.exif_transpose(stored)
        values = _unpacked(image) if image.mode == "P" else np.asarray(image)
    if values.ndim == 3:
        if values.shape[2] > 2 and (values[..., :3] != values[..., :1]).any():
            raise ConfigError(f"{path}: is in colour, but labels are 0 (soil), 1 (weed) and 2 (crop)")
        values = values[..., 0]
    if values.dtype == bool or not _are_labels(values):
        strays = "only black and white" if values.dtype == bool else np.unique(values)[:8].tolist()
        raise ConfigError(
            f"{path}: holds {strays}, but labels are 0 (soil), 1 (weed), 2 (crop) and 255 (not labelled)"
        )
    return values.astype(np.uint8)


def _are_labels(values: np.ndarray) -> bool:
    return bool(((values == SOIL) | (values == WEED) | (values == CROP) | (values == UNLABELLED)).all())


def _unpacked(image: Image.Image) -> np.ndarray:
    indices, rgb = np.asarray(image), np.asarray(image.convert("RGB"))
    if (rgb == rgb[..., :1]).all() and _are_labels(grey := rgb[..., 0]):
        if np.isin(grey, (WEED, CROP)).any():
            return grey
        if ((grey == UNLABELLED) & (indices != UNLABELLED)).any():
            return grey > 0  # white could be any label
    return indices


def _refuse(error: OSError) -> None:
    raise ConfigError(f"{error.filename}: {error.strerror}")
