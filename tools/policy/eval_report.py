"""An evaluation's figures, as one document and as tables."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ..scenarios.comparison import paired_rates, wilson_interval
from ..terminal import columns
from .evaluation import MEANT_TO_FAIL, REACH, Evaluation, Row
from .failures import KINDS
from .subject import Subject

Figures = dict[str, Any]

VERSION = 1
FACTORS = {"position": "position", "orientation": "turn_deg", "lighting": "lighting"}
TITLES = {
    "random": "unseen layouts",
    "open-loop": "the same, open loop",
    "untrained": "the same, untrained",
    "grid": "grid",
    "outside": "outside the region",
}


def document_of(evaluation: Evaluation) -> Figures:
    rows, scenario = evaluation.rows, evaluation.scenario
    tried = [row for row in rows if row.part == REACH]
    return {
        "version": VERSION,
        "scenario": scenario.name,
        "robot": scenario.stack.setup.robot.name,
        "task": asdict(evaluation.task),
        "planned": evaluation.planned,
        "complete": len(rows) == evaluation.planned,
        "policies": [_of_subject(evaluation, subject) for subject in evaluation.subjects],
        "outside": {"tried": len(tried), "reached": sum(row.success for row in tried)} if tried else None,
        "runs": [asdict(row) for row in rows],
    }


def rate_of(rows: Sequence[Row]) -> Figures:
    successes, failures = sum(row.success for row in rows), Counter(row.failure for row in rows)
    return {
        "successes": successes,
        "runs": len(rows),
        "success_rate": successes / len(rows),
        "ci95": [*wilson_interval(successes, len(rows))],
        "failures": {kind: failures[kind] for kind in KINDS if failures[kind]},
    }


def _of_subject(evaluation: Evaluation, subject: Subject) -> Figures:
    def rows_of(name: str, part: str) -> list[Row]:
        return [row for row in evaluation.rows if (row.policy, row.part) == (name, part)]

    name, first = subject.name, evaluation.subjects[0].name
    parts = {part: rate_of(rows) for part in TITLES if (rows := rows_of(name, part))}
    for factor, key in FACTORS.items() if (grid := rows_of(name, "grid")) else ():
        levels = dict.fromkeys(getattr(row, key) for row in grid)
        parts["grid"][f"by_{factor}"] = [
            {factor: level, **rate_of([row for row in grid if getattr(row, key) == level])}
            for level in levels
        ]
    others = {part: rows_of(name, part) for part in ("open-loop", "untrained")}
    others["first"] = rows_of(first, "random") if name != first else []
    return {
        "policy": name,
        "demonstrations": subject.card and subject.card.demonstrations,
        "parts": parts,
        "against": {
            other: paired
            for other, rows in others.items()
            if (paired := _paired(rows, rows_of(name, "random")))
        },
        "notes": evaluation.notes[name],
    }


def _paired(others: Sequence[Row], ours: Sequence[Row]) -> Figures | None:
    """Both are in the order of the seeds, and either may have been cut short."""
    pairs = [(other.success, our.success) for other, our in zip(others, ours, strict=False)]
    return paired_rates(*zip(*pairs, strict=True)) if pairs else None


def text_of(document: Figures) -> str:
    heading = f"{document['task']['instruction'].capitalize()}: {document['robot']}, in simulation."
    if not document["complete"]:
        heading += f" Interrupted after {len(document['runs'])} of {document['planned']} runs."
    blocks, first = [heading], document["policies"][0]["policy"]
    for policy in document["policies"]:
        blocks += _blocks(policy, first) if policy["parts"] else []
        own = [
            run
            for run in document["runs"]
            if run["policy"] == policy["policy"] and run["part"] not in MEANT_TO_FAIL
        ]
        for kind in ("gate", "aborted"):  # their names do not tell the cause
            if run := next((run for run in own if run["failure"] == kind), None):
                blocks.append(
                    f"The first of the kind {kind}, in {run['part']} on seed {run['seed']}: {run['reason']}"
                )
    if outside := document["outside"]:
        share = f"{outside['reached']} of {outside['tried']}"
        blocks.append(f"Outside the region, only the poses count at which the expert succeeds: {share}.")
    return "\n\n".join(blocks)


def _blocks(policy: Figures, first: str) -> list[str]:
    parts, count = policy["parts"], policy["demonstrations"]
    rates = [
        [policy["policy"] + (f" ({count} demonstrations)" if count else ""), "success", "", "95% interval"]
    ]
    for part, figures in parts.items():
        rates.append(_rate_row(TITLES[part], figures))
        for factor in FACTORS if part == "grid" else ():
            label = {"position": "  {}", "orientation": "  turned {}°", "lighting": "  {} light"}[factor]
            rates += [_rate_row(label.format(level[factor]), level) for level in figures[f"by_{factor}"]]
    blocks = [columns(rates)]
    names = {
        "open-loop": "closed less open loop",
        "untrained": "trained less untrained",
        "first": f"less {first}",
    }
    if differences := [_difference_row(names[other], paired) for other, paired in policy["against"].items()]:
        blocks.append(columns([["on the same layouts", "points", "95% interval", ""], *differences]))
    kinds = [
        [
            kind.replace("_", " "),
            *(str(figures["failures"].get(kind, "-")) for figures in parts.values()),
            words,
        ]
        for kind, words in KINDS.items()
        if any(kind in figures["failures"] for figures in parts.values())
    ]
    if kinds:
        blocks.append(columns([["failures", *parts, ""], *kinds]))
    return blocks + [f"{part.capitalize()}: {note}." for part, note in policy["notes"].items()]


def _rate_row(label: str, figures: Figures) -> list[str]:
    share, interval = f"{figures['success_rate']:4.0%}", "{:.0%} to {:.0%}".format(*figures["ci95"])
    return [f"  {label}", f"{figures['successes']} of {figures['runs']}", share, interval]


def _difference_row(label: str, paired: Figures) -> list[str]:
    low, high = (100 * end for end in paired["ci95"])
    verdict = "" if low > 0 or high < 0 else "no clear difference"
    return [f"  {label}", f"{100 * paired['difference']:+.0f}", f"{low:+.0f} to {high:+.0f}", verdict]
