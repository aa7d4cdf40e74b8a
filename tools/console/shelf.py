"""What the console knows of a folder of demonstrations. None of it may hold up the e-stop."""

import asyncio
import json
import sys
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...core.demos.check import faults_of
from ...core.demos.episode import Episode
from ...core.demos.folder import Demos
from ...core.errors import ConfigError
from .panels.arm_cameras import depth_colours

Row = dict[str, Any]


class Shelf:
    def __init__(self, path: Path) -> None:
        self.demos = Demos(path)
        self._read: dict[tuple[str, int], Row] = {}  # by name and time of change
        self._check: asyncio.Task[None] | None = None
        self.findings: list[dict[str, Any]] = []
        self.checked: set[str] = set()
        self.check_failure = ""

    def stamp(self) -> tuple[int, bool]:
        """Every change of an episode or a setting renames a file, which changes the folder's time."""
        return self.demos.path.stat().st_mtime_ns, self.is_checking

    def rows(self) -> list[Row]:
        """Only the files that have changed are opened."""
        settings, known, read = self.demos.settings(), self._read, {}
        for name in self.demos.names():
            with suppress(ConfigError, OSError):  # it has just been removed
                key = name, self.demos.file(name).lstat().st_mtime_ns
                read[key] = known.get(key) or self._row(name)
        self._read = read
        return [
            {key: value for key, value in row.items() if key != "facts"}
            | ({"split": settings.split_of(row["facts"])} if "facts" in row else {})
            for row in read.values()
        ]

    def _row(self, name: str) -> Row:
        try:
            facts, duration_s = self.demos.facts(name), self.demos.duration_s(name)
        except ConfigError as error:
            return {"name": name, "instruction": str(error), "outcome": "damaged"}
        row = {"name": name, "facts": facts, "seconds": round(duration_s, 1)}
        row |= {"instruction": facts.instruction, "demonstrator": facts.demonstrator}
        return row | {"outcome": "success" if facts.success else "failure"}

    def episode(self, name: str) -> Episode:
        return _episode(self.demos, name, self.demos.path.stat().st_mtime_ns)

    def picture(self, name: str, camera: str, frame: int, depth: bool) -> bytes | None:
        """A JPEG, if there is such a frame."""
        footage = self.episode(name).cameras.get(camera)
        pictures = footage and (footage.depth_pngs if depth else footage.jpegs)
        if not pictures or not 0 <= frame < len(pictures):
            return None
        if not depth:
            return pictures[frame]
        depth_mm = cv2.imdecode(np.frombuffer(pictures[frame], np.uint8), cv2.IMREAD_ANYDEPTH)
        if depth_mm is None:
            return None
        return cv2.imencode(".jpg", depth_colours(depth_mm / 1000)[..., ::-1])[1].tobytes()

    def findings_of(self, name: str) -> list[dict[str, Any]]:
        """An episode that the folder's check has not seen yet is examined by itself."""
        if name in self.checked:
            return [finding for finding in self.findings if name in finding["episodes"]]
        faults = faults_of(self.demos.load(name, raw=True))
        return [{"kind": kind, "episodes": [name], "text": text} for kind, text in faults]

    @property
    def is_checking(self) -> bool:
        return self._check is not None and not self._check.done()

    def check(self, *, again: bool = False) -> None:
        if self._check is None or (again and self._check.done()):
            self._check = asyncio.create_task(self._run_check())

    async def _run_check(self) -> None:
        """It decodes every frame, so it runs as the command, in a process that yields to all others."""
        command = [
            "nice",
            sys.executable,
            "-P",
            "-m",
            "zenrig",
            "demos",
            "check",
            str(self.demos.path),
            "--json",
        ]
        names, self.check_failure = {name for name, _ in self._read}, ""
        quiet = asyncio.subprocess.DEVNULL
        process = await asyncio.create_subprocess_exec(
            *command, stdin=quiet, stdout=asyncio.subprocess.PIPE, stderr=quiet
        )
        try:
            report: dict[str, Any] = json.loads((await process.communicate())[0])
        except ValueError:
            report = {"reason": f"it ended with status {process.returncode}"}
        finally:
            if process.returncode is None:
                process.kill()
        if "findings" in report:
            self.findings, self.checked = report["findings"], names
        else:
            self.check_failure = report["reason"]


@cache
def shelf_of(path: Path) -> Shelf:
    """All pages share it."""
    return Shelf(path)


@lru_cache(maxsize=2)
def _episode(demos: Demos, name: str, changed_ns: int) -> Episode:
    return demos.load(name)
