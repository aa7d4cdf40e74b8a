"""The gate: a pass counts only when repeated samples clear an overall rate and a rate for each case."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from ...core.config import Config
from ..learning.subject import Result, merit

Rate = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class Tally:
    case: str
    weight: float
    passes: int
    samples: int
    clears: bool
    reason: str  # of its first failure


@dataclass(frozen=True)
class Ruling:
    rate: float  # weighted
    cases: list[Tally]
    complaints: list[str]


class Gate(Config):
    samples: Annotated[int, Field(ge=2, le=100)] = 5
    rate: Rate = 0.9
    case_rate: Rate = 0.8

    def ruling(self, results: Sequence[Result]) -> Ruling:
        by_case: dict[str, list[Result]] = {}
        for result in results:
            by_case.setdefault(case_of(result.case), []).append(result)
        tallies = [self._tally(name, own) for name, own in by_case.items()]
        rate, complaints = merit(results).rate, []
        if rate < self.rate:
            complaints.append(f"the overall rate of {rate:.1%} is under {self.rate:.1%}")
        if low := [tally.case for tally in tallies if not tally.clears]:
            more = f" and {len(low) - 5} more" if len(low) > 5 else ""
            complaints.append(
                f"the rate of {', '.join(map(repr, low[:5]))}{more} is under {self.case_rate:.1%}"
            )
        return Ruling(rate, tallies, complaints)

    def _tally(self, name: str, results: Sequence[Result]) -> Tally:
        passes = sum(result.passed for result in results)
        reason = next((result.reason for result in results if not result.passed), "")
        return Tally(
            name, results[0].weight, passes, len(results), passes / len(results) >= self.case_rate, reason
        )


def sample_name(case: str, draw: str) -> str:
    """What the learning loop calls a case is one sample here."""
    return f"{case} @{draw}"


def case_of(sample: str) -> str:
    return sample.rpartition(" @")[0]
