"""A run's folder. One process writes it, and any may read it meanwhile."""

import errno
import fcntl
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from ...core.errors import ConfigError, ZenrigError, unknown_name
from ...core.files import is_locked, read_bytes, try_lock, write_atomically
from ...core.runtime.home import home
from .budget import RECEIPT, Receipt
from .record import Exchange, RunRecord, State, Tally, Version, digest, texts_digest
from .stored import MAX_BYTES, Format, parse, read, write
from .subject import Purpose, Result, Texts

RECORD, RESULTS, EXCHANGES = "run.json", "results.jsonl", "exchanges"
LOCK_WAIT_S = 1.0  # a reader holds the lock for a moment, and so do the workers of a killed run
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
NO_LEAVE = (errno.EROFS, errno.EACCES)

Key = tuple[str, Purpose, str]  # the digest of a version's texts, a purpose and a case


class Entry(Format):
    """A line of the results."""

    texts: str
    purpose: Purpose
    result: Result


def runs_home() -> Path:
    return home() / "learning"


def run_paths() -> list[Path]:
    """The one that changed last comes first."""
    changed = {}
    for path in runs_home().glob("*"):
        with suppress(OSError):  # a folder of the user's choice may have gone
            changed[path] = (path / RECORD).stat().st_mtime_ns, path.name
    return sorted(changed, key=changed.__getitem__, reverse=True)


def find_run(name: str, kind: str | None = None) -> Path:
    """By its name or its folder. "last" is the one of that kind that changed last."""
    known = {path.name: path for path in run_paths()}
    if name in known:
        return known[name]
    if os.path.isfile(Path(name) / RECORD):  # noqa: PTH113, since that raises for a long name
        return Path(name).absolute()
    if name == "last":
        for path in known.values():
            with suppress(ConfigError):
                if kind is None or RunFolder(path).record.kind == kind:
                    return path
        raise ConfigError(f"there is no run{f' of zenrig {kind}' if kind else ''} yet")
    raise ConfigError(unknown_name("run", name, list(known)[:10]))


def slug(text: str, length: int) -> str:
    return re.sub("[^a-z0-9]+", "-", text.lower())[:length].strip("-")


def misnamed(texts: Texts) -> str:
    """Why these can't be files below a version's folder, if they can't."""
    for name in texts:
        inside = re.fullmatch(r"\w[\w .-]{0,59}(/\w[\w .-]{0,59}){0,4}", name)
        if not inside or any(other.startswith(f"{name}/") for other in texts):
            return f"{name!r:.80} is no name for a file of a version"
    return ""


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()

    @cached_property
    def record(self) -> RunRecord:
        return read(self.path / RECORD, RunRecord)

    @property
    def receipt(self) -> Receipt:
        return read(self.path / RECEIPT, Receipt)

    @property
    def state(self) -> State:
        """A killed run could not say that it ended, but its lock is free."""
        return "interrupted" if self.record.state == "running" and not self.is_locked else self.record.state

    @property
    def is_locked(self) -> bool:
        return is_locked(self.path / ".lock")

    def version_path(self, number: int) -> Path:
        return self.path / "versions" / f"{number:03}"

    def attempt_path(self, key: Key) -> Path:
        texts, purpose, case = key
        return self.path / "episodes" / texts / f"{purpose}-{slug(case, 40)}-{digest(case):.8}"

    def results_of(self, version: Version, tally: Tally) -> list[Result]:
        texts = texts_digest(version.revision.texts)
        found = (self.result((texts, tally.purpose, case)) for case in tally.cases)
        return [result for result in found if result]

    def failures_of(self, version: Version) -> list[tuple[Tally, Result]]:
        """Each case once, and those of the newest round first."""
        tallies = reversed(self.record.tallies_of(version))
        found = {
            (one.purpose, result.case): (one, result)
            for one in tallies
            for result in self.results_of(version, one)
        }
        return [(tally, result) for tally, result in found.values() if not result.passed]

    def answers_of(self, round: int) -> list[Exchange]:
        """What `Run.ask` was told in that round, in order. Only the names of these files end in a count."""
        files = (self.path / EXCHANGES).glob(f"{round:03}-*.json")
        answers = [file for file in files if re.search(r"-\d{1,6}$", file.stem)]
        return [read(file, Exchange) for file in sorted(answers, key=os.path.getmtime)]

    def result(self, key: Key) -> Result | None:
        """Its files have absolute paths here, and relative ones on the disk, so that the folder can move."""
        result = self._results.get(key)
        return result and _with_paths(result, lambda path: str(self.path / path))

    @cached_property
    def _results(self) -> dict[Key, Result]:
        path = self.path / RESULTS
        lines = enumerate(read_bytes(path, MAX_BYTES).split(b"\n")[:-1], 1)  # without a line that a kill cut
        entries = (parse(line, Entry, f"{path}:{number}") for number, line in lines)
        return {(one.texts, one.purpose, one.result.case): one.result for one in entries}

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Only its holder may call the methods below."""
        with self._naming_write_errors(), (self.path / ".lock").open("a") as lock:
            deadline_s = time.monotonic() + LOCK_WAIT_S
            while not try_lock(lock.fileno(), fcntl.LOCK_EX):
                if time.monotonic() > deadline_s:
                    raise ConfigError(f"{self.path}: this run is still running in another process")
                time.sleep(0.02)
            with (self.path / RESULTS).open("a+b") as results:
                results.seek(0)
                results.truncate(results.read().rfind(b"\n") + 1)
            yield

    @contextmanager
    def _naming_write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            elsewhere = error.filename and not Path(error.filename).is_relative_to(self.path)
            if elsewhere or error.errno not in (*NO_ROOM, *NO_LEAVE):
                raise
            remedy = "Make room" if error.errno in NO_ROOM else "Copy it to a place that you can write"
            cause = f"{self.path}: the run can't be written: {error.strerror}"
            raise ZenrigError(f"{cause}. Its results are kept. {remedy}, and go on with --resume") from None

    def create(self, record: RunRecord) -> None:
        write(self.path / RECEIPT, Receipt())
        self.record = record
        self.update()

    def update(self, **changes: Any) -> None:
        """One atomic step. The copies of the texts, which are for people, are written first."""
        record = self.record.model_copy(update=changes)
        for version in record.versions[len(self.record.versions) :]:
            _copy(version.revision.texts, self.version_path(version.number))
        write(self.path / RECORD, record)
        self.record = record
        if best := record.best_version:
            link = self.path / ".best"
            link.unlink(missing_ok=True)
            with suppress(OSError):  # some file systems have no links, and a copy may have made it a folder
                link.symlink_to(self.version_path(best.number).relative_to(self.path))
                link.replace(self.path / "best")

    def add_result(self, key: Key, result: Result) -> None:
        folder = self.attempt_path(key)
        result = _with_paths(result, lambda path: os.path.relpath(folder / path, self.path))
        self._results[key] = result = result.model_copy(update={"case": key[2]})
        with (self.path / RESULTS).open("ab") as file:
            file.write(Entry(texts=key[0], purpose=key[1], result=result).model_dump_json().encode() + b"\n")


def _with_paths(result: Result, changed: Callable[[str], str]) -> Result:
    recording = result.recording and changed(result.recording)
    return result.model_copy(
        update={"pictures": tuple(map(changed, result.pictures)), "recording": recording}
    )


def _copy(texts: Texts, folder: Path) -> None:
    for name, text in {} if misnamed(texts) else texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, text.encode())
