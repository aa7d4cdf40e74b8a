"""What the loop improves, and the values that pass between the two."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

Texts = Mapping[str, str]  # a version: the contents of a few files, by their relative names
Purpose = Literal["practice", "recheck", "final", "search"]
Verdict = Literal["first", "trying", "accepted", "rejected", "reverted", "invalid"]


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Result(Stored):
    """How one version did on one case."""

    case: str
    passed: bool
    weight: Annotated[float, Field(gt=0)] = 1.0
    score: Annotated[float, Field(ge=0, le=1)] = 0.0  # how near it came; by default 1 if it passed
    reason: str = ""
    line: int | None = None  # that failed, in the version's first text
    details: dict[str, JsonValue] = {}
    pictures: tuple[str, ...] = ()  # paths of JPEG or PNG files in the attempt's folder
    recording: str | None = None  # a path in the attempt's folder

    @model_validator(mode="before")
    @classmethod
    def _scores_a_pass(cls, data: Any) -> Any:
        return {"score": float(bool(data.get("passed")))} | data if isinstance(data, dict) else data


class Revision(Stored):
    """A new version, and why it was made."""

    texts: dict[str, str]
    diagnosis: str = ""
    reasons: tuple[str, ...] = ()
    invalid: str = ""  # why it can't be tried; it is kept, and its round is spent
    memory: JsonValue = None  # for later revisions, which may come after a resume


@dataclass(frozen=True)
class Attempt:
    """One version on one case."""

    texts: Texts
    case: str
    purpose: Purpose
    folder: Path  # for pictures and a recording; it does not exist yet


@dataclass(frozen=True)
class Past:
    """A version as its reviser may know it: with no result of a recheck."""

    number: int
    revision: Revision
    verdict: Verdict
    results: Sequence[Result]  # on the newest practice cases that it met

    @property
    def texts(self) -> Texts:
        return self.revision.texts

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if not result.passed]


class Merit(NamedTuple):
    """Weighted means. As a tuple it compares by passes first, and then by score."""

    rate: float
    score: float


def merit(results: Sequence[Result]) -> Merit:
    total = sum(one.weight for one in results) or 1.0
    rate = sum(one.weight * one.passed for one in results) / total
    return Merit(round(rate, 9), round(sum(one.weight * one.score for one in results) / total, 9))


class Subject(ABC):
    """It has no loop, budget, retry or resume of its own: it asks models and tries things through its Run.

    After a kill, only the call that was cut off is made again. What that call had asked and tried comes
    from the folder, as long as it asks the same again.
    """

    @abstractmethod
    def first(self) -> Revision: ...

    @abstractmethod
    def cases(self, purpose: Purpose, round: int) -> Sequence[str]:
        """Names of cases, the same at each call. Rounds count from 1.

        A final measurement has the number of its version for a round.

        Practice cases may repeat. A recheck or final case must be named by no other purpose or round.
        """

    @abstractmethod
    def evaluate(self, attempts: Sequence[Attempt]) -> Iterator[Result]:
        """A result for each, in their order and as soon as it is there. A cap closes the generator."""

    @abstractmethod
    def revise(self, best: Past, history: Sequence[Past]) -> Revision | None:
        """`history` has every version so far, oldest first. None: there is nothing left to try."""

    def good_enough(self, results: Sequence[Result]) -> bool:
        return all(result.passed for result in results)

    def regressed(self, new: Sequence[Result], old: Sequence[Result]) -> bool:
        """On the same practice cases. Such a version gets no recheck."""
        return merit(new).rate < merit(old).rate

    def accepts(self, new: Sequence[Result], old: Sequence[Result], *, practised_better: bool) -> bool:
        """On the same fresh cases. Practice only breaks a tie."""
        return merit(new) > merit(old) or (merit(new) == merit(old) and practised_better)
