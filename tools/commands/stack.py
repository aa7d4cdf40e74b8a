"""zenrig status | reload | down"""

import os
import signal
import time
from contextlib import suppress
from typing import Any

from ...core.errors import ConfigError, ZenrigError
from ...core.runtime.home import find_stack, network_troubles, reload_world, running_stacks
from ..terminal import Json, StackName, columns, note, report

SILENT_SUPERVISOR_S = 5.0
HEADINGS = ("NODE", "PID", "STATE", "RESTARTS", "DROPS", "BAD MESSAGES", "LATE (P99)", "")


def status(*, name: StackName = None, json: Json = False) -> int:
    """Show the nodes. Exits 1 until all are ready and every device sends readings."""
    try:
        folder, state = find_stack(name)
    except ConfigError:
        raise
    except ZenrigError as error:
        note(f"zenrig: {error}")
        if json:
            report(True, {"ready": False, "nodes": [], "recording": None, "reason": str(error)}, "")
        return 1
    headline = "ready" if state["ready"] else "not ready"
    if time.monotonic() - state.pop("updated_s") > SILENT_SUPERVISOR_S:
        state["ready"] = False
        state["reason"] = headline = "the supervisor is not responding, so this table is old"
    rows = [list(HEADINGS), *map(_row, state["nodes"])]
    if "hosts" in state:
        hosts = ["HOST", *(node["host"] for node in state["nodes"])]
        rows = [[host, *row] for host, row in zip(hosts, rows, strict=True)]
    title, recording = f"{folder.name} in {state['world']}: {headline}", state["recording"] or "off"
    own = [f"Recording: {recording}", f"Console: {state['console'] or 'off'}"]
    if "role" in state:
        own = [f"Attached as {state['role']}. Each host keeps its own recording."]
    report(json, state, "\n".join([title, columns(rows), *_network(state), *own]))
    return 0 if state["ready"] else 1


def reload(*, name: StackName = None, json: Json = False) -> None:
    """Read the world's file again. The nodes restart, so the robot stops and a goal fails."""
    reload_world(find_stack(name)[0])
    report(json, {"success": True}, "Reloaded.")


def down(*, name: StackName = None, json: Json = False) -> None:
    """Stop a running stack, and wait until all its processes have gone."""
    if not running_stacks():
        return report(json, {"success": True, "stopped": None}, "No stack is running.")
    folder, state = find_stack(name)
    for number, patience_s in ((signal.SIGTERM, 8.0), (signal.SIGKILL, 4.0)):
        with suppress(ProcessLookupError):
            os.kill(state["pid"], number)
            os.kill(state["pid"], signal.SIGCONT)
        deadline_s = time.monotonic() + patience_s
        while time.monotonic() < deadline_s:
            if not folder.is_running():
                document = {"success": True, "stopped": folder.name, "recording": state["recording"]}
                text = f"Stopped {folder.name}. Recording: {state['recording'] or 'off'}"
                return report(json, document, f"Detached from {folder.name}." if "role" in state else text)
            time.sleep(0.02)
    raise ZenrigError(f"{folder.name} did not stop: a process still holds {folder.path / 'lock'}")


def _network(state: dict[str, Any]) -> list[str]:
    lines = [f"Network: {trouble}" for trouble in network_troubles(state)]
    if "address" in (network := state.get("network", {})):
        facts = [f"Link: {network['address']}", f"certificate until {network['expires']}"]
        if network["round_trip_s"]:
            facts.append(f"round trip {network['round_trip_s'] * 1e3:.1f} ms")
            facts.append(f"clock known to {network['offset_error_s'] * 1e3:.1f} ms")
        facts.append(f"{network['late']} late, {network['drops']} dropped and {network['bad']} bad messages")
        lines += [", ".join(facts), *([f"  Last bad one: {network['last_bad']}"] if network["bad"] else [])]
    return lines


def _row(node: dict[str, Any]) -> list[str]:
    remarks = [
        node["last_exit"] and f"last exit: {node['last_exit']['reason']}",
        node.get("recording_trouble") and f"the recording {node['recording_trouble']}",
        *(f"{device}: {cause}" for device, cause in node.get("troubles", {}).items()),
    ]
    lateness = node.get("lateness")
    facts = (
        node["name"],
        node["pid"] or "-",
        node["state"],
        node["restarts"],
        node["drops"],
        node["schema_errors"],
        f"{lateness['p99_ms']:.1f} ms" if lateness and lateness["ticks"] else "-",
    )
    return [*map(str, facts), "; ".join(filter(None, remarks))]
