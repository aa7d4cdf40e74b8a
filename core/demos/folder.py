"""A folder of demonstrations: a file for each episode, and the split and smoothing that apply to them all."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from ..config import Config, Document, Model, first_problem
from ..errors import ConfigError, ZenrigError, unknown_name
from ..files import write_atomically
from ..inputs import namesake
from .episode import Episode, Facts
from .episode_file import pack, read_duration_s, read_episode, read_facts
from .smoothing import smoothed

SUFFIX = ".episode"
SETTINGS, REMOVED = "demos.json", "removed"
SPLITS = ("train", "test")


class Settings(Config):
    version: Literal[1] = 1
    test_demonstrators: tuple[str, ...] = ()
    smoothing_s: Annotated[float, Field(ge=0, le=1)] = 0.0  # the Gaussian's sigma

    def split_of(self, facts: Facts) -> str:
        return "test" if facts.demonstrator in self.test_demonstrators else "train"


class Demos:
    """Several processes may read and write one folder at once. The first `add` makes it."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)

    def names(self, split: str | None = None) -> list[str]:
        """In the order of recording."""
        if not self.path.is_dir():
            cause = "is not a folder" if self.path.exists() else f"no such folder{namesake(self.path)}"
            raise ConfigError(f"{self.path}: {cause}")
        names = _names_in(self.path)
        if split is None:
            return names
        if split not in SPLITS:
            raise ConfigError(unknown_name("split", split, SPLITS))
        settings = self.settings()
        return [name for name in names if settings.split_of(self.facts(name)) == split]

    def facts(self, name: str) -> Facts:
        return read_facts(self.file(name))

    def duration_s(self, name: str) -> float:
        return read_duration_s(self.file(name))

    def load(self, name: str, *, raw: bool = False) -> Episode:
        """With the folder's smoothing, unless `raw`."""
        episode = read_episode(self.file(name))
        if raw or not (sigma_s := self.settings().smoothing_s):
            return episode
        return replace(episode, actions=smoothed(episode.actions, sigma_s))

    def file(self, name: str) -> Path:
        """`7` and `000007.episode` name `000007` too."""
        for stem in (name, name.removesuffix(SUFFIX), name.zfill(6)):
            if "/" not in stem and os.path.lexists(file := self.path / f"{stem}{SUFFIX}"):
                return file
        names = self.names()
        held = f"it has {names[0]} to {names[-1]}" if names else "it has none"
        raise ConfigError(f"{self.path}: no episode {name!r:.60}; {held}")

    def prepare(self) -> None:
        """Make the folder, or refuse it before anyone has demonstrated anything."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ConfigError(f"{self.path}: can't be made a folder: {error.strerror}") from None
        if not os.access(self.path, os.W_OK):
            raise ConfigError(f"{self.path}: no permission to write there")

    def add(self, episode: Episode) -> str:
        """Returns its name: a number that no episode here has had."""
        content = pack(episode)
        self.prepare()
        with self._writing():
            taken = _names_in(self.path) + _names_in(self.path / REMOVED)
            name = f"{max((int(name) for name in taken if name.isdecimal()), default=0) + 1:06}"
            write_atomically(self.path / f"{name}{SUFFIX}", content)
        return name

    def mark(self, name: str, **changes: Any) -> Facts:
        """Change some of an episode's facts."""
        file = self.file(name)
        with self._writing():
            episode = read_episode(file)
            facts = validated(Facts, episode.facts.model_dump() | changes)
            write_atomically(file, pack(replace(episode, facts=facts)))
        return facts

    def remove(self, name: str) -> Path:
        """Move it into a subfolder, from which it can be moved back."""
        file = self.file(name)
        with self._writing():
            (self.path / REMOVED).mkdir(exist_ok=True)
            target = self.path / REMOVED / file.name
            while target.exists():
                target = target.with_stem(f"{target.stem}-again")
            return file.rename(target)

    def settings(self) -> Settings:
        file = self.path / SETTINGS
        return Document.read(file).validate(Settings) if file.exists() else Settings()

    def set(self, **changes: Any) -> Settings:
        self.names()
        with self._writing():
            settings = validated(Settings, self.settings().model_dump() | changes)
            write_atomically(self.path / SETTINGS, settings.model_dump_json(indent=2).encode())
        return settings

    @contextmanager
    def _writing(self) -> Iterator[None]:
        folder = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        except OSError as error:
            raise ZenrigError(f"{self.path}: can't write there: {error.strerror}") from None
        finally:
            os.close(folder)


def validated(model: type[Model], data: dict[str, Any]) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise ConfigError(first_problem(error)[1]) from None


def _names_in(folder: Path) -> list[str]:
    """Less the hidden `._` files that macOS leaves on a memory stick."""
    return sorted(file.stem for file in folder.glob(f"*{SUFFIX}") if not file.name.startswith("."))
