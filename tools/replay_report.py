"""The result of a replay, in words."""

from ..core.runtime.difference import distance
from ..core.runtime.replay import Verification
from ..core.runtime.rerun import Change, NodeReport
from .recorded import clock
from .terminal import abridged, columns, many

SHOWN_GAPS = 5  # of each node
SHOWN_CHANGES = 30


def describe(result: Verification, *, all_changes: bool = False, tolerance: float = 0.0) -> str:
    rows = [["NODE", "STEPS", "OUTPUTS", "RESULT"]]
    rows += [[_label(node), str(node.steps), str(node.outputs), _verdict(node)] for node in result.nodes]
    lines = [columns(rows)]
    for node in result.nodes:
        for gap in node.gaps[:SHOWN_GAPS]:
            begins = "its start" if gap.from_s is None else clock(gap.from_s - result.started_s)
            ends = "its end" if gap.to_s is None else clock(gap.to_s - result.started_s)
            lines.append(f"Gap in {_label(node)} from {begins} to {ends}: {gap.reason}")
        if more := node.gaps[SHOWN_GAPS:]:
            lines.append(f"{len(more)} more gaps in {_label(node)}; --json lists them.")
    changes = [change for node in result.nodes for change in node.changes]
    if all_changes and changes:
        changes.sort(key=lambda change: change.first.time_s)
        head = ["NODE", "TOPIC", "FIELD", "MESSAGES", "FROM", "LARGEST CHANGE", "AT"]
        lines += [
            "",
            columns([head, *(_row(change, result.started_s) for change in changes[:SHOWN_CHANGES])]),
            "",
        ]
    if result.first_difference:
        lines += result.explain()
    elif result.identical:
        caveat = "." if result.complete else ", but the recording is incomplete."
        alike = f"within {tolerance:g}" if tolerance else "identical"
        lines.append(f"All {result.outputs} outputs compared are {alike}{caveat}")
    else:
        lines.append("Nothing could be compared.")
    return "\n".join(lines)


def _label(node: NodeReport) -> str:
    return f"{node.node} (restart {node.incarnation})" if node.incarnation else node.node


def _verdict(node: NodeReport) -> str:
    if node.difference:
        return f"differs at step {node.difference.step}, field {node.difference.field}"
    if node.skipped:
        return f"skipped: {node.skipped}"
    if node.gaps:
        return f"identical, with {many(len(node.gaps), 'gap')}" if node.outputs else "gap"
    if node.raised:
        return f"identical, and raised as in the run: {node.raised}"
    if node.cut_short:
        return "identical, to where its journal breaks off"
    return "identical" if node.outputs else "no recorded outputs"


def _row(change: Change, started_s: float) -> list[str]:
    first, largest = change.first, change.largest
    values = (largest.recorded, largest.replayed)
    old, new = (f"{value:.6g}" if distance(*values) > 0 else f"{abridged(value):.36}" for value in values)
    times = [clock(each.time_s - started_s) for each in (first, largest)]
    return [
        first.node,
        first.topic,
        largest.field,
        str(change.messages),
        times[0],
        f"{old} -> {new}",
        times[1],
    ]
