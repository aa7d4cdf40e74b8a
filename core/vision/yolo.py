"""A YOLO-style ONNX file as a detector."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from ..errors import ConfigError
from .detector import Detection, Detector, corners, strongest
from .onnx_model import OnnxModel

MIN_CONFIDENCE = 0.25
USUAL_SIDE_PX = 640  # for a model that takes any size
PADDING = 114


class Yolo(Detector):
    """The output is v5's (boxes, 5 + classes), with objectness, or v8's (4 + classes, boxes)."""

    def __init__(self, path: Path, classes: Sequence[str] = (), min_confidence: float | None = None) -> None:
        self._path, self._least, self._model = path, min_confidence or MIN_CONFIDENCE, OnnxModel(path)
        if self._model.shape[1] != 3:
            raise ConfigError(f"{path}: expected one input of shape (1, 3, height, width)")
        self._size_px = [side or USUAL_SIDE_PX for side in self._model.shape[2:]]
        self._classes = list(classes) or self._model.class_names()
        if not self._classes:
            raise ConfigError(f"{path}: does not name its classes; list them in `classes`")

    def detect(self, rgb: np.ndarray, prompt: str) -> list[Detection]:
        scale = min(np.divide(self._size_px, rgb.shape[:2]))
        height, width = (max(1, round(side * scale)) for side in rgb.shape[:2])
        top, left = (self._size_px[0] - height) // 2, (self._size_px[1] - width) // 2
        boxed = np.full((*self._size_px, 3), PADDING, np.uint8)
        boxed[top : top + height, left : left + width] = cv2.resize(rgb, (width, height))
        whole = self._model.dtype == np.uint8
        image = boxed.transpose(2, 0, 1)[None]
        boxes, scores = self._split(self._model.run(image if whole else image / np.float32(255)))
        boxes_px = ((corners(boxes) - (left, top, left, top)) / scale).clip(0, rgb.shape[1::-1] * 2)
        return strongest(boxes_px, scores, self._classes, self._least)

    def _split(self, output: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        count = len(self._classes)
        if output.ndim == 3 and output.shape[1] == 4 + count:
            return output[0, :4].T, output[0, 4:].T
        if output.ndim == 3 and output.shape[2] == 5 + count:
            return output[0, :, :4], output[0, :, 5:] * output[0, :, 4:5]
        raise ConfigError(
            f"{self._path}: with {count} classes its output should have the shape (1, {4 + count}, boxes) or "
            f"(1, boxes, {5 + count}), not {output.shape}; check the classes, and export it without NMS"
        )
