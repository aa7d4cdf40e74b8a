"""A model as a JSON file. It holds numbers only, so loading one runs nobody's code."""

import base64
import hashlib
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Base64Bytes, BaseModel, Field, ValidationError

from ..config import Config, first_problem
from ..errors import ConfigError
from ..files import write_atomically
from ..inputs import read_text
from .features import FEATURES
from .model import Network, WeedModel
from .settings import FinderSettings

# Raise it whenever the mask, the features or the splitting change: a threshold rests on all of them.
VERSION = 1
MAX_BYTES = 2**20
_MAX_WEIGHT = 1e6  # keeps every sum finite

_Side = Annotated[int, Field(ge=1, le=100_000)]


class _Header(BaseModel):
    format: Literal["zenrig weed model"]
    version: int


class _Content(Config):
    threshold: Annotated[float, Field(ge=0.5, le=1)]
    stem_threshold: Annotated[float, Field(ge=0.5, le=1)]
    finder: FinderSettings
    smallest_px: tuple[_Side, _Side]
    largest_px: tuple[_Side, _Side]
    simulated: bool
    trained_on: tuple[str, ...]
    network: Base64Bytes  # little-endian float32 rows: the weights, then the biases, then the outputs

    def digest(self) -> str:
        """Over the values, so that a file survives reformatting."""
        values = self.model_dump_json(exclude={"finder"}) + self.finder.model_dump_json(exclude_unset=True)
        return hashlib.sha256(values.encode()).hexdigest()


class _File(_Header):
    sha256: str
    model: _Content


def save_model(model: WeedModel, path: Path) -> None:
    rows = np.vstack([model.network.weights, model.network.biases, model.network.outputs])
    content = _Content(
        threshold=model.threshold,
        stem_threshold=model.stem_threshold,
        finder=FinderSettings(**model.finder.model_dump()),
        smallest_px=model.smallest_px,
        largest_px=model.largest_px,
        simulated=model.simulated,
        trained_on=model.trained_on,
        network=base64.b64encode(rows.astype("<f4").tobytes()),
    )
    file = _File(format="zenrig weed model", version=VERSION, sha256=content.digest(), model=content)
    write_atomically(path, file.model_dump_json(indent=1).encode() + b"\n")


def load_model(path: Path) -> WeedModel:
    content = _read(path)
    units, rest = divmod(len(content.network), 4 * (FEATURES + 3))
    if rest or not units:
        raise ConfigError(f"{path}: the network does not fit {FEATURES} features; train again")
    rows = np.frombuffer(content.network, "<f4").astype(np.float32).reshape(-1, units)
    if not (np.abs(rows) <= _MAX_WEIGHT).all():
        raise ConfigError(f"{path}: the network's weights are out of range; train again")
    return WeedModel(
        network=Network(rows[:FEATURES], rows[FEATURES], rows[FEATURES + 1 :]),
        threshold=content.threshold,
        stem_threshold=content.stem_threshold,
        finder=content.finder,
        smallest_px=content.smallest_px,
        largest_px=content.largest_px,
        simulated=content.simulated,
        trained_on=content.trained_on,
    )


def _read(path: Path) -> _Content:
    text = read_text(path, MAX_BYTES)
    try:
        version = _Header.model_validate_json(text).version
    except ValidationError:
        raise ConfigError(f"{path}: not a whole model file from `zenrig weeds train`") from None
    if version != VERSION:
        raise ConfigError(
            f"{path}: a model of version {version}, and this zenrig reads {VERSION}; train again"
        )
    try:
        file = _File.model_validate_json(text)
    except ValidationError as error:
        raise ConfigError(f"{path}: damaged: {first_problem(error)[1]}") from None
    if file.sha256 != file.model.digest():
        raise ConfigError(f"{path}: damaged or edited: its checksum does not match; train again")
    return file.model
