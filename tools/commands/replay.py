"""zenrig replay"""

import math
from bdb import BdbQuit
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from ...core.config import Document
from ...core.errors import ConfigError
from ...core.runtime.holes import span_of
from ...core.runtime.recording import journals, read_setup
from ...core.runtime.replay import Replay
from ...core.runtime.rerun import Terms
from ..compile import compile_kernels
from ..debugger import Debugger
from ..incidents import read_incidents
from ..inquest import AFTER_S, BEFORE_S
from ..playback import play
from ..recorded import clock, find_recording, parse_clock
from ..regression import TOLERANCE, deciding_nodes, excerpt_path, write_test
from ..replay_report import describe
from ..terminal import Json, Keys, note, report
from ..timeline import load_timeline
from ..views.export import check_export_path, export_mcap
from ..views.pictures import check_picture_path, save_picture

LONGEST_TEST_S = 60.0  # unless its time is given


def replay(
    recording: Path,
    *,
    speed: float = 1.0,
    topics: Keys = None,
    wait: bool = False,
    verify: bool = False,
    to_test: Path | None = None,
    node: Annotated[Keys, Parameter(name=("--node", "--nodes"))] = None,
    from_: Annotated[str | None, Parameter(name="--from")] = None,
    to: str | None = None,
    incident: int | None = None,
    set_: Annotated[Keys, Parameter(name="--set")] = None,
    code: Path | None = None,
    tolerance: float | None = None,
    break_at: str | None = None,
    break_step: int | None = None,
    pdb: bool = False,
    picture: Path | None = None,
    export: Path | None = None,
    json: Json = False,
) -> int:
    """Play a recording back, run its nodes again, make a test of it, or draw or export it.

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
    to_test
        Write this pytest file, and a trimmed recording beside it.
    node
        Run only these nodes again.
    from_
        Compare from this time since the run began, such as 75.5 or 1:15.5.
    to
        Compare up to this time.
    incident
        Compare round the incident that has this number in `zenrig why RECORDING`.
    set_
        NAME=VALUE for a node's parameter or a dotted path in the robot file. Shows what then differs.
    code
        The folder of the robot's own nodes. By default where they lay in the run.
    tolerance
        Numbers may differ by this much: absolute up to 1, and relative above.
    break_at
        Stop in pdb, in the node's code, at this time.
    break_step
        Stop in pdb at the step with this number.
    pdb
        Open pdb where the node raises.
    picture
        A .png or .jpg file to draw the run in, or a .gif or .mp4 to animate it.
    export
        An .mcap file to write with Foxglove's schemas, for other viewers.
    """
    if not speed >= 0.001:
        raise ConfigError(f"--speed must be above 0, by at least 0.001, not {speed}")
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise ConfigError(f"--tolerance must be 0 or more, not {tolerance}")
    if break_step is not None and break_step < 0:
        raise ConfigError(f"--break-step must be 0 or more, not {break_step}")
    recording = find_recording(recording)
    debugs = pdb or break_at is not None or break_step is not None
    chooses = node or from_ or to or incident is not None
    reruns = verify or to_test or code or set_ or tolerance is not None or debugs or chooses
    plays = topics or wait or speed != 1
    if picture or export:
        if reruns or plays:
            raise ConfigError("--picture and --export don't go with --verify, --topics, --speed or the like")
        report(json, *_save(recording, picture, export))
        return 0
    if not reruns:
        name, played = play(recording, topics, speed, wait)
        document = {"name": name, "messages": played.total(), "topics": played}
        report(json, document, f"Played {played.total()} messages on {len(played)} topics.")
        return 0
    if plays:
        raise ConfigError("--topics, --speed and --wait are for playing back, not for running nodes again")
    if not recording.is_dir():
        raise ConfigError(f"{recording}: --verify needs a recording's folder; one file holds no whole run")
    if to_test and (set_ or debugs):
        raise ConfigError("--to-test keeps the run as it was, so it doesn't go with --set or the debugger")
    if debugs and len(node or ()) != 1:
        raise ConfigError("the debugger is for one node; name it with --node")
    span, settings = _span(recording, from_, to, incident, bool(to_test)), _settings(set_ or [])
    if to_test:
        excerpt_path(to_test)
    compile_kernels()
    run = Replay(recording, code, node or (), settings)
    if to_test:
        terms = Terms(*span, TOLERANCE if tolerance is None else tolerance)
        document, lines = write_test(
            run if node else Replay(recording, code, deciding_nodes(run)), to_test, terms
        )
        report(json, document, "\n".join(lines))
        return 0
    debugger = Debugger(
        run.manifest.started_s, on_error=pdb, at_step=math.inf if break_step is None else break_step
    )
    if break_at is not None:
        debugger.at_s = debugger.started_s + parse_clock("--break-at", break_at)
        span = span if from_ or incident else (debugger.at_s, span[1])
    terms = Terms(*span, tolerance or 0.0, go_on=bool(code or settings or debugs), attend=debugger.attend)
    try:
        result = run.run(terms)
    except BdbQuit:
        return 1
    if (break_at is not None or break_step is not None) and not debugger.stopped:
        note("The debugger never stopped: from that place on, none of the node's code ran.")
    first = result.first_difference
    document = {
        "identical": result.identical,
        "complete": result.complete,
        "outputs": result.outputs,
        "first_difference": first and asdict(first),
    }
    report(
        json, document | asdict(result), describe(result, all_changes=terms.go_on, tolerance=terms.tolerance)
    )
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
        lines.append(f"Drew {timeline.kept_s:.1f} s of the run in {picture}.")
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


def _span(
    recording: Path, from_: str | None, to: str | None, incident: int | None, for_test: bool
) -> tuple[float, float]:
    """The time to compare, on the run's clock. A test of a long run is of its last incident, or its end."""
    started_s = read_setup(recording)[1].started_s
    end_s = max((span_of(segments[-1]).to_s for segments in journals(recording).values()), default=math.inf)
    if incident is not None and (from_ or to):
        raise ConfigError("--incident doesn't go with --from or --to")
    if incident is not None or (for_test and not (from_ or to) and end_s > started_s + LONGEST_TEST_S):
        incidents = read_incidents(recording)
        if incident is not None and not 1 <= incident <= len(incidents):
            raise ConfigError(f"--incident {incident}: `zenrig why` lists {len(incidents)} in this recording")
        time_s = incidents[(incident or 0) - 1].event.time_s if incidents else end_s - AFTER_S
        return time_s - BEFORE_S, time_s + AFTER_S
    from_s = started_s + parse_clock("--from", from_) if from_ else -math.inf
    to_s = started_s + parse_clock("--to", to) if to else math.inf
    if from_s >= to_s:
        raise ConfigError("--from must come before --to")
    if from_s > end_s > -math.inf:
        raise ConfigError(f"--from {from_}: the recording ends at {clock(end_s - started_s)}")
    return from_s, to_s


def _settings(assignments: list[str]) -> dict[str, Any]:
    settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not (key.strip() and equals):
            raise ConfigError(f"--set {assignment!r:.60} must read NAME=VALUE, such as safety.stop_m=0.2")
        settings[key.strip()] = Document.parse(Path(f"--set {key}"), f"value: {value}".encode()).data["value"]
    return settings
