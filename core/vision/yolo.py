"""A YOLO-style ONNX file as a detector."""

import ast
import importlib
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from ..errors import ConfigError
from .detector import Detection, Detector, corners, strongest

MIN_CONFIDENCE = 0.25
USUAL_SIDE_PX = 640  # for a model that takes any size
PADDING = 114


class Yolo(Detector):
    """The output is v5's (boxes, 5 + classes), with objectness, or v8's (4 + classes, boxes)."""

    def __init__(self, path: Path, classes: Sequence[str] = (), min_confidence: float | None = None) -> None:
        runtime = importlib.import_module("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self._path, self._least = path, min_confidence or MIN_CONFIDENCE
        try:
            self._session = runtime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no other base
            raise ConfigError(f"{path}: not an ONNX model that can run: {error}") from None
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].shape[1] != 3:
            raise ConfigError(f"{path}: expected one input of shape (1, 3, height, width)")
        self._input = inputs[0]
        self._size_px = [side if isinstance(side, int) else USUAL_SIDE_PX for side in self._input.shape[2:]]
        self._classes = list(classes) or self._own_classes()

    def detect(self, rgb: np.ndarray, prompt: str) -> list[Detection]:
        scale = min(np.divide(self._size_px, rgb.shape[:2]))
        height, width = (max(1, round(side * scale)) for side in rgb.shape[:2])
        top, left = (self._size_px[0] - height) // 2, (self._size_px[1] - width) // 2
        boxed = np.full((*self._size_px, 3), PADDING, np.uint8)
        boxed[top : top + height, left : left + width] = cv2.resize(rgb, (width, height))
        kind = np.float16 if self._input.type == "tensor(float16)" else np.float32
        try:
            output = self._session.run(
                None, {self._input.name: boxed.transpose(2, 0, 1)[None].astype(kind) / 255}
            )[0]
        except Exception as error:
            raise ConfigError(f"{self._path}: failed to run: {error}") from None
        boxes, scores = self._split(np.asarray(output, float))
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

    def _own_classes(self) -> list[str]:
        """Ultralytics writes them as a Python dict from number to name."""
        try:
            names = ast.literal_eval(self._session.get_modelmeta().custom_metadata_map["names"])
            return [str(names[number]) for number in range(max(len(names), 1))]
        except (LookupError, ValueError, SyntaxError, TypeError):
            raise ConfigError(f"{self._path}: does not name its classes; list them in `classes`") from None
