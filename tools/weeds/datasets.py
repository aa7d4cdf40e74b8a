"""Labelled photos from a COCO, YOLO or images-and-labels dataset."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import overload

from ...core.errors import ConfigError
from ...core.weeds.photos import Photo
from .coco import load_json, read_coco
from .images import SUFFIXES, find_files, read_labels, read_photo
from .naming import group_names, sort_categories
from .shapes import MarkedPhoto, paint
from .yolo import read_classes, read_shapes

_LEGEND = "In the label images, 1 is weed and 2 is crop."
_YAML = (".yaml", ".yml")
_CLASS_LISTS = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names")


@dataclass(frozen=True)
class Entry:
    name: str
    group: str
    path: Path
    labels: Path | MarkedPhoto


@dataclass(frozen=True)
class Dataset(Sequence[Photo]):
    """A photo is read each time that it is asked for, and not kept."""

    entries: tuple[Entry, ...]
    kinds: dict[str, int] = field(default_factory=dict)  # each category's label
    files: tuple[Path, ...] = ()  # all that it is made of
    notes: tuple[str, ...] = ()  # for the user

    def __len__(self) -> int:
        return len(self.entries)

    @overload
    def __getitem__(self, index: int) -> Photo: ...
    @overload
    def __getitem__(self, index: slice) -> "Dataset": ...
    def __getitem__(self, index: int | slice) -> "Photo | Dataset":
        if isinstance(index, slice):
            return replace(self, entries=self.entries[index])
        entry = self.entries[index]
        if isinstance(entry.labels, Path):
            labels = read_labels(entry.labels)
            rgb = read_photo(entry.path, (labels.shape[1], labels.shape[0]))
            return Photo(entry.name, entry.group, rgb, labels)
        rgb = read_photo(entry.path, entry.labels.size)
        labels, boxes = paint(entry.labels, self.kinds, *rgb.shape[:2])
        outlined = not any(shape.is_box for shape in entry.labels.shapes)
        return Photo(entry.name, entry.group, rgb, labels, boxes, outlined)


def read_dataset(path: Path | str, crop: Sequence[str] = ()) -> Dataset:
    """`path` is a folder, a COCO file or YOLO's list of classes. `crop` names the categories that are."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 - links keep their names
    if not path.exists():
        raise ConfigError(f"{path}: no such file or folder")
    root = path if path.is_dir() else path.parent
    if path.is_file() and root.name.lower() in ("annotations", "labels"):
        root = root.parent
    files = find_files(root, (*SUFFIXES, *_YAML, ".json", ".txt", ".names"))
    images = [file for file in files if file.suffix.lower() in SUFFIXES]
    notes: tuple[str, ...] = ()
    if found := _read_coco(path, root, files, images):
        photos, declared = found
        if path.is_dir() and (left := sorted(set(images) - {photo.path for photo in photos})):
            notes = (f"{len(left)} images that no COCO file lists are left out, such as {left[0]}",)
    elif listing := _class_list(path, files):
        classes = read_classes(listing)
        pairs = _pair(root, images, [file for file in files if file.suffix.lower() == ".txt"])
        photos = [
            MarkedPhoto(image, None, read_shapes(text, classes) if text else []) for image, text in pairs
        ]
        declared = set(classes.values())
        if bare := [image for image, text in pairs if not text]:
            notes = (f"{len(bare)} photos with no label file count as bare soil, such as {bare[0]}",)
    else:
        return _read_label_images(path, images)
    used = {shape.category for photo in photos for shape in photo.shapes}
    if not used:
        raise ConfigError(f"{path}: no plant is labelled")
    entries = _entries(root, [(photo.path, photo) for photo in photos])
    return Dataset(entries, sort_categories(path, declared, used, crop), tuple(files), notes)


