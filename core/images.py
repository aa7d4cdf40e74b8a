"""Opening users' images and NumPy files. The size is checked in the header, before anything is decoded."""

import io
import math
import tokenize
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps

from .errors import ConfigError
from .inputs import open_input

FORMATS = ("PNG", "JPEG", "PPM", "BMP", "TIFF", "WEBP", "GIF")  # Pillow hands some others to outside programs
PHOTO_PIXELS, PHOTO_SIDE = 50_000_000, 1024
_NATIVE = {"F;32BF": "F;32NF", "I;32BS": "I;32NS", "I;16BS": "I;16NS"}  # Pillow's raw modes
_TURN_BACK = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


@contextmanager
def open_image(path: Path, max_bytes: int, max_pixels: int) -> Iterator[ImageFile.ImageFile]:
    """Damage that shows only while its pixels are read becomes a ConfigError too."""
    too_large = ConfigError(f"{path}: larger than the limit of {max_pixels:,} pixels")
    with open_input(path, max_bytes) as file, warnings.catch_warnings(action="ignore"):
        try:
            with Image.open(file, formats=FORMATS) as image:
                if math.prod(image.size) > max_pixels:
                    raise too_large
                if image.format == "PPM":
                    _skip_line_feed(path, file, image)
                elif image.format == "TIFF" and image.tile:
                    _keep_byte_order(image)
                yield image
        except ConfigError:
            raise
        except Image.DecompressionBombError:
            raise too_large from None
        except (OSError, ValueError, SyntaxError):
            raise not_an_image(path) from None


def _skip_line_feed(path: Path, file: IO[bytes], image: ImageFile.ImageFile) -> None:
    """One byte ends a binary PGM's header, so decoders take the LF of a CRLF for a pixel. The size tells."""
    tile = image.tile[0]
    file.seek(tile.offset - 1)
    if tile.codec_name == "ppm_plain" or file.read(2) != b"\r\n":
        return
    white = tile.args[-1] if isinstance(tile.args, tuple) else 255
    bits = {"1": 1, "I": 16, "F": 32}.get(image.mode, 16 if white > 255 else 8) * len(image.getbands())
    file.seek(tile.offset + (image.width * bits + 7) // 8 * image.height)
    if not (surplus := file.read(4)):
        return
    if surplus[1:] not in (b"", b"\r\n"):
        raise ConfigError(
            f"{path}: has Windows line ends and more bytes than pixels, as if it had been converted as text; "
            "copy it anew as a binary file"
        )
    image.tile = [tile._replace(offset=tile.offset + 1)]


def _keep_byte_order(image: ImageFile.ImageFile) -> None:
    """libtiff unpacks a compressed big-endian TIFF to native numbers, which Pillow would swap again."""
    tile = image.tile[0]
    if tile.codec_name == "libtiff" and isinstance(tile.args, tuple) and tile.args[0] in _NATIVE:
        image.tile = [tile._replace(args=(_NATIVE[tile.args[0]], *tile.args[1:]))]


def as_stored(image: ImageFile.ImageFile) -> Image.Image:
    """Not turned by its EXIF tag, which Pillow obeys unasked in a TIFF. Call it before pixels are read."""
    turn = (
        _TURN_BACK.get(image.getexif().get(ExifTags.Base.Orientation, 1)) if image.format == "TIFF" else None
    )
    return image if turn is None else image.transpose(turn)


def not_an_image(path: Path) -> ConfigError:
    return ConfigError(f"{path}: not an image (PNG, JPEG, PGM, BMP, TIFF, WebP or GIF), or cut short")


def read_rgb(path: Path, max_bytes: int, max_pixels: int) -> np.ndarray:
    """A camera's frame, in the sensor's own rows and columns whichever way the camera was held."""
    with open_image(path, max_bytes, max_pixels) as image:
        if image.mode == "F":
            raise ConfigError(f"{path}: holds fractions, as a depth image does, and no colours")
        if image.mode == "I" and image.format == "TIFF":
            raise ConfigError(
                f"{path}: holds signed or 32-bit numbers, as a depth image does, and no colours"
            )
        if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
            return np.dstack([(np.asarray(as_stored(image)) >> 8).astype(np.uint8)] * 3)
        return np.asarray(as_stored(image).convert("RGB"))


def read_photo(path: Path, max_bytes: int) -> bytes:
    """As a small, upright JPEG. It is made anew, which leaves out a photo's place and other metadata."""
    file = io.BytesIO()
    with open_image(path, max_bytes, PHOTO_PIXELS) as image:
        image.thumbnail((PHOTO_SIDE, PHOTO_SIDE))
        ImageOps.exif_transpose(image).convert("RGB").save(file, "JPEG", quality=85, comment=b"")
    return file.getvalue()


def check_image_name(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise ConfigError(f"{path}: a picture's name must end in .png or .jpg")


def read_array(file: IO[bytes], max_values: int, kind: type[np.generic] = np.number) -> np.ndarray:
    """The numbers of a .npy file, or of one member of a .npz file. Raises ValueError."""
    npy = np.lib.format
    try:
        if npy.read_magic(file) != (1, 0):  # later versions are for records, and their header may be 4 GiB
            raise ValueError("holds something else than plain numbers")
        shape, _, dtype = npy.read_array_header_1_0(file)
    except (tokenize.TokenError, SyntaxError, RecursionError, TypeError):
        raise ValueError("its header is damaged") from None
    if not np.issubdtype(dtype, kind):
        raise ValueError(f"holds values of the wrong type, {dtype!s:.60}")
    if math.prod(shape) > max_values:
        raise ValueError(f"holds more than the limit of {max_values:,} values")
    file.seek(0)
    return npy.read_array(file)
