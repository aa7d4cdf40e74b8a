"""Reading saved images, poses and points: our own plain file, or a folder as ViSP writes it."""

import re
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self
from xml.etree import ElementTree

import cv2
import numpy as np
from pydantic import Field, model_validator

from ..config import Config, Document
from ..errors import ConfigError
from ..files import read_bytes
from ..geometry import Point2, Real
from ..images import read_rgb
from ..inputs import read_text
from ..messages.calibration import Target, View
from ..messages.sensors import Intrinsics
from ..space import Point3, pose_from
from .finding import find_target

MAX_IMAGES = 200
MAX_IMAGE_BYTES = 2**26
MAX_IMAGE_PIXELS = 64_000_000
MAX_NOTE_BYTES = 2**16
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")


class SavedPose(Config):
    """The tool in the base frame."""

    image: str
    xyz_m: Point3
    rpy_rad: Point3 | None = None
    rotation_vector_rad: Point3 | None = None
    xyzw: tuple[Real, Real, Real, Real] | None = None

    @model_validator(mode="after")
    def _has_one_rotation(self) -> Self:
        if (self.rpy_rad, self.rotation_vector_rad, self.xyzw).count(None) != 2:
            raise ValueError("give one of rpy_rad, rotation_vector_rad and xyzw")
        if self.xyzw and abs(np.linalg.norm(self.xyzw) - 1) > 0.01:
            raise ValueError("xyzw is not a unit quaternion")
        return self

    def base_from_tool(self) -> np.ndarray:
        pose, turn_rad = pose_from(self.xyz_m, self.rpy_rad or (0, 0, 0)), self.rotation_vector_rad
        if self.xyzw and (sine := np.linalg.norm(self.xyzw[:3])):
            turn_rad = np.array(self.xyzw[:3]) / sine * 2 * np.arctan2(sine, self.xyzw[3])
        if turn_rad is not None:
            pose[:3, :3] = cv2.Rodrigues(np.array(turn_rad))[0]
        return pose


class KnownPoint(Config):
    pixel: tuple[Real, Real]
    table_m: Point2


class SavedSet(Config):
    version: Annotated[int, Field(ge=1, le=1)] = 1
    target: Target | None = None
    intrinsics: Intrinsics | None = None
    on_wrist: bool = False
    poses: Annotated[tuple[SavedPose, ...], Field(max_length=MAX_IMAGES)] = ()
    points: Annotated[tuple[KnownPoint, ...], Field(max_length=MAX_IMAGES)] = ()


class _VispPose(Config):
    rows: int
    cols: int
    data: Annotated[tuple[tuple[Real], ...], Field(min_length=6, max_length=6)]


class Seen(NamedTuple):
    views: dict[Path, View]  # of the images that show the target
    size_px: tuple[int, int]


def read_set(path: Path) -> tuple[SavedSet, Path]:
    """The set in a file or a folder, and the folder that its images are named from."""
    if path.is_dir() and not (path / "calibration.yaml").exists():
        return _read_visp(path), path
    file = path / "calibration.yaml" if path.is_dir() else path
    return Document.read(file).validate(SavedSet), file.parent


def images_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise ConfigError(f"{folder}: not a folder")
    images = sorted(
        path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES and path.name[0] != "."
    )
    if not 0 < len(images) <= MAX_IMAGES:
        raise ConfigError(f"{folder}: holds {len(images)} images; expected 1 to {MAX_IMAGES}")
    return images


def look_at(images: list[Path], target: Target) -> Seen:
    views, size_px = {}, (0, 0)
    for path in images:
        rgb = read_rgb(path, MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS)
        if size_px not in ((0, 0), (rgb.shape[1], rgb.shape[0])):
            raise ConfigError(f"{path}: its size differs from that of {images[0].name}")
        size_px = rgb.shape[1], rgb.shape[0]
        if view := find_target(rgb, target):
            views[path] = view
    return Seen(views, size_px)


def _read_visp(folder: Path) -> SavedSet:
    """Images and poses are paired by the number that ends their names."""
    images = {_number(path): path for path in images_in(folder)}
    files = [
        path
        for path in sorted(folder.glob("[!.]*pose_[fr]Pe_*.yaml"), key=_number)
        if _number(path) in images
    ]
    if not files:
        raise ConfigError(f"{folder}: holds neither calibration.yaml nor ViSP's *pose_rPe_N.yaml files")
    poses = []
    for file in files:
        values = [value for (value,) in Document.read(file).validate(_VispPose).data]
        poses.append(
            {"image": images[_number(file)].name, "xyz_m": values[:3], "rotation_vector_rad": values[3:]}
        )
    data: dict[str, Any] = {
        "poses": poses,
        "intrinsics": next(map(_read_visp_lens, sorted(folder.glob("[!.]*camera.xml"))), None),
    }
    note = folder / "apriltag-data.txt"
    if note.exists():
        size = re.search(r"size\s*:\s*(\d*[.,]\d+)\s*m\b", read_text(note, MAX_NOTE_BYTES), re.IGNORECASE)
        if not size:
            raise ConfigError(f"{note}: expected the tag's side in metres, as in `size: 0.048 m`")
        data["target"] = {"kind": "apriltag", "side_m": float(size[1].replace(",", "."))}
    return Document(folder, data).validate(SavedSet)


def _read_visp_lens(path: Path) -> Intrinsics:
    content = read_bytes(path, MAX_NOTE_BYTES)
    if b"<!ENTITY" in content.replace(b"\0", b""):  # in UTF-16 too
        raise ConfigError(f"{path}: a camera file may not declare XML entities")
    try:
        model = ElementTree.fromstring(content).findall("camera/model")[-1]
        fx_px, fy_px, cx_px, cy_px = (float(model.findtext(key, "")) for key in ("px", "py", "u0", "v0"))
        k1 = float(model.findtext("kud", "0"))
        return Intrinsics(fx_px=fx_px, fy_px=fy_px, cx_px=cx_px, cy_px=cy_px, distortion=(k1, 0, 0, 0, 0))
    except (ElementTree.ParseError, LookupError, ValueError):
        raise ConfigError(f"{path}: not a ViSP camera file with px, py, u0 and v0, such as 600.5") from None


def _number(path: Path) -> int:
    return int(match[1]) if (match := re.search(r"(\d+)(\.[A-Za-z]+)+$", path.name)) else -1
