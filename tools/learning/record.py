"""What a run's folder says of the run: its versions, how each fared, and how it ended."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Literal, Self

from pydantic import JsonValue, model_validator
from pydantic_core import to_json

from ...core.agent.replies import Completion
from ...core.errors import ConfigError
from .budget import Caps
from .stored import Format
from .subject import Purpose, Result, Revision, Stored, Texts, Verdict, merit

# done: good enough, or nothing was left to try; capped and failed can be resumed, as can an interrupted run
State = Literal["running", "interrupted", "done", "capped", "failed"]

GOOD = "it is good enough in practice and on fresh cases"
NOTHING_LEFT = "nothing was left to try"


def digest(value: object) -> str:
    return sha256(to_json(value)).hexdigest()[:16]


def texts_digest(texts: Texts) -> str:
    return digest(sorted(texts.items()))


class Tally(Stored):
    """One version on the cases of one purpose and round."""

    purpose: Purpose
    round: int
    cases: tuple[str, ...]
    passed: int
    rate: float  # weighted, as is the score
    score: float

    @classmethod
    def of(cls, purpose: Purpose, round: int, results: Sequence[Result]) -> "Tally":
        cases, passed = tuple(one.case for one in results), sum(one.passed for one in results)
        return cls(purpose=purpose, round=round, cases=cases, passed=passed, **merit(results)._asdict())

    @property
    def total(self) -> int:
        return len(self.cases)

    def __str__(self) -> str:
        return f"{self.passed} of {self.total}"


class Measurement(Tally):
    """On cases that took no part in any choice. The interval is of `passed` in `total`."""

    version: int
    ci95: tuple[float, float]
    good: bool  # by the subject's standard


class Version(Stored):
    number: int
    round: int
    parent: int | None  # the best version when it was made
    revision: Revision
    verdict: Verdict
    why: str = ""
    tallies: tuple[Tally, ...] = ()

    def newest(self, purpose: Purpose) -> Tally | None:
        return next((tally for tally in reversed(self.tallies) if tally.purpose == purpose), None)


class Exchange(Format):
    """One request to a model, and its reply."""

    role: str
    model: str
    round: int
    system: str
    parts: tuple[str, ...]
    tools: tuple[str, ...]
    reply: Completion
    waited_s: float


class RunRecord(Format):
    kind: str
    title: str
    started: str  # ISO 8601, with its zone
    settings: dict[str, JsonValue]  # all that its command needs to make the subject again
    models: dict[str, dict[str, JsonValue]]  # by role, as a robot file's `agent` section
    caps: Caps = Caps()
    state: State = "running"
    reason: str = ""
    rounds: int = 0  # that are over
    settled: str = ""  # why no more rounds are needed
    versions: tuple[Version, ...] = ()
    measurements: tuple[Measurement, ...] = ()

    @model_validator(mode="after")
    def _counts_its_versions(self) -> Self:
        for number, version in enumerate(self.versions, 1):
            if version.number != number or not 0 <= (version.parent or 0) < number:
                raise ValueError(f"version {version.number} is out of order")
        return self

    @property
    def best_version(self) -> Version | None:
        """None until there is one that can be tried."""
        return next((one for one in reversed(self.versions) if one.verdict in ("first", "accepted")), None)

    @property
    def final(self) -> Measurement | None:
        """Of the best version."""
        best = self.best_version
        return next((one for one in self.measurements if best and one.version == best.number), None)

    @property
    def succeeded(self) -> bool:
        """The best version is measured, and was good enough there or in practice and on fresh cases."""
        return self.final is not None and (self.final.good or self.settled == GOOD)

    def version(self, number: int) -> Version:
        if not 1 <= number <= len(self.versions):
            raise ConfigError(f"there is no version {number}; this run has {len(self.versions)}")
        return self.versions[number - 1]

    def compared_with(self, version: Version, chosen: int | None) -> Version | None:
        """By default, the one that it was made from."""
        number = version.parent if chosen is None else chosen
        return None if number is None else self.version(number)

    def tallies_of(self, version: Version) -> list[Tally]:
        return [*version.tallies, *(one for one in self.measurements if one.version == version.number)]
