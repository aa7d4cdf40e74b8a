"""A run in words and as JSON, for the commands and the console."""

import difflib
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...core.errors import ConfigError
from ..terminal import columns, one_line
from .budget import Receipt
from .folder import RunFolder
from .record import Measurement, RunRecord, Tally, Version
from .subject import Result

FALLS_SHORT = "That is not good enough."


def summary(folder: RunFolder) -> tuple[dict[str, Any], str]:
    record, receipt, state = folder.record, folder.receipt, folder.state
    best, final = record.best_version, record.final
    document = brief(folder) | {
        "rounds": record.rounds,
        "caps": record.caps.model_dump(),
        "best_path": best and str(folder.version_path(best.number)),
        "versions": [_version(version) for version in record.versions],
        "receipt": receipt.model_dump(mode="json", include={"roles", "seconds", "attempts"})
        | {"usd": receipt.use.usd, "unpriced_tokens": receipt.use.tokens},
    }
    lines = [f"{record.title}: {state}{record.reason and f', {record.reason}'}."]
    if record.versions:
        lines += ["", columns(version_rows(record)), ""]
    if best:
        lines.append(f"The best is version {best.number}, in {folder.version_path(best.number)}.")
        lines.append(f"On fresh cases it passed {measured(final)}." if final else "It is not measured yet.")
        lines += [FALLS_SHORT] * falls_short(record)
    else:
        lines.append("There is no version that can be tried.")
    lines.append(spent(record, receipt))
    if receipt.roles:
        lines += ["", columns(receipt_rows(receipt)), ""]
    return document, "\n".join((*lines, way_on(folder))).rstrip()


def version_summary(folder: RunFolder, number: int, against: int | None) -> tuple[dict[str, Any], str]:
    version = folder.record.version(number)
    other, failures = folder.record.compared_with(version, against), folder.failures_of(version)
    diff, revision = "\n".join(difference(other, version)), version.revision
    document = _version(version) | {
        "texts": revision.texts,
        "against": other and other.number,
        "diff": diff,
        "failures": [
            tally.model_dump(include={"purpose", "round"}) | one.model_dump() for tally, one in failures
        ],
    }
    parts = [f"Version {number}: {version.verdict}{version.why and f', {version.why}'}", revision.diagnosis]
    parts += ["\n".join(f"- {reason}" for reason in revision.reasons), diff]
    for one, label in distinct(failures):
        files = dict.fromkeys(str(Path(file).parent) for file in (*one.pictures, one.recording) if file)
        lines = (
            f"{label}: {one_line(one.reason, 500)}",
            failed_line(version, one),
            *files,
        )
        parts.append("\n  ".join(filter(None, lines)))
    return document, "\n\n".join(filter(None, parts))


def brief(folder: RunFolder) -> dict[str, Any]:
    """A damaged run is listed too, so that it hides no other."""
    known: dict[str, Any] = {"folder": str(folder.path), "best": None, "final": None, "success": False}
    try:
        record = folder.record
    except ConfigError as error:
        return known | {"kind": "", "title": str(error), "started": "", "reason": "", "state": "unreadable"}
    known["success"] = record.succeeded
    if best := record.best_version:
        known["best"] = best.number
    if final := record.final:
        known["final"] = final.model_dump(mode="json", exclude={"cases", "purpose", "round"})
        known["final"]["total"] = final.total
    return record.model_dump(include={"kind", "title", "started", "reason"}) | {"state": folder.state} | known


def falls_short(record: RunRecord) -> bool:
    return record.final is not None and not record.succeeded


def distinct(failures: Sequence[tuple[Tally, Result]]) -> list[tuple[Result, str]]:
    """Repeated samples that failed in just the same way stand once, with a label that counts them."""
    groups: dict[str, list[tuple[Tally, Result]]] = {}
    for tally, one in failures:
        # With no details, only its name says what a case was.
        key = one.model_dump_json(exclude={"case"} if one.details else None)
        groups.setdefault(key, []).append((tally, one))
    return [
        (one, f"{occasion(tally)}, {one.case}" + f" and {len(more)} more like it" * bool(more))
        for (tally, one), *more in groups.values()
    ]


def final_of(brief: dict[str, Any]) -> str:
    return "{passed} of {total}".format(**brief["final"]) if brief["final"] else "-"


def way_on(folder: RunFolder) -> str:
    if (state := folder.state) in ("running", "done"):
        return ""
    command = shlex.join(["zenrig", folder.record.kind, "--resume", str(folder.path)])
    return f"To go on{', with a higher cap' if state == 'capped' else ''}: {command}"


def occasion(tally: Tally) -> str:
    return "final measurement" if tally.purpose == "final" else f"{tally.purpose} of round {tally.round}"


def failed_line(version: Version, result: Result) -> str:
    lines = next(iter(version.revision.texts.values()), "").splitlines()
    number = result.line or 0
    return f"line {number}: {lines[number - 1].strip()}" if 1 <= number <= len(lines) else ""


def measured(final: Measurement) -> str:
    return f"{final} (95% interval {final.ci95[0]:.1%} to {final.ci95[1]:.1%})"


def spent(record: RunRecord, receipt: Receipt) -> str:
    use, caps, priced = receipt.use, record.caps, {one.usd is not None for one in receipt.roles.values()}
    parts = [f"{record.rounds} of {caps.rounds} rounds"] * bool(record.rounds or caps.rounds)
    parts += [f"{use.minutes:.1f} of {caps.minutes:g} minutes"]
    parts += [f"${use.usd:.4f} of ${caps.usd:g}"] * (True in priced)
    parts += [f"{use.tokens:,.0f} of {caps.tokens:,} tokens"] * (False in priced)
    return f"It used {', '.join(parts)}{'' if record.models else ', and no model'}."


def version_rows(record: RunRecord) -> list[list[str]]:
    """With its tallies of the round in which it was judged."""
    rows = [["version", "round", "practice", "recheck", "verdict", "why"]]
    for one in record.versions:
        own = {tally.purpose: str(tally) for tally in one.tallies if tally.round == max(1, one.round)}
        tallies = own.get("practice", "-"), own.get("recheck", "-")
        rows.append([str(one.number), str(one.round), *tallies, one.verdict, one_line(one.why)])
    return rows


def receipt_rows(receipt: Receipt) -> list[list[str]]:
    rows = [["role", "model", "requests", "tokens in", "tokens out", "cost"]]
    for role, one in receipt.roles.items():
        requests = f"{one.requests}" + (f" ({one.unanswered} unanswered)" if one.unanswered else "")
        cost = "no price" if one.usd is None else f"${one.usd:.4f}"
        rows.append([role, one.model, requests, f"{one.tokens_in:,}", f"{one.tokens_out:,}", cost])
    return rows


def difference(old: Version | None, new: Version) -> list[str]:
    """The lines of a unified diff."""
    before, after, lines = old.revision.texts if old else {}, new.revision.texts, []
    for name in dict.fromkeys((*after, *before)):
        names = f"{old.number}/{name}" if old else "nothing", f"{new.number}/{name}"
        was, now = (texts.get(name, "").splitlines() for texts in (before, after))
        lines += difflib.unified_diff(was, now, *names, lineterm="")
    return lines


def _version(version: Version) -> dict[str, Any]:
    tallies = [one.model_dump(exclude={"cases"}) | {"total": one.total} for one in version.tallies]
    reasons = version.revision.model_dump(mode="json", include={"diagnosis", "reasons"})
    return version.model_dump(exclude={"revision", "tallies"}) | reasons | {"tallies": tallies}
