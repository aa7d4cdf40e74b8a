"""The replay runner: take each node through its own journal again, and compare every output."""

import math
import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..config import Document
from ..errors import ConfigError, unknown_name
from ..robot import Robot
from .blueprint import Blueprint, load_blueprints
from .holes import span_of
from .recording import MANIFEST, current_versions, journals, read_setup
from .rerun import Difference, Gap, NodeReport, Recipe, Rerun, Terms
from .setup import Setup

EVERYTHING = Terms()


@dataclass
class Verification:
    nodes: list[NodeReport]
    changed_versions: dict[str, tuple[str | None, str]] = field(default_factory=dict)  # recorded, present
    started_s: float = 0.0  # on the run's clock

    @property
    def outputs(self) -> int:
        return sum(node.outputs for node in self.nodes)

    @property
    def first_difference(self) -> Difference | None:
        return min(
            (node.difference for node in self.nodes if node.difference), key=lambda d: d.time_s, default=None
        )

    @property
    def complete(self) -> bool:
        """Whether every node was replayed to its orderly end."""
        return not any(node.gap or node.cut_short for node in self.nodes)

    @property
    def identical(self) -> bool:
        return self.outputs > 0 and self.first_difference is None

    def explain(self) -> list[str]:
        """The first difference, and what may have caused it."""
        if not (first := self.first_difference):
            return []
        where = f"node {first.node}, step {first.step} at {first.time_s - self.started_s:.3f} s"
        what = f"{first.topic} field {first.field}".strip()
        values = f"recorded {first.recorded!r:.200}, replayed {first.replayed!r:.200}"
        versions = [
            f"The run had {name} {old}; this is {new}." for name, (old, new) in self.changed_versions.items()
        ]
        return [f"First difference: {where}, {what}: {values}", *versions]


def verify(
    folder: Path, code: Path | None = None, nodes: Collection[str] = (), terms: Terms = EVERYTHING
) -> Verification:
    return Replay(folder, code, nodes).run(terms)


