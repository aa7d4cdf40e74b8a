"""How soon a live robot heeds "stop": from the text to the command that the motors get."""

import os
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from harness import Measure, require
from live_run import ZENRIG, ready_status, started, wait_for
from zenrig import connect, topics
from zenrig.core.errors import GoalInterrupted
from zenrig.core.skills.client import Connection
from zenrig.core.skills.registry import Operator, find_skill

REPEATS = 10
FRESH_REPEATS = 3
MOTIONS = {
    "rover": (("patrol", ("kitchen", "study")),),
    "so101": tuple(("move_joints", (pan_rad, -0.7, 0.3, 1.5, 0), 0.3) for pan_rad in (-1.0, 1.0)),
    "weeder": (("weed_row",),),
}


def run(data: Path) -> Iterator[Measure]:
    for name, motions in MOTIONS.items():
        with started(ZENRIG, "up", name, "--no-console"):
            nodes = {node["name"]: node["pid"] for node in wait_for(ready_status)["nodes"]}
            with connect() as speaker, connect(origin="person") as mover:
                delays_ms = partial(_delays_ms, mover, motions, name == "so101")
                times_ms = delays_ms(REPEATS, lambda: speaker.do("stop"))
                yield Measure(
                    f'Live {name}, `do("stop")` to the motors: median', statistics.median(times_ms), "ms", 50
                )
                yield Measure(f"The same: worst of {REPEATS}", max(times_ms), "ms", 50)
                if name != "rover":
                    continue
                for words in (("do", "stop"), ("stop",)):
                    command = partial(subprocess.run, [ZENRIG, *words], check=True, capture_output=True)
                    median_ms = statistics.median(delays_ms(FRESH_REPEATS, command))
                    yield Measure(
                        f"From starting the process `zenrig {' '.join(words)}`", median_ms, "ms", 50
                    )
                os.kill(nodes["agent"], signal.SIGSTOP)
                [hung_ms] = delays_ms(1, lambda: speaker.do("stop"))
                yield Measure('`do("stop")` while the agent node hangs', hung_ms, "ms", 50)


def _delays_ms(
    mover: Connection, motions: tuple[Any, ...], is_arm: bool, repeats: int, say_stop: Callable[[], object]
) -> list[float]:
    delays_ms = []
    for repeat in range(repeats):
        skill, *arguments = motions[repeat % len(motions)]
        motion = mover.begin(find_skill(skill).bind(*arguments))
        require(mover.run(_moves), f"{skill} did not move the robot")
        time.sleep(0.1 + 0.007 * repeat)  # at every phase of the gate's period
        halted = mover.begin(partial(_halted_s, is_arm))
        said_s = time.monotonic()
        say_stop()
        delays_ms.append(1000 * (halted.outcome.result() - said_s))
        require(isinstance(motion.outcome.exception(), GoalInterrupted), f"{skill} was not interrupted")
    return delays_ms


async def _moves(robot: Operator) -> bool:
    status = robot.listen(topics.SAFETY)
    return await robot.until(
        lambda: status.latest and (status.latest.linear_mps or status.latest.angular_rps), 30
    )


async def _halted_s(is_arm: bool, robot: Operator) -> float:
    """When another process hears the gate report what it has just sent to the motors."""
    status = robot.listen(topics.SAFETY)
    await robot.until(lambda: status.latest and status.latest.halt and status.latest.halt.action == "stop")
    heard_s, report = time.monotonic(), status.latest
    require(report and not (report.linear_mps or report.angular_rps), "the motors were still driven")
    await robot.sleep(0.3)
    if is_arm:
        joints = robot.listen(topics.JOINTS)
        await robot.until(lambda: joints.fresh)
        held = joints.latest and joints.latest.target_rad
        moved = await robot.until(lambda: joints.latest and joints.latest.target_rad != held, 0.2)
        require(not moved, "the arm moved on")
    return heard_s
