"""COCO annotation files."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from ...core.errors import ConfigError
from ...core.files import read_bytes
from ...core.inputs import parse_json
from .shapes import MarkedPhoto, Shape, box_shape

MAX_JSON_BYTES = 256 * 2**20
MAX_JSON_VALUES = 30_000_000

Pixel = Annotated[float, Field(ge=-1e6, le=1e6)]
Side = Annotated[int, Field(ge=1, le=10**6)]


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: Side
    height: Side


class _Category(BaseModel, coerce_numbers_to_str=True):
    id: int | str
    name: str


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    bbox: Annotated[list[Pixel], Field(fail_fast=True)] | None = None
    segmentation: Any = None
    iscrowd: bool = False


class _Document(BaseModel):
    images: Annotated[list[_Image], Field(fail_fast=True)]
    categories: Annotated[list[_Category], Field(fail_fast=True)]
    annotations: Annotated[list[_Annotation], Field(fail_fast=True)]


def load_json(path: Path) -> Any:
    try:
        return parse_json(read_bytes(path, MAX_JSON_BYTES), MAX_JSON_VALUES)
    except ConfigError:
        raise
    except ValueError as error:
        raise ConfigError(f"{path}: not JSON that can be read: {error}") from None


def read_coco(
    path: Path, content: Any, root: Path, images: Sequence[Path]
) -> tuple[list[MarkedPhoto], set[str]]:
    """The photos, which are among the `images` under `root`, and the names of the categories."""
    try:
        document = _Document.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top level"
        raise ConfigError(f"{path}: not COCO: {place}: {first['msg'].lower()}") from None
    by_name = defaultdict(list)
    for image in images:
        by_name[image.name.casefold()].append(image)
    names = {str(category.id): category.name for category in document.categories}
    photos = {
        str(image.id): MarkedPhoto(_locate(path, root, image.file_name, by_name), (image.width, image.height))
        for image in document.images
    }
    if len(photos) < len(document.images) or len(names) < len(document.categories):
        raise ConfigError(f"{path}: two images or two categories have the same id")
    for index, annotation in enumerate(document.annotations):
        photo, name = photos.get(str(annotation.image_id)), names.get(str(annotation.category_id))
        try:
            if photo is None or name is None:
                raise ValueError(f"its {'category' if photo else 'image'}_id is not listed")
            photo.shapes.append(_shape(annotation, name, photo.size or (0, 0)))
        except (ValueError, TypeError, OverflowError) as error:
            raise ConfigError(f"{path}: annotations.{index}: {error}") from None
    rings = [ring for photo in photos.values() for shape in photo.shapes for ring in shape.polygons]
    if rings and all(ring.max() < 2 for ring in rings):
        raise ConfigError(f"{path}: its coordinates are fractions of the photo, but COCO's are pixels")
    return list(photos.values()), set(names.values())


def _locate(source: Path, root: Path, written: str, by_name: Mapping[str, list[Path]]) -> Path:
    """Exports name photos from many a folder, some on another computer: the longest likeness wins."""
    name = written.replace("\\", "/")
    direct = Path(os.path.normpath(source.parent / name))
    if not name.startswith("/") and not direct.is_relative_to(root):
        raise ConfigError(f"{source}: the photo {written} lies outside the dataset")
    candidates = by_name.get(direct.name.casefold(), [])
    if direct in candidates:
        return direct

    def likeness(path: Path) -> tuple[int, bool, bool]:
        alike = [a == b for a, b in zip(path.parts[::-1], name.split("/")[::-1], strict=False)]
        return (
            [*alike, False].index(False),
            path.is_relative_to(source.parent),
            path.parent.name in source.stem,
        )

    ranked = sorted(candidates, key=likeness, reverse=True)
    if not ranked:
        raise ConfigError(f"{source}: the photo {written} is not in {root}")
    if ranked[1:] and likeness(ranked[0]) == likeness(ranked[1]):
        raise ConfigError(f"{source}: the photo {written} could be {ranked[0]} or {ranked[1]}")
    return ranked[0]


def _shape(annotation: _Annotation, name: str, size: tuple[int, int]) -> Shape:
    outline = annotation.segmentation or []
    if isinstance(outline, dict):
        counts = outline.get("counts", [])
        runs = np.array(_unpack(counts) if isinstance(counts, str) else counts, np.int32).ravel()
        if outline.get("size") != list(size[::-1]) or runs.sum() != size[0] * size[1] or runs.min() < 0:
            raise ValueError("its runs do not cover the photo")
        return Shape(name, runs=runs, is_crowd=annotation.iscrowd)
    rings = [
        np.array(ring, float) for ring in (outline if outline and isinstance(outline[0], list) else [outline])
    ]
    if any(ring.size % 2 or not (abs(ring) <= 1e6).all() for ring in rings):
        raise ValueError("a polygon is a list of x and y in pixels")
    if polygons := tuple(ring.reshape(-1, 2) for ring in rings if ring.size >= 6):
        return Shape(name, polygons, is_crowd=annotation.iscrowd)
    if not annotation.bbox or len(annotation.bbox) != 4 or min(annotation.bbox[2:]) < 0:
        raise ValueError("it needs a segmentation, or a bbox of left, top, width and height")
    return box_shape(name, *annotation.bbox)


def _unpack(text: str) -> list[int]:
    """Signed numbers in groups of five bits; from the fourth on, each is a change from two runs before."""
    runs, value, shift = [], 0, 0
    for letter in text:
        code = ord(letter) - 48
        if not 0 <= code < 64 or shift > 30:
            raise ValueError("its compressed runs are damaged")
        value, shift = value | (code & 31) << shift, shift + 5
        if not code & 32:
            runs.append(value - ((code & 16) << (shift - 4)) + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
