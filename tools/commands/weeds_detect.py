"""`zenrig weeds detect`."""

import json as json_module
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import cv2
from cyclopts import Parameter

from ...core.errors import ConfigError
from ...core.files import check_writable, make_folder, write_atomically
from ..terminal import Json, columns, note, report
from ..views.weed_overlay import INKS, draw_plants
from ..weeds.images import find_files, read_photo
from ..weeds.options import DEFAULT_FINDING, Finding, Names, check_apart, counted

RESULTS = "plants.json"
OVERLAY = ".plants.jpg"


def detect(
    *image: Path,
    model: Path | None = None,
    output: Annotated[Path | None, Parameter(name=("--output", "-o"))] = None,
    crop: Names = None,
    finding: Finding = DEFAULT_FINDING,
    json: Json = False,
) -> int:
    """Find crop and weeds in photos.

    Args:
        image: Photos, or folders of them.
        model: A file from `zenrig weeds train`, or an ONNX classifier. With none, every plant is unsure.
        output: A folder for plants.json and an overlay of each photo.
        crop: A species of the ONNX classifier that is crop. Repeat it for several.
    """
    paths, model = _photos(image), finding.model(model)
    if crop and not (model and model.suffix.lower() == ".onnx"):
        raise ConfigError("--crop names the species of an ONNX model; a trained model knows its crop")
    overlays = _overlays(paths, output) if output else {}
    if output:
        if output.exists() and not output.is_dir():
            raise ConfigError(f"{output}: is a file; -o names a folder")
        check_apart([output / RESULTS, *overlays.values()], [*paths, *filter(None, [model])])
    detector = finding.detector(model, crop, paths)
    entries: list[dict[str, Any]] = []
    unreadable, withheld = [], set()
    for path in counted(paths, "Detecting"):
        try:
            rgb = read_photo(path)
        except ConfigError as error:
            unreadable.append(error)
            continue
        found = detector.detect(rgb)
        entries.append({"file": str(path), "plants": [plant.model_dump() for plant in found.plants]})
        if found.withheld and found.withheld not in withheld:
            withheld.add(found.withheld)
            note(f"{path}: {found.withheld}")
        if output:
            make_folder(output, "for the results")
            check_writable(output / RESULTS)
            picture = draw_plants(rgb, found.plants, found.mask, legend=True)
            content = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes()
            write_atomically(overlays[path], content, durable=False)
    if not entries:
        raise unreadable[0]
    if {"weed", "crop"} & {plant["label"] for entry in entries for plant in entry["plants"]} == {"weed"}:
        note("Warning: no crop was found. If these photos show any, the model takes it for weed.")
    if output:
        write_atomically(output / RESULTS, json_module.dumps({"images": entries}).encode())
    report(
        json,
        {"images": entries},
        _table(entries) + (f"\nOverlays and {RESULTS} are in {output}." if output else ""),
    )
    for error in unreadable:
        note(f"zenrig: {error}")
    return 2 if unreadable else 0


def _photos(named: Sequence[Path]) -> list[Path]:
    """In a folder, a dataset's label images and the overlays of an earlier run are no photos."""
    if not named:
        raise ConfigError("name a photo, or a folder of them")
    paths = []
    for path in named:
        if not path.exists():
            raise ConfigError(f"{path}: no such file or folder")
        found = [
            file
            for file in (find_files(path) if path.is_dir() else ())
            if not file.name.endswith(OVERLAY) and "labels" not in file.relative_to(path).parts
        ]
        if path.is_dir() and not found:
            raise ConfigError(f"{path}: holds no photo")
        paths += found or [path]
    return list(dict.fromkeys(paths))


def _overlays(paths: Sequence[Path], folder: Path) -> dict[Path, Path]:
    """Photos of one name are numbered from the second on. Some file systems ignore case."""
    overlays, counts = {}, {}
    for path in paths:
        name = stem = path.stem
        while name.casefold() in counts:
            counts[stem.casefold()] += 1
            name = f"{stem}-{counts[stem.casefold()]}"
        counts[name.casefold()], overlays[path] = 1, folder / f"{name}{OVERLAY}"
    return overlays


def _table(entries: Sequence[dict[str, Any]]) -> str:
    rows = [
        [entry["file"], *(str(sum(plant["label"] == label for plant in entry["plants"])) for label in INKS)]
        for entry in entries
    ]
    return columns([["photo", *INKS], *rows])
