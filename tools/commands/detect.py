"""`zenrig detect`: the robot's perception, run on a saved frame."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...core.errors import ConfigError, ZenrigError
from ...core.files import check_outputs, write_atomically
from ...core.images import check_image_name
from ...core.messages.sensors import Intrinsics
from ...core.vision.boxes import Sighting
from ...core.vision.detector import Detection
from ...core.vision.objects import find_objects
from ...core.vision.table_plane import fit_table, table_frame, table_outline
from ...core.vision.view import View
from ...core.vision.webcam import flat_view, pose_by_tag
from ...hal.detectors import DetectorSettings, plan_detector
from ..frame_files import read_colour, read_depth, read_intrinsics
from ..terminal import Json, columns, report, require_positive

MAX_RANGE_M = 3.0
OVERHANG_M = 0.06  # how far beyond the table's visible edge an object may stand
UNCHANGED_M = 0.012
_SQUARE = np.array(((-1, -1), (-1, 1), (1, 1), (1, -1)), float)
_INK, _PAPER = (255, 255, 0), (0, 0, 0)


def detect(
    colour: Path,
    depth: Path | None = None,
    *,
    intrinsics: str | None = None,
    depth_unit: float | None = None,
    empty: Path | None = None,
    tag: int = 0,
    tag_size: float | None = None,
    height: float | None = None,
    detector: str = "colour",
    prompt: str = "",
    classes: str = "",
    min_confidence: float | None = None,
    picture: Path | None = None,
    json: Json = False,
) -> None:
    """List the objects on a table in a saved frame.

    Args:
        colour: The colour image.
        depth: The depth image, aligned to it: a 16-bit PNG, a TIFF or a .npy file.
        intrinsics: FX,FY,CX,CY, or a file with the camera matrix as text, JSON or YAML.
        depth_unit: Metres per unit of depth. By default 0.001 for whole numbers, else 1.
        empty: A depth image of the scene with no objects, such as an empty bin. What it shows is left out.
        tag: Without depth: the id of a 36h11 AprilTag that lies on the table.
        tag_size: The side of that tag's black square, in metres.
        height: Without depth: the objects' height in metres. By default each is as high as it is wide.
        detector: colour, owl, FILE.onnx or FILE.py:CLASS.
        prompt: What owl looks for, parted by commas.
        classes: The classes of an ONNX file that does not name them, parted by commas.
        min_confidence: The detector's least score, between 0 and 1.
        picture: A PNG or JPEG file to draw the objects in.
    """
    for option, value in (("--depth-unit", depth_unit), ("--tag-size", tag_size), ("--height", height)):
        require_positive(option, value)
    if picture:
        check_outputs([picture], filter(None, (colour, depth, empty)))
        check_image_name(picture)
    if min_confidence is not None and not 0 < min_confidence < 1:
        raise ConfigError(f"--min-confidence must be between 0 and 1, not {min_confidence}")
    if detector.partition(":")[0] == "owl" and not prompt.strip(", "):
        raise ConfigError('owl needs to be told what to look for, as in --prompt "mug, banana"')
    if empty and not depth:
        raise ConfigError("--empty needs a depth image to compare it with")
    if prompt and detector == "colour":
        raise ConfigError("--prompt needs a detector that takes words; add --detector owl")
    names = tuple(name.strip()[:100] for name in classes.split(",") if name.strip())
    make = plan_detector(DetectorSettings(detector=detector, classes=names, min_confidence=min_confidence))
    rgb, view = read_colour(colour), None
    if depth or tag_size:
        if intrinsics is None:
            raise ConfigError("measuring objects needs --intrinsics: FX,FY,CX,CY or a file")
        lens = read_intrinsics(intrinsics, rgb.shape[1])
        if depth:
            view = _depth_view(rgb, depth, empty, depth_unit, lens)
        elif tag_size and (pose := pose_by_tag(rgb, lens, tag, tag_size)) is not None:
            view = flat_view(rgb, lens, pose, 0.0, np.empty((0, 7)))
        else:
            raise ZenrigError(f"{colour}: shows no 36h11 tag with the id {tag}")
    elif make is None:
        raise ConfigError("give a depth image, or --tag-size for a tag on the table, or a --detector")

    detections = make().detect(rgb, prompt) if make else []
    found = find_objects(view, detections=detections, height_m=height) if view else []
    if view and depth and not empty and len(outline_m := table_outline(view)):
        found = [
            box for box in found if cv2.pointPolygonTest(outline_m, (box.x_m, box.y_m), True) > -OVERHANG_M
        ]
    outlines = [_corners_px(view, box) for box in found] if view else []
    if picture:
        image = _draw(rgb, found, outlines, () if view else detections)
        write_atomically(picture, cv2.imencode(picture.suffix, image[..., ::-1])[1].tobytes())
    document = {
        "table_from_camera": view and view.base_from_optical.tolist(),
        "objects": [_entry(box, corners) for box, corners in zip(found, outlines, strict=True)],
        "detections": [detection.model_dump() for detection in detections],
    }
    report(json, document, _object_table(view, found) if view else _detection_table(detections))


def _depth_view(
    rgb: np.ndarray, path: Path, empty: Path | None, unit_m: float | None, lens: Intrinsics
) -> View:
    depth_m = _checked_depth(rgb, path, unit_m)
    bare_m = _checked_depth(rgb, empty, unit_m) if empty else depth_m
    plane = fit_table(bare_m, lens)
    if plane is None:
        raise ZenrigError(f"{empty or path}: shows no table")
    if empty:
        depth_m = np.where(depth_m < bare_m - UNCHANGED_M, depth_m, np.float32(0))
    return View(rgb, depth_m, lens, table_frame(plane), 0.0, plane.noise_m)


def _checked_depth(rgb: np.ndarray, path: Path, unit_m: float | None) -> np.ndarray:
    depth_m = read_depth(path, unit_m)
    if depth_m.shape != rgb.shape[:2]:
        raise ConfigError(f"{path}: must be aligned to the colour image, and of its size")
    measured_m = depth_m[depth_m > 0]
    if measured_m.size and not 0.05 < (range_m := np.median(measured_m)) < MAX_RANGE_M:
        raise ConfigError(
            f"{path}: its median depth is {range_m:.3g} m, which is no table's; give --depth-unit, "
            "such as 0.0001 for tenths of a millimetre"
        )
    return depth_m


def _corners_px(view: View, box: Sighting) -> np.ndarray:
    """The top's four, then the bottom's."""
    top_m = box.top_points_m(_SQUARE)
    return view.project(np.vstack((top_m, top_m - (0, 0, box.height_m))))[0].clip(-1e4, 1e4)


def _entry(box: Sighting, corners_px: np.ndarray) -> dict[str, Any]:
    return {
        "label": box.label,
        "colour": box.colour,
        **box.block().model_dump(),
        "confidence": box.confidence,
        "height_assumed": box.height_assumed,
        "box_px": [*corners_px.min(axis=0).tolist(), *corners_px.max(axis=0).tolist()],
    }


def _object_table(view: View, found: Sequence[Sighting]) -> str:
    rows = [["#", "object", "centre (m)", "size (mm)", "yaw"]]
    for number, box in enumerate(found, 1):
        block = box.block()
        centre = " ".join(f"{value:6.3f}" for value in block.centre_m)
        size = " × ".join(f"{value * 1000:.0f}" for value in block.size_m)
        rows.append(
            [str(number), f"{box.colour} {box.label}", centre, size, f"{np.degrees(box.yaw_rad):.0f}°"]
        )
    origin = "the table under the camera" if view.has_depth else "the tag; heights are assumed, not measured"
    summary = f"The camera is {view.eye_m[2]:.3f} m above the table. Positions are from {origin}."
    return f"{columns(rows) if found else 'No objects.'}\n{summary}"


def _detection_table(detections: Sequence[Detection]) -> str:
    rows = [
        [d.label, f"{d.confidence:.2f}", " ".join(f"{value:.0f}" for value in d.box_px)] for d in detections
    ]
    return columns([["object", "score", "left top right bottom (px)"], *rows]) if rows else "No objects."


def _draw(
    rgb: np.ndarray,
    found: Sequence[Sighting],
    outlines: Sequence[np.ndarray],
    detections: Sequence[Detection],
) -> np.ndarray:
    image, captions = rgb.copy(), []
    for number, (box, corners_px) in enumerate(zip(found, outlines, strict=True), 1):
        corners = corners_px.round().astype(np.int32)
        edges = [corners[:4], corners[4:], *(corners[index::4].copy() for index in range(4))]
        cv2.polylines(image, edges, True, _INK, 1, cv2.LINE_AA)
        captions.append((f"{number} {box.colour} {box.label}", corners.min(axis=0)))
    for detection in detections:
        left, top, right, bottom = map(round, detection.box_px)
        cv2.rectangle(image, (left, top), (right, bottom), _INK)
        captions.append((f"{detection.label} {detection.confidence:.2f}", (left, top)))
    for text, (left, top) in captions:
        (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.4, 1)
        left, top = max(min(int(left), image.shape[1] - width), 0), max(int(top), height + 4)
        cv2.rectangle(image, (left, top - height - 4), (left + width, top), _PAPER, cv2.FILLED)
        cv2.putText(image, text, (left, top - 3), cv2.FONT_HERSHEY_SIMPLEX, 0.4, _INK, 1, cv2.LINE_AA)
    return image
