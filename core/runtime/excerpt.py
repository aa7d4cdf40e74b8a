"""A small recording that holds all that a few nodes need to be replayed over a short time."""

import math
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic_core import to_json

from ..errors import ConfigError
from ..messages.topic import Packet
from . import checkpoint
from .logfile import McapWriter, Stored
from .recording import MANIFEST, URDF, journals, segment_path
from .replay import Replay, Verification
from .rerun import NodeReport, Rerun, Terms
from .steps import Step

MAX_BYTES = 50 * 10**6  # of the messages, before they are compressed
NEAR_S = 10.0  # from this long before the excerpt, a later checkpoint is tried for once a second


@dataclass
class _Piece:
    """An unbroken run of steps, and the state before the first."""

    checkpoint: Callable[[], Packet] | None
    start: Packet | None = None  # the state just after `start`, by the code that made the checkpoint
    steps: list[Step] = field(default_factory=list)
    size: int = 0

    def add(self, step: Step) -> None:
        packets = (step.packet, *(stored.packet for stored in step.outputs))
        self.size += sum(len(packet.payload) + len(packet.attachment) for packet in packets if packet)
        if self.size > MAX_BYTES:
            raise ConfigError(f"a node's part would take over {MAX_BYTES // 10**6} MB; choose a shorter time")
        self.steps.append(step)


def write_excerpt(replay: Replay, target: Path, terms: Terms, *, accept: bool = False) -> Verification:
    """It holds the recorded outputs or, to `accept` them, today's. Nodes without outputs are left out.

    Nothing is written until all is whole, nor if it would be empty. Accepting replaces only journals.
    """
    reports: list[NodeReport] = []
    with TemporaryDirectory(prefix=".excerpt-", dir=target.parent) as scratch:
        (draft := Path(scratch) / "new").mkdir()
        for rerun in replay.reruns(replace(terms, go_on=True)):
            piece, report = _longest_piece(rerun, terms.from_s, accept), rerun.report
            reports.append(report)
            if piece and not report.skipped and any(step.outputs or step.raised for step in piece.steps):
                path = segment_path(draft, report.node, report.incarnation, 0)
                _write_journal(McapWriter(path.open("wb"), replay.setup.robot.name), piece, rerun)
            elif accept:
                raise ConfigError(
                    f"{target}: nothing to accept from {report.node}: {report.gap or 'it sent nothing'}"
                )
        if accept:
            for path in sorted(draft.iterdir()):
                path.replace(target / path.name)
        elif nodes := tuple(sorted({node for node, _ in journals(draft)})):
            _write_setup(replay, draft, nodes)
            draft.rename(target)
    return replay.verdict(reports, terms)


def _longest_piece(rerun: Rerun, from_s: float, accept: bool) -> _Piece | None:
    pieces: list[_Piece] = []
    tried_s = -math.inf
    for step, began, outputs, error, due_s in rerun.play():
        if accept and step.kind == "tick":
            step = step._replace(subject=due_s if due_s < math.inf else None)
        if began:
            saved = step.openings.get("checkpoint") if step.number else None
            pieces.append(_Piece(saved and (lambda saved=saved: saved), step.openings.get("start")))
        if accept and error and not step.raised:
            raise ConfigError(f"{rerun.report.node} now raises {error}, which can't be accepted")
        if not (accept and step.kind == "message" and rerun.host and step.subject not in rerun.host.inputs):
            pieces[-1].add(step._replace(outputs=outputs, raised=bool(error)) if accept else step)
        due = max(from_s - NEAR_S, tried_s + 1.0) <= step.time_s < from_s
        if due and (host := rerun.host) and not (rerun.diverged or error or checkpoint.obstacle(host)):
            tried_s = step.time_s
            try:
                pieces[-1] = _Piece(checkpoint.capture(host, checkpoint.names_of(host)))
            except checkpoint.CheckpointError:
                tried_s = math.inf
    whole = [piece for piece in pieces if piece.steps and piece.steps[-1].time_s >= from_s]
    return max(whole, key=lambda piece: sum(step.time_s >= from_s for step in piece.steps), default=None)


def _write_journal(writer: McapWriter, piece: _Piece, rerun: Rerun) -> None:
    first, entries = piece.steps[0], []
    if piece.checkpoint:
        writer.write(
            Stored(first.time_s, "journal/checkpoint", piece.checkpoint(), "checkpoint", first.number)
        )
        if start := piece.start or checkpoint.take(rerun.started()):
            writer.write(Stored(first.time_s, "journal/start", start, "start"))
    for step in piece.steps:
        if step.packet:
            topic, role = (step.subject, "input") if step.kind == "message" else ("journal/results", "result")
            writer.write(Stored(step.time_s, topic, step.packet, role))
        for stored in step.outputs:
            writer.write(stored)
        details = [detail for detail in (step.subject, step.source) if detail is not None]
        entries.append([step.time_s, len(step.outputs), step.kind, *details])
    batch = to_json({"first": first.number, "steps": entries, "raised": piece.steps[-1].raised})
    writer.write(Stored(piece.steps[-1].time_s, "journal/steps", Packet(batch), "steps"))
    writer.close()


def _write_setup(replay: Replay, folder: Path, nodes: tuple[str, ...]) -> None:
    """Without this computer's paths. The copies beside the manifest stand in for the world and the URDF."""
    robot = replay.setup.robot
    changes: dict[str, object] = {"world": robot.world and Path(robot.world).name}
    changes["nodes"] = {
        name: spec if spec.use else spec.model_copy(update={"params": _without_folder(spec.params)})
        for name, spec in robot.nodes.items()
    }
    if robot.arm:
        changes["arm"] = robot.arm.model_copy(update={"urdf": Path(robot.arm.urdf).name})
        shutil.copyfile(replay.folder / URDF, folder / URDF)
    manifest = replay.manifest.model_copy(
        update={"only": nodes, "folder": Path(".."), "robot": robot.model_copy(update=changes)}
    )
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")
    shutil.copyfile(replay.folder / "map.npz", folder / "map.npz")


def _without_folder(params: dict[str, object]) -> dict[str, object]:
    """`zenrig up` tells the estimator where to save places. It does that off the loop, so in no replay."""
    return params | {"world_file": Path(str(file)).name} if (file := params.get("world_file")) else params
