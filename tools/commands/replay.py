"""zenrig replay"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...core.errors import ConfigError
from ...core.runtime import replay as replay_runner
from ...core.runtime.recording import MANIFEST, is_recording
from ...core.runtime.rerun import NodeReport
from ..compile import compile_kernels
from ..playback import play
from ..terminal import Json, Keys, columns, note, report
from ..timeline import load_timeline
from ..views.export import check_export_path, export_mcap
from ..views.pictures import check_picture_path, save_picture


def replay(
    recording: Path,
    *,
    speed: float = 1.0,
    topics: Keys = None,
    wait: bool = False,
    verify: bool = False,
    code: Path | None = None,
    picture: Path | None = None,
    export: Path | None = None,
    json: Json = False,
) -> int:
    """Play a recording back on a bus of its own, or verify, draw or export it.

    Parameters
    ----------
    recording
        A recording's folder, or a file from `zenrig logger`.
    speed
        How many times faster than the run.
    topics
        Play only these topics.
    wait
        Hold the playback until someone subscribes.
    verify
        Run every node through its journal again, and compare each output byte for byte.
    code
        For --verify, the folder of the robot's own nodes. By default where they lay in the run.
    picture
        A .png or .jpg file to draw the run in, or a .gif or .mp4 to animate it.
    export
        An .mcap file to write with Foxglove's schemas, for other viewers.
    """
    if not speed >= 0.001:
        raise ConfigError(f"--speed must be above 0, by at least 0.001, not {speed}")
    if not recording.exists():
        raise ConfigError(f"{recording}: no such recording")
    if recording.name == MANIFEST:
        recording = recording.parent
    if recording.is_dir() and not is_recording(recording):
        recording = _only_recording_in(recording)
    if picture or export:
        if verify or topics or wait or speed != 1:
            raise ConfigError("--picture and --export don't go with --verify, --topics, --speed or --wait")
        report(json, *_save(recording, picture, export))
        return 0
    if not verify:
        name, played = play(recording, topics, speed, wait)
        document = {"name": name, "messages": played.total(), "topics": played}
        report(json, document, f"Played {played.total()} messages on {len(played)} topics.")
        return 0
    if not recording.is_dir():
        raise ConfigError(f"{recording}: --verify needs a recording's folder; one file holds no whole run")
    compile_kernels()
    result = replay_runner.verify(recording, code)
    first = result.first_difference
    document = {
        "identical": result.identical,
        "complete": result.complete,
        "outputs": result.outputs,
        "first_difference": first and asdict(first),
    }
    report(json, document | asdict(result), _describe(result))
    return 0 if result.identical else 1


def _save(recording: Path, picture: Path | None, export: Path | None) -> tuple[dict[str, Any], str]:
    document, lines, damage = dict[str, Any](), list[str](), list[str]()
    if export:
        check_export_path(export, recording)
    if picture:
        check_picture_path(picture)
        if not recording.is_dir():
            raise ConfigError(f"{recording}: --picture needs a recording's folder; one file holds no map")
        timeline = load_timeline(recording)
        if not timeline.topics:
            raise ConfigError(f"{recording}: holds no readable message")
        save_picture(timeline, picture)
        damage = timeline.damage
        document |= {"picture": str(picture), "events": [event._asdict() for event in timeline.events]}
        lines.append(f"Drew {timeline.end_s - timeline.start_s:.1f} s of the run in {picture}.")
    if export:
        result = export_mcap(recording, export)
        damage, total = result.damage, result.topics.total()
        document |= {
            "export": str(export),
            "messages": total,
            "topics": result.topics,
            "invalid": result.invalid,
        }
        left_out = f", and left out {result.invalid} that are not valid" if result.invalid else ""
        lines.append(f"Exported {total} messages on {len(result.topics)} topics to {export}{left_out}.")
    for problem in damage:
        note(f"Read only in part: {problem}")
    return document | {"damage": damage}, "\n".join(lines)


def _only_recording_in(folder: Path) -> Path:
    inside = sorted(path.parent for path in folder.glob(f"*/{MANIFEST}"))
    if len(inside) != 1:
        hint = f"it holds {len(inside)}, such as {inside[-1]}" if inside else f"it has no {MANIFEST}"
        raise ConfigError(f"{folder}: not a recording; {hint}")
    return inside[0]


def _describe(result: replay_runner.Verification) -> str:
    rows = [["NODE", "STEPS", "OUTPUTS", "RESULT"]]
    for node in result.nodes:
        label = f"{node.node} (restart {node.incarnation})" if node.incarnation else node.node
        rows.append([label, str(node.steps), str(node.outputs), _verdict(node)])
    lines = [columns(rows)]
    if first := result.first_difference:
        lines.append(
            f"First difference: node {first.node}, step {first.step} at {first.time_s:.3f} s, {first.topic} "
            f"field {first.field}: recorded {first.recorded!r:.200}, replayed {first.replayed!r:.200}"
        )
        lines += [
            f"The run had {name} {old}; this is {new}."
            for name, (old, new) in result.changed_versions.items()
        ]
    elif result.identical:
        caveat = "." if result.complete else ", but the recording is incomplete."
        lines.append(f"All {result.outputs} outputs compared are identical{caveat}")
    else:
        lines.append("Nothing could be compared.")
    return "\n".join(lines)


def _verdict(node: NodeReport) -> str:
    if node.difference:
        return f"differs at step {node.difference.step}, field {node.difference.field}"
    if node.skipped or node.gap:
        return f"skipped: {node.skipped}" if node.skipped else f"gap: {node.gap}"
    if node.raised:
        return f"identical, and raised as in the run: {node.raised}"
    if node.cut_short:
        return "identical, to where its journal breaks off"
    return "identical" if node.outputs else "no recorded outputs"
