"""Practice with no model: each revision is the program with better values for its tunable constants."""

import math
from collections.abc import Sequence
from functools import lru_cache

from ...core.errors import ConfigError
from ...core.programs.program import Program
from ...core.programs.tunables import Tunable, tunables, with_values
from ..learning.run import Run
from ..learning.subject import Past, Result, Revision, Stored, merit
from .climb import Generation, Point, climb
from .episodes import PROGRAM, Episodes, Layouts
from .task import Task

ROUND = 5  # generations at least, from one revision to the next
DIGITS = 3  # a value is written to a thousandth of its range, or finer


class Memory(Stored):
    generation: int = 0  # that the climb had reached
    settled: bool = False


def searchable(program: Program) -> tuple[Tunable, ...]:
    if not (found := tunables(program)):
        raise ConfigError(
            f"{program.name}: there is nothing to search; "
            "declare a constant as NAME = tunable(0.02, low=0.0, high=0.05)"
        )
    return found


class Search(Episodes):
    """It stores no optimiser. After a resume the climb runs again, on the results that the folder has."""

    def __init__(self, task: Task, run: Run, layouts: Layouts | None, source: str) -> None:
        super().__init__(task, run, layouts)
        self._source, self._tunables = source, searchable(Program(source, PROGRAM))
        if flaw := self.flaw(source):
            raise ConfigError(flaw)
        self._start = tuple((each.value - each.low) / (each.high - each.low) for each in self._tunables)
        self._texts = lru_cache(maxsize=4)(self._written)
        self._generations = climb(self._start, self._try, self.layouts.seed)

    def first(self) -> Revision:
        return Revision(texts={PROGRAM: self._source})

    def revise(self, best: Past, history: Sequence[Past]) -> Revision | None:
        done = _memory(history[-1].revision).generation
        found = None
        for generation in self._generations:
            if generation.number <= done:
                continue
            self.run.note(f"Generation {generation.number}: {_told(generation)}")
            is_new = self._texts(generation.mean) != best.texts
            if generation.settled:
                return self._revision(generation, generation.number, best) if is_new else None
            if generation.best_yet and is_new:
                found = generation
            if found and generation.number >= done + ROUND:
                return self._revision(found, generation.number, best)
        return None

    def good_enough(self, results: Sequence[Result]) -> bool:
        """Only once the climb is over: a program that fails one layout in thirty often passes 24."""
        record = self.run.record
        standing = [one for one in record.versions if one.verdict in ("first", "trying", "accepted")][-1]
        return super().good_enough(results) and bool(record.settled or _memory(standing.revision).settled)

    def accepts(self, new: Sequence[Result], old: Sequence[Result], *, practised_better: bool) -> bool:
        """A tie goes to the new version, which did better on the search's many layouts."""
        return merit(new) >= merit(old)

    def _try(self, tries: Sequence[tuple[Point, int]]) -> list[Result]:
        pairs = []
        for point, layout in tries:
            block, index = divmod(layout, self.layouts.practice)
            pairs.append((self._texts(point), self.cases("search", block + 1)[index]))
        return self.run.attempt(self, pairs, "search")

    def _written(self, point: Point) -> dict[str, str]:
        moved = zip(self._tunables, point, self._start, strict=True)
        values = {each.name: _value(each, share) for each, share, began in moved if share != began}
        return {PROGRAM: with_values(self._source, values)}

    def _revision(self, found: Generation, reached: int, best: Past) -> Revision:
        texts = self._texts(found.mean)
        pairs = zip(tunables(best.texts[PROGRAM]), tunables(texts[PROGRAM]), strict=True)
        return Revision(
            texts=texts,
            diagnosis=f"In generation {found.number} of the search, {_told(found)}.",
            reasons=tuple(_change(old, new) for old, new in pairs if old.value != new.value),
            memory=Memory(generation=reached, settled=found.settled).model_dump(),
        )


def _memory(revision: Revision) -> Memory:
    return Memory.model_validate(revision.memory or {})


def _value(tunable: Tunable, share: float) -> float:
    span = tunable.high - tunable.low
    return round(tunable.low + share * span, DIGITS - math.floor(math.log10(span))) + 0.0  # never -0.0


def _told(generation: Generation) -> str:
    results = generation.results
    passed, score = sum(result.passed for result in results), merit(results).score
    return f"its mean passed {passed} of {len(results)} new layouts, with a score of {score:.2f}"


def _change(old: Tunable, new: Tunable) -> str:
    return f"{new.name} from {old.value:g} to {new.value:g}"
