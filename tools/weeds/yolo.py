"""YOLO datasets: a list of class names, and a text file of boxes or polygons for each photo."""

from pathlib import Path

import numpy as np

from ...core.config import Document
from ...core.errors import ConfigError
from ...core.inputs import read_text
from .shapes import Shape, box_shape

MAX_TEXT_BYTES = 2**22
SLACK = 0.1  # tools let a shape hang over the photo's edge


def read_classes(path: Path) -> dict[str, str]:
    """Names by the number that label files write, from data.yaml or from a name on each line."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        lines = [line.strip() for line in read_text(path, MAX_TEXT_BYTES).rstrip().splitlines()]
        if not lines:
            raise ConfigError(f"{path}: is empty; write the name of a class on each line")
        if "" in lines:
            raise ConfigError(f"{path}:{lines.index('') + 1}: an empty line shifts the classes; remove it")
        return {str(index): line for index, line in enumerate(lines)}
    document = Document.read(path, as_text=True).data
    names = document.get("names")
    if names and "kpt_shape" in document:
        raise ConfigError(f"{path}: is a dataset of key points; export boxes or polygons")
    if isinstance(names, list):
        names = {str(index): name for index, name in enumerate(names)}
    if not isinstance(names, dict) or not all(name and isinstance(name, str) for name in names.values()):
        raise ConfigError(f"{path}: needs `names`, a list with a name for each class")
    return names


def read_shapes(path: Path, classes: dict[str, str]) -> list[Shape]:
    shapes = []
    for number, line in enumerate(read_text(path, MAX_TEXT_BYTES).splitlines(), 1):
        if "," in line:
            raise ConfigError(
                f"{path}:{number}: has a comma; write decimal points, and spaces between numbers"
            )
        if words := line.split():
            try:
                shapes.append(_shape(np.array(words, float), classes))
            except ValueError as error:
                raise ConfigError(f"{path}:{number}: {error}") from None
    return shapes


def _shape(row: np.ndarray, classes: dict[str, str]) -> Shape:
    index, numbers = f"{row[0]:g}", row[1:]
    if index not in classes:
        raise ValueError(f"there is no class {index}; the dataset names {len(classes)}")
    if len(numbers) < 4 or len(numbers) % 2:
        raise ValueError("expected a class, and then a box's centre and size or a polygon's corners")
    if not (abs(numbers - 0.5) <= 0.5 + SLACK).all() or (len(numbers) == 4 and numbers[2:].min() < 0):
        raise ValueError("coordinates must be fractions of the photo, from 0 to 1")
    if len(numbers) == 4:
        return box_shape(classes[index], *(numbers[:2] - numbers[2:] / 2), *numbers[2:])
    return Shape(classes[index], (numbers.reshape(-1, 2),))
