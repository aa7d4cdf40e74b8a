"""How soon each real base stands when its drive node or its host dies, live on the emulators."""

import json
import os
import signal
import time
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from harness import OURS, Measure, Race, race, require
from live_run import ZENRIG, ready_status, started, wait_for
from zenrig import connect, topics
from zenrig.core.messages.motion import Velocity
from zenrig.core.messages.simulation import SimState
from zenrig.core.skills.registry import Operator
from zenrig.hal.drivers.lines import split_lines
from zenrig.hal.drivers.waveshare_reports import newest_report
from zenrig.tools.tap import Tap

TURN_RPS = 0.8
# A frozen drive node holds its port and says nothing, just as a dead host does.
DEATHS = {"its drive node is killed": signal.SIGKILL, "its host falls silent": signal.SIGSTOP}
TARGETS_S = {"ugv": (0.5, 0.5), "diffbot": (0.5, 2.2)}
REPORT = (
    b'{"T":1001,"L":0.228479466,"R":0.152319644,"ax":-212,"ay":96,"az":8310,"gx":-5,"gy":11,"gz":-402,'
    b'"mx":-310,"my":420,"mz":800,"odl":1207,"odr":1133,"v":1187}\r\n'
)


def run(data: Path) -> Iterator[Measure | Race]:
    for kit, targets_s in TARGETS_S.items():
        with started(ZENRIG, "up", kit, "--emulate", "--no-console"):
            for (death, number), target_s in zip(DEATHS.items(), targets_s, strict=True):
                pid = next(node["pid"] for node in wait_for(ready_status)["nodes"] if node["name"] == "drive")
                took_s = _seconds_to_rest(pid, number)
                yield Measure(f"Emulated {kit}, live: standing after {death}", took_s, "s", target_s)

    def ours() -> int:
        report = newest_report(split_lines(b"", REPORT)[0])
        return report.odl if report else 0

    contenders = {
        OURS: ours,
        "json.loads, as in the maker's client": lambda: json.loads(REPORT.decode())["odl"],
    }
    require(len({each() for each in contenders.values()}) == 1, "the parsers disagree")
    yield Race(
        "Waveshare reports", "one made report, of 50 a second", race(contenders), 2.0, "the same count"
    )


async def _turn(robot: Operator) -> None:
    while True:
        robot.publish(topics.CMD_VELOCITY, Velocity(angular_rps=TURN_RPS, origin="person"))
        await robot.sleep(0.05)


def _seconds_to_rest(pid: int, number: int) -> float:
    with connect(origin="person") as robot, Tap(None, [topics.SIM_STATE.name]) as tap:
        turning, end_s = robot.begin(_turn), time.monotonic() + 30
        batches = takewhile(lambda _: time.monotonic() < end_s, tap.batches())
        truths = (
            heard.message for batch in batches for heard in batch if isinstance(heard.message, SimState)
        )
        require(any(truth.angular_rps > 0.95 * TURN_RPS for truth in truths), "the base did not turn")
        os.kill(pid, number)
        died_s = time.monotonic()
        turning.cancel()
        rest_s = next((truth.stamp_s for truth in truths if not truth.angular_rps), None)
    require(rest_s, "the base turned on")
    return (rest_s or 0.0) - died_s