class Replay:
    """The robot's own nodes are imported from `code`, or from where they lay.

    `settings` are new values by their dotted paths in the robot file. `NODE.NAME` is short for
    `nodes.NODE.params.NAME`, and so is `NAME` when there is one node.
    """

    def __init__(
        self,
        folder: Path,
        code: Path | None = None,
        nodes: Collection[str] = (),
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        setup, self.manifest = read_setup(folder)
        setup = replace(setup, robot=_with_relative_code(setup.robot, setup.folder))
        if code and not code.is_dir():
            raise ConfigError(f"{code}: not a folder; name the one that holds the robot's own nodes")
        self.folder, self.setup = folder, replace(setup, folder=(code or folder / setup.folder).resolve())
        for path in () if code else _code_files(self.setup):
            if path.is_relative_to(folder.resolve()):
                raise ConfigError(
                    f"{path}: a recording may not bring code of its own; "
                    "if you trust that file, name its folder with --code"
                )
        present = self.manifest.only or setup.robot.nodes_on(setup.robot.on_host)
        if unknown := [name for name in nodes if name not in present]:
            raise ConfigError(f"{folder}: {unknown_name('node', unknown[0], present)}")
        self._names = [name for name in present if name in nodes or not nodes]
        self.blueprints = self._load(self.setup, folder / MANIFEST)
        self._recorded: dict[str, Recipe] = {}
        if settings:
            self._recorded = {name: Recipe(self.setup, each) for name, each in self.blueprints.items()}
            self.setup = replace(self.setup, robot=self._changed(settings))
            self.blueprints = self._load(self.setup, Path("--set"))
        self._found = journals(folder)

    def run(self, terms: Terms) -> Verification:
        return self.verdict([rerun.run() for rerun in self.reruns(terms)], terms)

    def reruns(self, terms: Terms = EVERYTHING) -> Iterator[Rerun]:
        """One for each life of a node that reaches into the time to compare."""
        for name, blueprint in self.blueprints.items():
            lives = [life for life in self._found if life[0] == name]
            for life in lives:
                first, last = span_of(self._found[life][0]), span_of(self._found[life][-1])
                empty = last.from_s > last.to_s
                if empty or (first.from_s <= terms.to_s and last.to_s >= terms.from_s) or len(lives) == 1:
                    yield Rerun(
                        life, self._found, Recipe(self.setup, blueprint), terms, self._recorded.get(name)
                    )

    def verdict(self, reports: list[NodeReport], terms: Terms) -> Verification:
        """`reports` are those of all the reruns for these terms."""
        missing = "its journal is missing"
        reports = reports + [
            NodeReport(*life, gap=missing, gaps=[Gap(None, None, missing)])
            for life in self._lost_lives(reports, terms)
        ]
        pairs = {name: (self.manifest.versions.get(name), now) for name, now in current_versions().items()}
        changed = {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
        return Verification(reports, changed, self.manifest.started_s)

    def _lost_lives(self, reports: list[NodeReport], terms: Terms) -> Iterator[tuple[str, int]]:
        """Those that may have reached into the time to compare. Of several in a row, the first."""
        for name in self.blueprints:
            lost, ended_s = self.manifest.first_lives.get(name, 0), -math.inf
            if not any(report.node == name for report in reports):
                yield name, lost
            elif not self.manifest.only:  # an excerpt holds only the lives of its time
                for (node, number), segments in self._found.items():
                    if node == name:
                        within = ended_s < terms.to_s and span_of(segments[0]).from_s > terms.from_s
                        if number > lost and within:
                            yield name, lost
                        lost, ended_s = number + 1, span_of(segments[-1]).to_s

    def _load(self, setup: Setup, source: Path) -> dict[str, Blueprint]:
        """Only the chosen nodes, so that the others' code and extras need not be here."""
        chosen = setup.robot.model_copy(
            update={"nodes": {name: setup.robot.nodes[name] for name in self._names}}
        )
        return load_blueprints(chosen, Document(source, {}), setup.folder)

    def _changed(self, settings: Mapping[str, Any]) -> Robot:
        data = self.setup.robot.model_dump(mode="json")
        for key, value in settings.items():
            path = key.split(".")
            if path[0] not in Robot.model_fields or len(path) == 1:
                if not (path[0] in self.setup.robot.nodes and path[1:]) and len(self._names) == 1:
                    path = [*self._names, *path]
                if path[0] in self.setup.robot.nodes:
                    path = ["nodes", path[0], "params", *path[1:]]
            if path[0] == "nodes" and path[1:] and path[1] not in self._names:
                raise ConfigError(f"--set {key}: the node {path[1]} is not among those that are replayed")
            part = data
            for name in path[:-1]:
                if not isinstance(part.get(name), dict):
                    part[name] = {}
                part = part[name]
            part[path[-1]] = value
        return Document(Path("--set"), data).validate(Robot)


def _code_files(setup: Setup) -> Iterator[Path]:
    """The Python files that the robot file names, for nodes, drivers or anything else."""
    waiting: list[Any] = [setup.robot.model_dump(mode="json")]
    while waiting:
        if isinstance(value := waiting.pop(), dict | list):
            waiting += value.values() if isinstance(value, dict) else value
        elif isinstance(value, str) and (file := value.partition(":")[0]).endswith(".py"):
            yield (setup.folder / Path(file).expanduser()).resolve()


def _with_relative_code(robot: Robot, folder: Path) -> Robot:
    """A robot file that extends another names that one's Python files by their whole paths."""

    def relative(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: relative(each) for key, each in value.items()}
        if isinstance(value, list):
            return [relative(each) for each in value]
        is_code = isinstance(value, str) and re.fullmatch(r"/.*\.py(:\w+)?", value)
        return os.path.relpath(value, folder) if is_code and folder.is_absolute() else value

    data = robot.model_dump(mode="json")
    return robot if (changed := relative(data)) == data else Robot.model_validate(changed)
