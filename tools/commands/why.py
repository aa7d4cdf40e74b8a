"""zenrig why"""

import time
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from ...core.errors import ConfigError
from ...core.messages import topics
from ...core.messages.motion import Intervention, SafetyStatus
from ...core.messages.topic import Topic
from ...core.runtime.gate_node import StoredLatch
from ...core.runtime.home import find_stack, network_troubles
from ...core.skills.client import Connection
from ...core.skills.registry import Operator
from ..condition import condition_of, other_troubles
from ..inquest import inquest
from ..recorded import find_recording
from ..terminal import Json, StackName, report

PATIENCE_S = 1.0
STAMP_S = 1.0  # a file's time may be rounded down by this much


def why(recording: Path | None = None, *, name: StackName = None, json: Json = False) -> None:
    """Say why the robot is stopped or slow, what stopped it last, and which nodes have failed.

    Parameters
    ----------
    recording
        Explain each stop of this recorded run instead.
    """
    if recording:
        if name:
            raise ConfigError("--name picks a running stack, so it doesn't go with a recording")
        report(json, *inquest(find_recording(recording)))
        return
    folder, state = find_stack(name)
    with Connection(folder, "person") as robot:
        report(json, *robot.run(partial(explain, state)))


async def explain(state: dict[str, Any], robot: Operator) -> tuple[dict[str, Any], str]:
    """As data and as text. `state` is the stack's status."""
    arm = state.get("kind") == "arm"
    topic = topics.JOINTS if state.get("kind") in ("arm", "weeder") else topics.POSE  # these use no map
    safety, other = await _gather(topic, robot)
    pose, joints = (other if topic is topics.POSE else None), (other if arm else None)
    nodes = [node for node in state["nodes"] if node["state"] != "ready" or node["last_exit"]]
    word, _, current, cause = condition_of(safety, arm, joints)
    if (network := network_troubles(state)) and not safety:
        cause = network[0]
    latched = _stored_earlier(safety.latch, state) if safety and safety.latch else None
    lines = [f"{word}: {cause}", *(_details(current, latched) if current else ())]
    lines += [f"Device: {trouble}" for trouble in other_troubles(safety)]
    lines += [f"Network: {trouble}" for trouble in network if trouble != cause]
    if pose and pose.state != "tracking":
        lines.append(f"The robot is {pose.state} and takes no goal until it knows where it is.")
    earlier = [stop for stop in reversed(safety.recent_stops) if stop != current] if safety else []
    lines += [f"Stopped {_ago(stop.at_s)} ({stop.rule}): {stop.cause}" for stop in earlier]
    lines += [_describe_node(node) for node in nodes if node["state"] != "lost"]
    gate = safety.model_dump(mode="json", exclude={"version", "stamp_s", "sender"}) if safety else {}
    others = {"localization": pose and pose.state, "nodes": nodes, "network": network}
    others["latched_before_start"] = latched and latched.isoformat(timespec="seconds")
    return {"summary": lines[0], **gate, **others}, "\n".join(lines)


async def _gather(topic: Topic[Any], robot: Operator) -> tuple[SafetyStatus | None, Any]:
    safety, other = robot.listen(topics.SAFETY), robot.listen(topic)
    await robot.until(lambda: safety.fresh and other.fresh, PATIENCE_S)
    return safety.fresh, other.fresh


def _stored_earlier(latch: Intervention, state: dict[str, Any]) -> datetime | None:
    """When a latch that a restarted gate has taken up was set. Nodes have no calendar, but its file has."""
    taken_up = time.time() - (time.monotonic() - latch.at_s)
    for path in Path(state["state_folder"]).glob("*.latch.json") if "state_folder" in state else ():
        with suppress(OSError, ValueError):
            stored, written = StoredLatch.model_validate_json(path.read_bytes()).latch, path.stat().st_mtime
            if (
                stored
                and (stored.rule, stored.cause) == (latch.rule, latch.cause)
                and written < taken_up - STAMP_S
            ):
                return datetime.fromtimestamp(written).astimezone()
    return None


def _details(record: Intervention, latched: datetime | None) -> list[str]:
    since = f"{latched:%Y-%m-%d %H:%M:%S}, before its node last started" if latched else _ago(record.at_s)
    facts = f"  Rule {record.rule}, since {since}"
    if record.measured is not None and record.limit is not None:
        facts += f": measured {record.measured:.3g} {record.unit}, limit {record.limit:.3g} {record.unit}"
    return [facts, f"  Way out: {record.way_out}"]


def _describe_node(node: dict[str, Any]) -> str:
    ended = node["last_exit"] and f"{node['last_exit']['reason']} {_ago(node['last_exit']['at_s'])}, and "
    return f"The {node['name']} node {ended or ''}is {node['state']} now."


def _ago(time_s: float) -> str:
    """A latch from before the computer restarted has a time that means nothing."""
    elapsed_s = time.monotonic() - time_s
    return f"{elapsed_s:.1f} s ago" if time_s > 0 and elapsed_s >= 0 else "before this run"
