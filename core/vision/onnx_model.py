"""An ONNX file with one image as its input, run on one core."""

import ast
import importlib
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import ConfigError, missing_extra
from ..inputs import check_input

_TYPES = {"tensor(float16)": np.float16, "tensor(double)": np.float64, "tensor(uint8)": np.uint8}


def open_session(path: Path) -> Any:
    """Of any ONNX file."""
    try:
        runtime = importlib.import_module("onnxruntime")
    except ImportError:
        raise missing_extra(str(path), "onnx") from None
    check_input(path)
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        return runtime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no other base
        raise ConfigError(f"{path}: not an ONNX model that can run: {error}") from None


class OnnxModel:
    def __init__(self, path: Path) -> None:
        self._session = open_session(path)
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4:
            raise ConfigError(f"{path}: expected one input of shape (1, 3, height, width)")
        self.path, self._input = path, inputs[0].name
        self.shape = [side if isinstance(side, int) and side > 0 else None for side in inputs[0].shape]
        self.dtype = _TYPES.get(inputs[0].type, np.float32)
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def run(self, images: np.ndarray) -> np.ndarray:
        """The first output."""
        try:
            outputs = self._session.run(None, {self._input: np.ascontiguousarray(images, self.dtype)})
            return np.asarray(outputs[0], float)
        except Exception as error:
            raise ConfigError(f"{self.path}: failed to run: {error}") from None

    def class_names(self) -> list[str]:
        """From `names` in its metadata: a list, or as Ultralytics writes it, a dict from number to name."""
        try:
            names = ast.literal_eval(self.metadata["names"])
            by_number = dict(names) if isinstance(names, dict) else dict(enumerate(names))
            by_text = {str(number): str(name) for number, name in by_number.items()}
            return [by_text[str(number)] for number in range(len(by_text))]
        except (LookupError, ValueError, SyntaxError, TypeError):
            return []
