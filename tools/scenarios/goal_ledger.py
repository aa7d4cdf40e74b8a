"""Whether every goal on the bus ends, and with one result."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...core.messages.goal import GoalRequest, GoalStatus
from ...core.messages.topic import TABLE
from ...core.runtime.goals import RENEW_S
from .braking import Watch

Life = tuple[str, int]  # a node's name and incarnation


class GoalLedger:
    """A server that dies owes no result: its client gives one, and ceases to ask."""

    def __init__(self, watch: Watch, lives: Callable[[Life], bool]) -> None:
        self._lives = lives
        self._asked_s: dict[tuple[str, str], float] = {}  # by goal and id, while there is no result
        self._serving: set[tuple[str, str, Life]] = set()
        self._results: dict[tuple[str, str, Life], tuple[str, str]] = {}
        self._ids: set[tuple[str, str]] = set()
        self._contradictions: dict[str, None] = {}
        for name, topic in tuple(TABLE.items()):
            if issubclass(topic.schema, GoalRequest):
                watch(topic, partial(self._note_request, name))
                watch(TABLE[f"{name}_status"], partial(self._note_status, name))

    def __len__(self) -> int:
        return len(self._ids)

    def unfinished(self, now_s: float) -> list[str]:
        asked = {goal for (goal, _), at_s in self._asked_s.items() if now_s - at_s < 2 * RENEW_S}
        return sorted(asked | {goal for goal, _, server in self._serving if self._lives(server)})

    def complaints(self, now_s: float) -> list[str]:
        return [*self._contradictions, *(f"{goal} has no result" for goal in self.unfinished(now_s))]

    def _note_request(self, goal: str, asked: GoalRequest[Any]) -> None:
        self._ids.add((goal, asked.id))
        self._asked_s[goal, asked.id] = asked.stamp_s

    def _note_status(self, goal: str, status: GoalStatus[Any]) -> None:
        if not status.sender or (goal, status.id) not in self._ids:  # an id that was damaged on its way
            return
        key, result = (goal, status.id, status.sender[:2]), (status.state, status.text)
        if status.state == "running":
            self._serving.add(key)
            return
        self._serving.discard(key)
        self._asked_s.pop(key[:2], None)
        if (first := self._results.setdefault(key, result)) != result:
            self._contradictions[f"{goal} had two results, {first} and {result}"] = None
