"""The cases file: what an agent is asked, and what must come of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from ...core.agent.task import MAX_ANSWER
from ...core.config import Config, Document
from ...core.errors import ConfigError, unknown_name
from ...core.messages.agent import Outcome

MAX_CASES = 1000
HOLD_OUT_EVERY, HOLD_OUT_FROM = 4, 8
JUDGES = ("exact", "contains", "contains_all", "json", "function", "scenario")
KEYS = ("name", "input", "weight", "held_out", "outcome", *JUDGES)

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_ANSWER)]


class Case(Config):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
    input: Words | None = None  # None: the scenario's own steps
    weight: Annotated[float, Field(ge=1e-3, le=1e6)] = 1.0
    held_out: bool = False  # no model that revises sees it
    outcome: Outcome | None = None  # None: any good one
    exact: Words | None = None
    contains: Words | None = None
    contains_all: Annotated[tuple[Words, ...], Field(min_length=1)] | None = None
    json_match: dict[str, Any] | list[Any] | None = None  # the file's `json`, which is a method in pydantic
    function: Words | None = None
    scenario: Words | None = None


class _File(Config):
    version: Literal["1"] = "1"
    robot: Words | None = None
    cases: Annotated[tuple[dict[str, Any], ...], Field(min_length=1, max_length=MAX_CASES)]


@dataclass(frozen=True)
class Cases:
    document: Document
    robot: str | None
    by_name: dict[str, Case]

    @property
    def folder(self) -> Path:
        return self.document.path.parent

    def error(self, case: Case, key: str, text: str) -> ConfigError:
        return self.document.error(("cases", list(self.by_name).index(case.name), key), text)


def parse_cases(path: Path, text: str) -> Cases:
    """An answer such as 007, 1.50 or true stays as it is written. Only under `json` do values have types."""
    document = Document.parse(path, text.encode(), as_text=True)
    file, typed = document.validate(_File), Document.parse(path, text.encode()).data["cases"]
    chooses = len(file.cases) < HOLD_OUT_FROM or any("held_out" in entry for entry in file.cases)
    cases: dict[str, Case] = {}
    for index, entry in enumerate(file.cases):
        at, number = ("cases", index), index + 1
        if odd := next((key for key in entry if key not in KEYS), None):
            raise document.error((*at, odd), unknown_name("key", odd, KEYS))
        if not entry.keys() & JUDGES:
            raise document.error(at, f"this case has no judge; give it one of {', '.join(JUDGES)}")
        if not entry.keys() & {"input", "scenario"}:
            raise document.error(at, "this case needs an `input` or a `scenario`")
        data = {"name": f"case {number}", "held_out": not chooses and number % HOLD_OUT_EVERY == 0} | entry
        if data.pop("json", None) is not None:
            data["json_match"] = typed[index]["json"]
            if not isinstance(data["json_match"], dict | list):
                raise document.error((*at, "json"), 'json: expected an object or a list, such as {"bay": 3}')
        case = document.validate_part(Case, data, at)
        if case.name in cases:
            raise document.error((*at, "name"), f"another case has the name {case.name!r}")
        cases[case.name] = case
    return Cases(document, file.robot, cases)
