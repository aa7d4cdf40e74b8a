"""Choosing a detector by its name."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from pydantic import Field

from ..core.config import Config
from ..core.errors import ConfigError, missing_extra, unknown_name
from ..core.messages.message import Text
from ..core.messages.perception import Word
from ..core.robot import NONE
from ..core.runtime.blueprint import load_class
from ..core.vision.detector import Detector
from ..core.vision.owl import Owl
from ..core.vision.yolo import Yolo


class DetectorSettings(Config):
    detector: str = "colour"  # or "none", "owl", "owl:MODEL", FILE.onnx or FILE.py:CLASS
    prompt: Text = ""  # what to look for, parted by commas
    classes: tuple[Word, ...] = ()  # of an ONNX file that does not name them
    min_confidence: Annotated[float, Field(gt=0, lt=1)] | None = None


def plan_detector(settings: DetectorSettings, folder: Path = Path()) -> Callable[[], Detector] | None:
    """Check the choice now, and leave the slow loading to the returned call. None: nothing to load."""
    name = settings.detector
    if name in ("colour", NONE):
        return None
    if name.partition(":")[0] == "owl":
        _require("owl", "torch", "transformers")
        return partial(Owl, name[4:], settings.min_confidence)
    if name.lower().endswith(".onnx"):
        _require("onnx", "onnxruntime")
        if not (path := folder / Path(name).expanduser()).is_file():
            raise ConfigError(f"{path}: no such file")
        return partial(Yolo, path, settings.classes, settings.min_confidence)
    if ".py" not in name:
        raise ConfigError(
            unknown_name("detector", name, ("colour", NONE, "owl", "FILE.onnx", "FILE.py:CLASS"))
        )
    return load_class(name, Detector, folder)


def _require(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise missing_extra("this detector", extra)