def _read_coco(
    path: Path, root: Path, files: Sequence[Path], images: Sequence[Path]
) -> tuple[list[MarkedPhoto], set[str]] | None:
    """All the COCO files in the folder or one below it, as exports split into train and test have them."""
    if path.is_file():
        return read_coco(path, load_json(path), root, images) if path.suffix.lower() == ".json" else None
    photos, declared, sources, broken = [], set(), {}, []
    for file in files:
        if file.suffix.lower() != ".json" or root not in file.parents[:2]:
            continue
        try:
            content = load_json(file)
        except ConfigError as error:
            broken.append(error)
            continue
        if isinstance(content, dict) and "annotations" in content:
            more, names = read_coco(file, content, root, images)
            for photo in more:
                if (other := sources.setdefault(photo.path, file)) != file:
                    raise ConfigError(f"{other} and {file} both label {photo.path.name}; name one of them")
            photos += more
            declared |= names
    if broken and (photos or not any(_in_labels(file, root) for file in files)):
        raise broken[0]
    return (photos, declared) if photos else None


def _class_list(path: Path, files: Sequence[Path]) -> Path | None:
    if path.is_file():
        if path.suffix.lower() not in (*_YAML, ".txt", ".names"):
            raise ConfigError(f"{path}: a dataset is a folder, a COCO .json file or YOLO's data.yaml")
        return path
    photos = {_stem(file) for file in files if file.suffix.lower() in SUFFIXES}
    kinds = {file.suffix.lower() for file in files if _in_labels(file, path) and _stem(file) in photos}
    if ".txt" not in kinds and kinds.intersection(SUFFIXES):
        return None
    lists = [file for name in _CLASS_LISTS for file in files if file.name.lower() == name]
    lists = lists or [file for file in files if file.suffix.lower() in _YAML and file.parent == path]
    for other in lists[1:]:
        if read_classes(other) != read_classes(lists[0]):
            raise ConfigError(f"{lists[0]} and {other} list different classes; name one of them")
    return lists[0] if lists else None


def _read_label_images(root: Path, images: Sequence[Path]) -> Dataset:
    masks = [image for image in images if _in_labels(image, root)]
    photos = [image for image in images if "images" in _folders(image, root)]
    if not masks or not photos:
        raise ConfigError(
            f"{root}: not a dataset: expected a COCO .json file, YOLO's data.yaml or classes.txt, or "
            "the folders images/ and labels/"
        )
    pairs = _pair(root, photos, masks)
    if missing := [photo for photo, mask in pairs if not mask]:
        raise ConfigError(f"{missing[0]}: has no image in labels/ ({len(missing)} of {len(pairs)} have none)")
    return Dataset(
        _entries(root, [(photo, mask) for photo, mask in pairs if mask]),
        files=tuple(images),
        notes=(_LEGEND,),
    )


def _pair(root: Path, images: Sequence[Path], labels: Sequence[Path]) -> list[tuple[Path, Path | None]]:
    """A photo's labels have its name and its place, with labels/ for images/."""

    def key(path: Path) -> tuple[str, ...]:
        return (*(part for part in _folders(path, root) if part not in ("images", "labels")), _stem(path))

    # Plots and previews lie about in the top folder of many a dataset.
    images = [image for image in images if "images" in _folders(image, root)] or images
    stems = {_stem(image) for image in images}
    labels = [label for label in labels if _stem(label) in stems]
    by_key: list[dict[tuple[str, ...], Path]] = [{}, {}]
    for table, paths in zip(by_key, (images, labels), strict=True):
        for path in paths:
            if (other := table.setdefault(key(path), path)) != path:
                raise ConfigError(f"{other} and {path} have one name, so labels cannot be matched to photos")
    return [(image, by_key[1].get(name)) for name, image in by_key[0].items()]


def _entries(root: Path, photos: Sequence[tuple[Path, Path | MarkedPhoto]]) -> tuple[Entry, ...]:
    names = [path.relative_to(root).as_posix() for path, _ in photos]
    return tuple(
        Entry(name, group, *photo)
        for name, group, photo in zip(names, group_names(names), photos, strict=True)
    )


def _stem(path: Path) -> str:
    """Windows hides endings, so people double them, and it takes `A` for `a`."""
    while path.suffix.lower() in (*SUFFIXES, ".txt"):
        path = path.with_suffix("")
    return path.name.casefold()


def _folders(path: Path, root: Path) -> list[str]:
    return [part.lower() for part in path.parts[len(root.parts) : -1]]


def _in_labels(path: Path, root: Path) -> bool:
    return "labels" in _folders(path, root)
