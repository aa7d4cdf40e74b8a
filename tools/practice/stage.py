"""The robot that practises, and what its world has to offer a task."""

from dataclasses import dataclass
from typing import Any

from ...core.agent.grammar_names import Reading
from ...core.agent.settings import AgentSpec
from ...core.agent.situation import Situation
from ...core.agent.wording import words_of
from ...core.robot import Kind
from ...core.skills.registry import Skill
from ...core.table import Item
from ...core.world import Landmarks
from .task import Author, Task, anchored

UNDISTURBED_M = 0.005
ARM, BASE, FETCHER, WEEDER = "so101", "rover", "fetcher", "weeder"
# Of simulated time: for a start, and for each item that must move.
TIMEOUTS_S = {"arm": (30, 45), "base": (180, 0), "weeder": (300, 0), "both": (120, 180)}


@dataclass(frozen=True)
class Stage:
    robot: str  # as a scenario names it
    kind: Kind
    offer: dict[str, Skill]
    landmarks: Landmarks
    items: tuple[Item, ...]  # the world's own
    agent: AgentSpec

    @classmethod
    def of(cls, robot: str) -> "Stage":
        robot = anchored("robot", robot)
        idle = Task.of("wait", {"robot": robot}, "user")
        setup, items = idle.scenario.stack.setup, idle.scenario.items
        return cls(robot, setup.robot.kind, idle.offer, setup.world.site.landmarks, items, setup.robot.agent)

    def task(self, sentence: str, settings: dict[str, Any], author: Author) -> Task:
        """`settings` has a scenario's `success`, and may have its `items`."""
        start_s, each_s = TIMEOUTS_S[self.kind]
        usual = {
            "robot": self.robot,
            "timeout_s": start_s + each_s * len(settings["success"].get("items", ())),
        }
        usual |= {"start": "random"} if self.kind in ("base", "both") else {}  # a weeder begins at its bed
        return Task.of(sentence, usual | settings, author).check()

    def names_a_place(self, sentence: str) -> bool:
        reading = Reading(Situation(landmarks=self.landmarks))
        return any(map(reading.known_place, reading.joined(words_of(sentence)).split()))


def usual_stage(sentence: str) -> Stage:
    """An arm, unless the sentence names weeds or a place: then a base, with an arm if it names a thing."""
    words = {word.removesuffix("s") for word in words_of(sentence).split()}
    if words & {"weed", "weeding", "hoe"}:
        return Stage.of(WEEDER)
    handles = words & {"cube", "block", "cylinder"}
    stage = Stage.of(FETCHER if handles else BASE)
    drives = not handles and words & {"go", "drive", "navigate"}
    return stage if drives or stage.names_a_place(sentence) else Stage.of(ARM)
