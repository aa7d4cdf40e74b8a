"""The JSON files of a run, each of which names its format."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError, model_validator

from ...core.config import first_problem
from ...core.errors import ConfigError
from ...core.files import read_bytes, write_atomically
from .subject import Stored

FORMAT = 1
MAX_BYTES = 2**28


class Format(Stored):
    format: int = FORMAT

    @model_validator(mode="before")
    @classmethod
    def _is_known(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("format", FORMAT) != FORMAT:
            raise ValueError(f"it has format {data['format']!r:.20}, and this zenrig reads format {FORMAT}")
        return data


Kind = TypeVar("Kind", bound=Format)


def parse(content: bytes, kind: type[Kind], source: object) -> Kind:
    try:
        return kind.model_validate_json(content)
    except ValidationError as error:
        raise ConfigError(f"{source}: can't be read: {first_problem(error)[1]}") from None


def read(path: Path, kind: type[Kind]) -> Kind:
    return parse(read_bytes(path, MAX_BYTES), kind, path)


def write(path: Path, value: Format, *, durable: bool = True) -> None:
    write_atomically(path, value.model_dump_json(indent=1).encode(), durable=durable)
