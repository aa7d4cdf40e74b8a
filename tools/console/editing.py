"""The editor's draft between the world's file and the running stack."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...core import world_edit
from ...core.errors import ConfigError
from ...core.files import write_atomically
from ...core.messages import topics
from ...core.runtime.home import edited_worlds
from .draft import Draft, Layer, distance_to_line
from .source import Running


class Editing:
    """All pages share one, and a copy lies in the run's folder. So no closed tab or crash loses an edit."""

    def __init__(self, running: Running) -> None:
        if running.status.get("role"):
            raise ConfigError("this robot's map lies on its own computer; edit it in the console there")
        if not running.status["world_file"]:
            raise ConfigError(
                "this map has no folder to edit yet; save it, and start the robot with `--map FOLDER`, "
                "and with `--mapping` too if it is to map on"
            )
        self._running = running
        self._original = Path(running.status["world_file"])
        self._copy = running.folder.scratch / "draft.json"
        self.target = world_edit.edited_path(self._original, edited_worlds())
        self.draft = Draft(world_edit.read_layer(self.current))
        with suppress(FileNotFoundError):
            self.draft.saved, self.draft.layer = json.loads(self._copy.read_bytes())
        self._copied = (self.draft.saved, self.draft.layer)

    @property
    def current(self) -> Path:
        return world_edit.current_path(self._original, edited_worlds())

    def follow_file(self) -> None:
        self.draft.follow(world_edit.read_layer(self.current))

    def keep_copy(self) -> None:
        if (state := (self.draft.saved, self.draft.layer)) != self._copied:
            self._copied = state
            with suppress(OSError):
                write_atomically(self._copy, json.dumps(state).encode(), durable=False)

    def check_robot_is_clear(self) -> None:
        estimate, draft = self._running.latest(topics.POSE, 1.0), self.draft
        if estimate and estimate.state == "tracking":
            for wall in (wall for wall in draft.layer["walls"] if wall not in draft.saved["walls"]):
                gap_m = (
                    distance_to_line(np.array(wall["points"]) - estimate.pose[:2]) - wall["thickness_m"] / 2
                )
                if gap_m < self._running.setup.robot.body.turning_radius_m:
                    raise ConfigError("a new wall runs through the robot; move the wall or the robot")

    def write(self, layer: Layer, based_on: Layer) -> Layer:
        """The layer as the file now has it. This is slow on a large map, and touches no draft."""
        return world_edit.read_layer(world_edit.save_layer(self._original, edited_worlds(), layer, based_on))
