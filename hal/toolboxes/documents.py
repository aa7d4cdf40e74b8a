"""The text of a user's document, in sections that say where they stand."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from ...core.errors import ConfigError, missing_extra
from ...core.inputs import check_input, read_text

TEXT = (".txt", ".md", ".markdown", ".rst", ".csv", ".tsv", ".json", ".yaml", ".yml", ".log")
PARSED = (".pdf", ".docx", ".xlsx")
SCRIPT = Path(__file__).with_name("reader_process.py")

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Limits:
    """Of one document."""

    file_bytes: int = 2**26
    unpacked_bytes: int = 2**27
    characters: int = 2**23
    cpu_s: float = 30.0
    memory_bytes: int = 2**30


LIMITS = Limits()


class Section(NamedTuple):
    where: str  # such as "page 3", a heading, or nothing
    text: str


def printable(text: str) -> str:
    """Without the characters that XML can't hold and a terminal would obey."""
    return _UNPRINTABLE.sub(" ", "\n".join(text.splitlines()))


def has_parsers() -> bool:
    return all(map(find_spec, ("docx", "openpyxl", "pypdfium2")))


def read_document(path: Path) -> list[Section]:
    """Raises ConfigError, which names the file and the cause."""
    with closing(Reader()) as reader:
        return reader.read(path)


class Reader:
    """For many documents in a row, which then share one process."""

    def __init__(self, limits: Limits = LIMITS) -> None:
        self._limits = limits
        self._process: subprocess.Popen[str] | None = None

    def read(self, path: Path) -> list[Section]:
        kind = path.suffix.lower()
        if kind in TEXT:
            found = [("", read_text(path, self._limits.characters))]
        elif kind in PARSED:
            check_input(path, self._limits.file_bytes)
            found = self._parse(path)
        else:
            raise ConfigError(f"{path}: not a kind that can be read; save it as PDF, DOCX, XLSX, CSV or TXT")
        cleaned = (Section(printable(where[:80]), printable(text).strip()) for where, text in found)
        if not (sections := [one for one in cleaned if one.text]):
            raise ConfigError(f"{path}: holds no text{'; a scan needs OCR first' * (kind == '.pdf')}")
        return sections

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()

    def _parse(self, path: Path) -> list[tuple[str, str]]:
        process = self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", str(SCRIPT)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            # No secret is among them. openpyxl imports numpy, whose threads would each reserve memory.
            env={k: v for k, v in os.environ.items() if k.startswith(("PYTHON", "LD_", "LANG", "HOME"))}
            | {"OPENBLAS_NUM_THREADS": "1"},
            process_group=0,  # Ctrl-C is for its owner
        )
        assert process.stdin and process.stdout
        with suppress(OSError):
            print(json.dumps({"path": str(path), **asdict(self._limits)}), file=process.stdin, flush=True)
        if not (line := process.stdout.readline()).endswith("\n"):
            overtime = process.wait() == -signal.SIGPROF
            self.close()
            if overtime:
                raise ConfigError(f"{path}: takes more than the limit of {self._limits.cpu_s:g} s to read")
            raise ConfigError(f"{path}: damaged, or too large for the memory that its reader may take")
        answer = json.loads(line)
        if "missing" in answer:
            raise missing_extra(f"{path}: reading it", "documents")
        if "error" in answer:
            raise ConfigError(f"{path}: {answer['error']}")
        return answer["sections"]
