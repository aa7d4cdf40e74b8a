"""zenrig why"""

import time
from typing import Any

from ...core.messages import topics
from ...core.messages.motion import Intervention, SafetyStatus
from ...core.messages.navigation import PoseEstimate
from ...core.runtime.home import find_stack
from ...core.skills.client import Connection
from ...core.skills.registry import Operator
from ..terminal import Json, StackName, report

PATIENCE_S = 1.0


def why(*, name: StackName = None, json: Json = False) -> None:
    """Say why the robot is stopped or slow, what stopped it last, and which nodes have failed."""
    folder, state = find_stack(name)
    with Connection(folder, "person") as robot:
        safety, pose = robot.run(_gather)
    nodes = [node for node in state["nodes"] if node["state"] != "ready" or node["last_exit"]]
    current = safety and (safety.latch or safety.intervention)
    lines = [_headline(safety), *_details(current)] if current else [_headline(safety)]
    if pose and pose.state != "tracking":
        lines.append(f"The robot is {pose.state} and takes no goal until it knows where it is.")
    earlier = [stop for stop in reversed(safety.recent_stops) if stop != current] if safety else []
    lines += [f"Stopped {_ago(stop.at_s)} ({stop.rule}): {stop.cause}" for stop in earlier]
    lines += map(_describe_node, nodes)
    gate = safety.model_dump(mode="json", exclude={"version", "stamp_s", "sender"}) if safety else {}
    report(
        json,
        {"summary": lines[0], **gate, "localization": pose and pose.state, "nodes": nodes},
        "\n".join(lines),
    )


async def _gather(robot: Operator) -> tuple[SafetyStatus | None, PoseEstimate | None]:
    safety, pose = robot.listen(topics.SAFETY), robot.listen(topics.POSE)
    await robot.until(lambda: safety.fresh and pose.fresh, PATIENCE_S)
    return safety.fresh, pose.fresh


def _headline(safety: SafetyStatus | None) -> str:
    if safety is None:
        return "Stopped: the drive node is silent, so the base gets no commands."
    if safety.latch:
        return f"Latched: {safety.latch.cause}"
    if safety.intervention:
        return (
            f"{'Slowed' if safety.intervention.action == 'slow' else 'Stopped'}: {safety.intervention.cause}"
        )
    if safety.linear_mps or safety.angular_rps:
        return f"Moving as asked, at {safety.linear_mps:.2f} m/s and {safety.angular_rps:.2f} rad/s."
    return "Standing: nothing asks the robot to move."


def _details(record: Intervention) -> list[str]:
    facts = f"  Rule {record.rule}, since {_ago(record.at_s)}"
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
