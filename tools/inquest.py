"""What `zenrig why RECORDING` says."""

import shlex
from collections import Counter
from datetime import timedelta
from pathlib import Path
from typing import Any

from ..core.runtime.holes import holes, span_of
from ..core.runtime.logfile import is_finished
from ..core.runtime.recording import journals, read_messages, read_setup
from .incidents import Incident, read_incidents
from .recorded import clock
from .terminal import many

BEFORE_S, AFTER_S = 5.0, 3.0  # of an incident: what its test covers


def inquest(recording: Path) -> tuple[dict[str, Any], str]:
    """As data and as text. Times count from the run's start."""
    manifest = read_setup(recording)[1] if recording.is_dir() else None
    incidents, dropped = read_incidents(recording), holes(recording, manifest.first_lives) if manifest else []
    zero_s = manifest.started_s if manifest else next(read_messages(recording)).time_s
    entries = []
    for number, incident in enumerate(incidents, 1):
        entry, time_s = _facts(incident, zero_s), incident.event.time_s
        kept = not any(hole.from_s < time_s < hole.to_s for hole in dropped)
        date = (
            manifest.started + timedelta(seconds=entry["at_s"]) if manifest and manifest.started_s else None
        )
        testable = manifest and kept and incident.event.node in manifest.robot.nodes
        entry |= {"date": date and date.astimezone().isoformat(timespec="seconds"), "kept": kept}
        entries.append({"number": number, **entry, "test": _command(recording, entry) if testable else None})
    stops = [entry for entry in entries if entry["rule"]]
    counts = Counter(entry["rule"] or entry["kind"] for entry in entries)
    others = f" and {many(len(entries) - len(stops), 'other incident')}" if len(entries) > len(stops) else ""
    tally = ", ".join(f"{count} {name}" for name, count in counts.most_common())
    summary = (
        f"{many(len(stops), 'stop')}{others}: {tally}" if entries else "Nothing stopped the robot in this run"
    )
    end_s = _abrupt_end(recording) if manifest else None
    document = {
        "summary": summary,
        "incidents": entries,
        "dropped": [[max(hole.from_s - zero_s, 0.0), hole.to_s - zero_s] for hole in dropped],
        "breaks_off_s": None if end_s is None else round(max(end_s - zero_s, 0.0), 3),
    }
    lines = [line for entry in entries for line in (*_describe(entry), "")] + [f"{summary}."]
    if dropped:
        total_s = sum(to_s - from_s for from_s, to_s in document["dropped"])
        lines.append(
            f"The disk cap has dropped {clock(total_s)} of the run, in {many(len(dropped), 'place')}."
        )
    if end_s is not None:
        when = clock(end_s - zero_s)
        lines.append(f"The recording breaks off at {when}: the stack was killed, lost power or still runs.")
    return document, "\n".join(lines)


def _abrupt_end(recording: Path) -> float | None:
    """The last time in the journals, unless most were closed in order. No node can note such an end."""
    newest = {node: segments for (node, _), segments in journals(recording).items()}.values()
    if 2 * sum(is_finished(segments[-1]) for segments in newest) >= len(newest):
        return None
    return max(span_of(segment).to_s for segments in newest for segment in segments[-2:])


def _facts(incident: Incident, zero_s: float) -> dict[str, Any]:
    event, record, cleared = incident.event, incident.event.record, incident.cleared
    gate = {name: getattr(record, name, None) for name in ("rule", "measured", "limit", "unit", "way_out")}
    return gate | {
        "at_s": round(event.time_s - zero_s, 3),
        "kind": event.kind,
        "node": event.node,
        "text": event.text,
        "root_cause": incident.root_cause,
        "speed_mps": event.speed_mps,
        "commanded_by": event.commanded_by,
        "troubles": [str(trouble) for trouble in event.troubles],
        "then": [{"at_s": round(each.time_s - zero_s, 3), "text": each.text} for each in incident.then],
        "cleared": cleared and {"at_s": round(cleared.time_s - zero_s, 3), "by": cleared.text},
    }


def _command(recording: Path, entry: dict[str, Any]) -> str:
    at_s, name = entry["at_s"], "".join(filter(str.isidentifier, entry["rule"] or entry["kind"]))
    span = ["--from", clock(at_s - BEFORE_S), "--to", clock(at_s + AFTER_S)]
    words = ["zenrig", "replay", str(recording), "--node", entry["node"], *span]
    return shlex.join([*words, "--to-test", f"test_{name}_{round(at_s)}.py"])


def _describe(entry: dict[str, Any]) -> list[str]:
    date = f" ({entry['date'][:19].replace('T', ' ')})" if entry["date"] else ""
    rows: list[tuple[str, str]] = []
    if rule := entry["rule"]:
        figures = [
            f"{word} {entry[word]:g} {entry['unit']}"
            for word in ("measured", "limit")
            if entry[word] is not None
        ]
        rows.append(("Rule", f"{rule}: {', '.join(figures)}" if figures else rule))
        if entry["speed_mps"]:
            who = f", as a {entry['commanded_by']} asked" if entry["commanded_by"] else ""
            rows.append(("Before", f"moving at {entry['speed_mps']:.2f} m/s{who}"))
    if entry["root_cause"] not in entry["text"]:
        rows.append(("Root cause", entry["root_cause"]))
    rows += [("Device", trouble) for trouble in entry["troubles"] if trouble not in entry["text"]]
    rows += [("Then", f"{clock(each['at_s'])} {each['text']}") for each in entry["then"][:5]]
    if entry["then"][5:]:
        rows.append(("Then", f"{len(entry['then']) - 5} more; see --json"))
    if cleared := entry["cleared"]:
        rows.append(("Cleared", f"after {cleared['at_s'] - entry['at_s']:.1f} s: {cleared['by']}"))
    elif rule:
        rows.append(("Cleared", f"not in this recording. Way out: {entry['way_out']}"))
    if entry["test"] or not entry["kept"]:
        rows.append(("Test", entry["test"] or "none, since the disk cap has dropped this time"))
    head = f"{entry['number']}. At {clock(entry['at_s'])}{date}  {entry['text']}"
    return [head, *(f"   {label:<11}{text}" for label, text in rows)]
