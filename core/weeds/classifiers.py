"""Opening a model of either kind."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import ConfigError
from .model import WeedModel
from .model_file import load_model
from .species import SpeciesClassifier


def open_classifier(path: Path, crop_names: Sequence[str] = ()) -> WeedModel | SpeciesClassifier:
    """`crop_names` are for an ONNX file. A trained model knows its crop."""
    if not path.is_file():
        raise ConfigError(f"{path}: no such file")
    return SpeciesClassifier(path, crop_names) if path.suffix.lower() == ".onnx" else load_model(path)
