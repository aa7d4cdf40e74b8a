"""Tests that are made from recordings: writing one, and what it calls."""

import os
from pathlib import Path
from typing import Any

from ..core.errors import ConfigError, ZenrigError
from ..core.files import check_writable, write_atomically
from ..core.runtime.excerpt import write_excerpt
from ..core.runtime.gate_node import GateNode
from ..core.runtime.recording import read_setup
from ..core.runtime.replay import Replay
from ..core.runtime.rerun import Terms

ACCEPT = "ZENRIG_ACCEPT"
TOLERANCE = 1e-6
_PACKAGE = Path(__file__).resolve().parents[1]

_TEST = '''"""Recorded inputs must still lead to the recorded outputs. It needs no device, key or network.

Made by `zenrig replay --to-test`. If a difference is intended, run it once with {accept}=1 set.
"""

from pathlib import Path

from zenrig import assert_replays

HERE = Path(__file__).parent
RECORDING = HERE / {recording!r}
CODE = {code}  # the folder of the robot's own nodes
TOLERANCE = {tolerance!r}  # for another CPU or library version; absolute up to 1, and relative above
'''
_CASE = """

def test_{name}_behaves_as_recorded():
    assert_replays(RECORDING, {node!r}, code=CODE, tolerance=TOLERANCE)
"""


def assert_replays(
    recording: str | Path, *nodes: str, code: str | Path | None = None, tolerance: float = 0.0
) -> None:
    """Replay these nodes, by default all, and raise an AssertionError that names the first differing field.

    With ZENRIG_ACCEPT=1 set, a trimmed recording takes on today's outputs instead.
    """
    __tracebackhide__ = True
    folder, own, terms = Path(recording), Path(code) if code else None, Terms(tolerance=tolerance)
    replay = Replay(folder, own, nodes)
    result = replay.run(terms)
    if result.first_difference and replay.manifest.only and os.environ.get(ACCEPT, "0") not in ("", "0"):
        write_excerpt(replay, folder, terms, accept=True)
    elif result.first_difference:
        advice = [f"If that is intended, run this once with {ACCEPT}=1 set."] * bool(replay.manifest.only)
        raise AssertionError("\n".join(result.explain() + advice))
    elif lacking := [node for node in result.nodes if node.gap or (node.skipped and nodes)]:
        raise AssertionError(f"{lacking[0].node} can't be replayed: {lacking[0].gap or lacking[0].skipped}")
    elif not result.outputs and not any(node.raised for node in result.nodes):
        raise AssertionError(f"{folder}: nothing could be compared")


def excerpt_path(test: Path) -> Path:
    """Refuses a test's name that pytest can't import, and files that are someone else's."""
    if test.suffix != ".py" or "." in test.stem:
        raise ConfigError(f"{test}: a test's name must end in .py and have no other dot, as in test_stop.py")
    check_writable(test)
    folder = test.with_name(f"{test.stem}_recording")
    if test.exists() or folder.exists():
        raise ConfigError(
            f"{test if test.exists() else folder}: exists already; delete it, or choose another name"
        )
    return folder


def deciding_nodes(replay: Replay) -> list[str]:
    """The robot's own nodes, and those built-in ones that are no simulator or mere sensor."""
    return [
        name
        for name, (kind, drivers) in ((n, (b.part_class, b.drivers)) for n, b in replay.blueprints.items())
        if not kind.__module__.startswith("zenrig.")
        or issubclass(kind, GateNode)
        or not (kind.sees_truth or drivers or name.endswith("_emulator"))
    ]


def write_test(replay: Replay, test: Path, terms: Terms) -> tuple[dict[str, Any], list[str]]:
    """What was written, and what the user should know."""
    folder = excerpt_path(test)
    result = write_excerpt(replay, folder, terms)
    nodes = read_setup(folder)[1].only if folder.exists() else ()
    left_out = {
        node.node: node.skipped or node.gap or "it sent nothing in that time"
        for node in result.nodes
        if node.node not in nodes
    }
    if not nodes:
        reasons = "; ".join(f"{node}: {reason}" for node, reason in left_out.items())
        raise ZenrigError(
            f"no test was written, since there is nothing to compare ({reasons or 'no node ran then'})"
        )
    has_code = ".py" in replay.setup.robot.model_dump_json() and not replay.setup.folder.is_relative_to(
        _PACKAGE / "robots"
    )
    code = f"HERE / {os.path.relpath(replay.setup.folder, test.resolve().parent)!r}" if has_code else "None"
    text = _TEST.format(accept=ACCEPT, recording=folder.name, code=code, tolerance=terms.tolerance)
    text += "".join(_CASE.format(name=node.replace("-", "_"), node=node) for node in nodes)
    write_atomically(test, text.encode())
    size = sum(path.stat().st_size for path in folder.iterdir())
    lines = [
        f"Wrote {test} and {folder}/ ({size / 1000:.0f} kB), for {', '.join(nodes)}. Run `pytest {test}`."
    ]
    lines += [f"Left out {node}: {reason}." for node, reason in left_out.items()]
    for node in result.nodes:
        if node.raised:
            lines.append(
                f"The test expects {node.node} to raise {node.raised}, as it did. Fix it, then accept that."
            )
        if node.gap and node.node in nodes:
            lines.append(f"It covers only a part of that time for {node.node}: {node.gap}.")
    if result.first_difference:
        lines += ["Today's code already differs from the recording, so the test fails.", *result.explain()]
    document = {
        "test": str(test),
        "recording": str(folder),
        "bytes": size,
        "nodes": nodes,
        "left_out": left_out,
    }
    return document | {"passes": not result.first_difference}, lines
