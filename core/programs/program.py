"""A program's text, and the limits within which it runs."""

import ast
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..errors import ConfigError
from ..inputs import larger_than, read_text

MAX_BYTES = 2**16


class BadProgram(ConfigError):
    """A program can't be run. The message gives the line."""


@dataclass(frozen=True)
class Limits:
    cpu_s: float = 2.0  # of its own computing; the time in skills does not count
    memory_bytes: int = 2**26
    depth: int = 200  # of nested calls
    calls: int = 1000  # of skills
    duration_s: float = 3600.0  # on the robot's clock
    printed_bytes: int = 2**16
    argument_bytes: int = 2**14  # of one call, as JSON


LIMITS = Limits()


@dataclass(frozen=True)
class Program:
    source: str
    name: str = "program.py"

    def __post_init__(self) -> None:
        object.__setattr__(self, "source", self.source.replace("\r\n", "\n").replace("\r", "\n"))

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(read_text(path, MAX_BYTES), path.name)

    def parse(self) -> ast.Module:
        """Raises BadProgram. Nothing runs."""
        try:
            if len(self.source.encode()) > MAX_BYTES:
                raise ValueError(larger_than(MAX_BYTES))
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.source)
        except SyntaxError as error:
            raise self.error(error.lineno, error.msg) from None
        except (RecursionError, MemoryError):
            raise self.error(None, "nested deeper than Python's parser allows") from None
        except ValueError as error:
            raise self.error(None, str(error)) from None

    def at(self, line: int | None, text: str) -> str:
        return f"{self.name}:{line}: {text}" if line else f"{self.name}: {text}"

    def error(self, line: int | None, cause: str) -> BadProgram:
        return BadProgram(self.at(line, cause))
