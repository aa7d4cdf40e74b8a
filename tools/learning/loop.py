"""Try the best version, have it revised, and accept the revision only on cases that neither has met.

Every step ends in one atomic change of the run's record, and what a step has tried or asked is in the
folder. So to resume is to start the loop again.
"""

from collections.abc import Sequence
from typing import Any

from ...core.errors import ZenrigError
from ..scenarios.comparison import wilson_interval
from ..terminal import many
from .budget import CapReached
from .folder import misnamed
from .models import ModelFailed
from .record import GOOD, NOTHING_LEFT, Measurement, RunRecord, Tally, Version
from .run import Run
from .subject import Past, Purpose, Result, Revision, Subject, Verdict, merit


def learn(run: Run, subject: Subject) -> RunRecord:
    """A cap or a failed model ends it with that state, and the best version so far is still measured."""
    loop, endings = _Loop(run, subject), []
    for step in (loop.improve, loop.measure):
        try:
            step()
        except (CapReached, ModelFailed) as error:
            endings.append(error)
    if endings:
        run.end(*endings)
    else:
        run.folder.update(state="done", reason=run.record.settled or "it was only measured")
    run.budget.save_time()
    return run.record


class _Loop:
    def __init__(self, run: Run, subject: Subject) -> None:
        self.run, self.subject, self.folder = run, subject, run.folder

    def improve(self) -> None:
        run = self.run
        if not run.record.versions:
            self._add(self.subject.first(), None)
        while run.record.caps.rounds and not run.record.settled:
            if run.record.rounds >= (rounds := run.record.caps.rounds):
                raise CapReached(f"the cap of {many(rounds, 'round')} (--rounds)")
            self._play_round()

    def measure(self) -> None:
        """Once for a version. If a resumed run finds a better one, that gets cases of its own."""
        record = self.run.record
        if (best := record.best_version) is None or record.final:
            return
        self.run.budget.hold_back(0)
        results = self._attempt(best, "final", best.number)
        tally = Tally.of("final", best.number, results)
        final = Measurement(
            **tally.model_dump(),
            version=best.number,
            ci95=wilson_interval(tally.passed, tally.total),
            good=self.subject.good_enough(results),
        )
        self.folder.update(measurements=(*record.measurements, final))

    def _play_round(self) -> None:
        run, subject, best = self.run, self.subject, self.run.record.best_version
        if best:
            practised = self._try(best, "practice")
            run.budget.hold_back(len(subject.cases("final", best.number)))
            if subject.good_enough(practised):
                if subject.good_enough(self._try(best, "recheck")):
                    return self._end_round(settled=GOOD)
                if subject.cases("practice", run.round + 1) != subject.cases("practice", run.round):
                    return self._end_round()  # other cases may show a failure to learn from
        if run.record.versions[-1].round < run.round:
            run.budget.check_time()
            history = [self._past(version) for version in run.record.versions]
            revision = subject.revise(history[best.number - 1 if best else -1], history)
            if revision is None:
                return self.folder.update(settled=NOTHING_LEFT)
            self._add(revision, best)
        new = run.record.versions[-1]
        return self._judge(new, best) if new.verdict == "trying" else self._end_round()

    def _judge(self, new: Version, best: Version | None) -> None:
        subject, practised = self.subject, self._try(new, "practice")
        if best is None:
            return self._decide(new, "accepted", "it is the first that can be tried")
        old = self._try(best, "practice")
        if subject.regressed(practised, old):
            return self._decide(new, "rejected", f"in practice {_against(practised, old, best)}")
        fresh, fresh_old = self._try(new, "recheck"), self._try(best, "recheck")
        why = f"on fresh cases {_against(fresh, fresh_old, best)}"
        if not subject.accepts(fresh, fresh_old, practised_better=merit(practised) > merit(old)):
            return self._decide(new, "reverted" if merit(fresh) < merit(fresh_old) else "rejected", why)
        good = subject.good_enough(practised) and subject.good_enough(fresh)
        return self._decide(new, "accepted", why, GOOD if good else "")

    def _add(self, revision: Revision, parent: Version | None) -> None:
        versions = self.run.record.versions
        same = (
            f"it is the same as version {parent.number}"
            if parent and parent.revision.texts == revision.texts
            else ""
        )
        flaw = revision.invalid or misnamed(revision.texts) or same
        version = Version(
            number=len(versions) + 1,
            round=self.run.round,
            parent=parent and parent.number,
            revision=revision.model_copy(update={"invalid": flaw}),
            verdict="invalid" if flaw else "trying" if versions else "first",
            why=flaw,
        )
        self.folder.update(versions=(*versions, version))
        if flaw:
            self.run.note(f"Version {version.number} is invalid: {flaw}")

    def _decide(self, new: Version, verdict: Verdict, why: str, settled: str = "") -> None:
        self._end_round(versions=self._changed(new, verdict=verdict, why=why), settled=settled)
        self.run.note(f"Version {new.number} is {verdict}: {why}")

    def _end_round(self, **changes: Any) -> None:
        self.folder.update(rounds=self.run.round, **changes)

    def _try(self, version: Version, purpose: Purpose) -> list[Result]:
        round = self.run.round
        results = self._attempt(version, purpose, round)
        tally, tallies = (
            Tally.of(purpose, round, results),
            self.run.record.versions[version.number - 1].tallies,
        )
        if tally not in tallies:
            self.folder.update(versions=self._changed(version, tallies=(*tallies, tally)))
            self.run.note(
                f"Round {round}, version {version.number}, {purpose}: {tally}, score {tally.score:.2f}"
            )
        return results

    def _attempt(self, version: Version, purpose: Purpose, round: int) -> list[Result]:
        cases, record = self.subject.cases(purpose, round), self.run.record
        if not cases:
            raise ZenrigError(f"there are no {purpose} cases")
        for tally in (tally for one in record.versions for tally in record.tallies_of(one)):
            may_repeat = purpose == tally.purpose and (purpose == "practice" or round == tally.round)
            if not may_repeat and (met := set(cases) & set(tally.cases)):
                raise ZenrigError(
                    f"the {purpose} case {min(met)} is not fresh: it was a {tally.purpose} case"
                )
        return self.run.attempt(self.subject, [(version.revision.texts, case) for case in cases], purpose)

    def _changed(self, version: Version, **changes: Any) -> tuple[Version, ...]:
        versions = self.run.record.versions
        return tuple(
            one.model_copy(update=changes) if one.number == version.number else one for one in versions
        )

    def _past(self, version: Version) -> Past:
        tally = version.newest("practice")
        results = self.folder.results_of(version, tally) if tally else []
        return Past(version.number, version.revision, version.verdict, results)


def _against(new: Sequence[Result], old: Sequence[Result], best: Version) -> str:
    ours, theirs = (sum(one.passed for one in results) for results in (new, old))
    text = f"it passed {ours} of {len(new)}, and version {best.number} passed {theirs}"
    if len({one.weight for one in new}) > 1:
        return f"{text}; by weight, {merit(new).rate:.0%} and {merit(old).rate:.0%}"
    gain = merit(new).score - merit(old).score
    return f"{text}; its score differs by {gain:+.2g}" if ours == theirs and gain else text
