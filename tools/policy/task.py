"""The task of a scenario, read from how its items must end, and that scenario with the expert at work."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ...core.errors import ConfigError
from ..scenarios.file import Scenario, load_scenario


@dataclass(frozen=True)
class Task:
    kind: Literal["lift", "insert"]
    item: str
    target: str | None  # what the item goes into
    instruction: str
    height_m: float = 0.0

    def demonstration(self) -> dict[str, Any]:
        """The step of a scenario."""
        how = {"into": self.target} if self.target else {"height_m": self.height_m}
        return {"demonstrate": {"item": self.item, **how}}


def task_of(scenario: Scenario) -> Task:
    endings = scenario.settings.success.items
    if scenario.stack.setup.robot.kind == "arm" and len(endings) == 1:
        ((item, ending),) = endings.items()
        if ending.lifted_m:
            return Task("lift", item, None, f"lift the {item}", ending.lifted_m)
        if port := ending.seated_in:
            return Task("insert", item, port, f"plug the {item} into the {port}")
    raise ConfigError(
        f"{scenario.name} is neither a lift nor an insertion: "
        "it needs an arm on a table, and one item under `success.items`, with `lifted_m` or `seated_in`"
    )


def load_with_expert(
    file: str | Path, robot: str | None = None, changes: dict[str, Any] | None = None
) -> Scenario:
    step = task_of(load_scenario(file, robot, changes)).demonstration()
    return load_scenario(file, robot, {**(changes or {}), "nodes.expert": {}, "steps": [step]})
