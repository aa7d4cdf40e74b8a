"""The results of `zenrig doctor` and `zenrig conform`, and how they are printed."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

State = Literal["ok", "warning", "failed", "skipped"]


class Verdict(NamedTuple):
    state: State
    subject: str  # such as a device
    check: str
    finding: str
    fix: str = ""

    def __str__(self) -> str:
        word = self.state.upper() if self.state in ("warning", "failed") else self.state
        line = f"{word:<8} {self.subject}, {self.check}: {self.finding}"
        return f"{line}\n{'':<8} Fix: {self.fix}" if self.fix else line


class Failed(Exception):
    """Its arguments are the finding and the fix."""


class Skipped(Exception):
    """The check could not be run. Its argument says why."""


def require(holds: object, finding: str, fix: str) -> None:
    if not holds:
        raise Failed(finding, fix)


def failure(trouble: str, fix: str) -> Failed:
    """From a driver's "CAUSE; FIX". `fix` is for one that names none."""
    cause, _, own_fix = trouble.partition("; ")
    return Failed(cause, own_fix or fix)


def judge(subject: str, name: str, check: Callable[..., str], *arguments: Any) -> Verdict:
    """A check returns its finding, or raises Failed or Skipped."""
    try:
        return Verdict("ok", subject, name, check(*arguments))
    except Failed as failed:
        return Verdict("failed", subject, name, *failed.args)
    except Skipped as skipped:
        return Verdict("skipped", subject, name, str(skipped))


def print_verdicts(verdicts: Iterable[Verdict], json: bool) -> int:
    """Each as it comes, or all in one document. Returns the exit status."""
    from .terminal import report

    seen: list[Verdict] = []
    for verdict in verdicts:
        seen.append(verdict)
        if not json:
            report(False, None, str(verdict))
    counts = Counter(verdict.state for verdict in seen)
    document = {"success": not counts["failed"], "checks": [verdict._asdict() for verdict in seen]}
    words = {"ok": "ok", "warning": "with a warning", "failed": "failed", "skipped": "skipped"}
    report(
        json, document, ", ".join(f"{counts[key]} {word}" for key, word in words.items() if counts[key]) + "."
    )
    return 1 if counts["failed"] else 0
