"""A run in words and as JSON, for the commands and the console."""

import difflib
import shlex
from typing import Any

from ..terminal import columns
from .budget import Receipt
from .folder import RunFolder
from .record import Measurement, RunRecord, Version


def summary(folder: RunFolder) -> tuple[dict[str, Any], str]:
    record, receipt, state = folder.record, folder.receipt, folder.state
    best, final = record.best_version, record.final
    document = brief(folder) | {
        "success": record.succeeded,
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
        lines.append(f"On unseen cases it passed {measured(final)}." if final else "It is not measured yet.")
    else:
        lines.append("There is no version that can be tried.")
    lines.append(spent(record, receipt))
    if receipt.roles:
        lines += ["", columns(receipt_rows(receipt)), ""]
    if state not in ("running", "done"):
        cap = ", with a higher cap" if state == "capped" else ""
        lines.append(f"To go on{cap}: {shlex.join(['zenrig', record.kind, '--resume', str(folder.path)])}")
    return document, "\n".join(lines).rstrip()


def brief(folder: RunFolder) -> dict[str, Any]:
    record = folder.record
    best, final = record.best_version, record.final
    return record.model_dump(include={"kind", "title", "started", "reason"}) | {
        "folder": str(folder.path),
        "state": folder.state,
        "best": best and best.number,
        "final": final
        and final.model_dump(mode="json", exclude={"cases", "purpose", "round"}) | {"total": final.total},
    }


def measured(final: Measurement) -> str:
    return f"{final} (95% interval {final.ci95[0]:.1%} to {final.ci95[1]:.1%})"


def spent(record: RunRecord, receipt: Receipt) -> str:
    use, caps, priced = receipt.use, record.caps, {one.usd is not None for one in receipt.roles.values()}
    parts = [f"{record.rounds} of {caps.rounds} rounds", f"{use.minutes:.1f} of {caps.minutes:g} minutes"]
    parts += [f"${use.usd:.4f} of ${caps.usd:g}"] * (True in priced)
    parts += [f"{use.tokens:,.0f} of {caps.tokens:,} tokens"] * (False in priced)
    return f"It used {', '.join(parts)}{'' if priced else ', and no model'}."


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
        sides = (texts.get(name, "").splitlines() for texts in (before, after))
        lines += difflib.unified_diff(*sides, *names, lineterm="")  # pyright: ignore
    return lines


def one_line(text: str, length: int = 100) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def _version(version: Version) -> dict[str, Any]:
    tallies = [one.model_dump(exclude={"cases"}) | {"total": one.total} for one in version.tallies]
    reasons = version.revision.model_dump(mode="json", include={"diagnosis", "reasons"})
    return version.model_dump(exclude={"revision", "tallies"}) | reasons | {"tallies": tallies}
