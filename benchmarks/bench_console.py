"""What the console costs with a browser on it, and how soon the robot stops when the browser lets go."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil
from browser import Link, await_beats, chromium, visit
from harness import Measure
from live_run import ZENRIG, ready_status, started, wait_for
from zenrig import Operator, connect, topics
from zenrig.core.skills.registry import find_skill

WATCH_S = 10.0
REPEATS = 5
# Counts the map's repaints while it is zoomed on every animation frame.
PAN = """async () => {
  const map = document.querySelector("canvas.map");
  const began = performance.now();
  let frames = 0;
  for (; performance.now() - began < 3000; frames++) {
    const deltaY = frames % 60 < 30 ? -40 : 40;
    map.dispatchEvent(new WheelEvent("wheel", { deltaY, clientX: 500, clientY: 400 }));
    await new Promise(requestAnimationFrame);
  }
  return frames / 3;
}"""


def run(data: Path) -> Iterator[Measure]:
    with chromium() as browser:
        for name, world in (("warehouse", "warehouse"), ("Nav2's warehouse", data / "maps/warehouse.yaml")):
            with started(ZENRIG, "up", "--world", world):
                status = wait_for(ready_status)
                with connect() as robot:
                    robot.begin(find_skill("drive").bind(0.2, 0.5, 60))
                    yield from _cost(browser, status, name)
        with started(ZENRIG, "up"):
            status = wait_for(ready_status)
            with connect() as robot:
                yield from _stops(browser, robot, Link(urlsplit(status["console"]).port))


def _cost(browser: Any, status: dict[str, Any], world: str) -> Iterator[Measure]:
    console, shares = psutil.Process(status["companions"]["console"]), []
    for path in ("", "inspect"):
        with visit(browser, status["console"] + path) as page:
            console.cpu_percent()
            time.sleep(WATCH_S)
            shares.append(console.cpu_percent())
            if not path:
                yield Measure(
                    f"Console on {world}: map redraws while zooming", page.evaluate(PAN), "a second", 30, True
                )
    yield Measure(f"Console on {world}: CPU at 10 Hz, the busier page", max(shares), "% of a core", 10)


def _stops(browser: Any, robot: Any, link: Link) -> Iterator[Measure]:
    endings: dict[str, Callable[[Any], object]] = {
        "key released": lambda page: page.keyboard.up("ArrowLeft"),
        "focus lost": lambda page: page.evaluate("window.dispatchEvent(new Event('blur'))"),
        "tab closed": lambda page: page.close(),
        "link lost": lambda _: link.up.clear(),
    }

    async def told_to_stop(operator: Operator) -> float:
        operator.sees_truth = True
        motors = operator.listen(topics.SIM_MOTORS)
        await operator.until(lambda: motors.fresh and motors.fresh.right_rps > 1)
        await operator.until(lambda: motors.latest.right_rps == 0)
        return motors.latest.stamp_s

    for name, end in endings.items():
        delays_s = []
        for _ in range(REPEATS):
            with visit(browser, link.url) as page:
                await_beats(page)
                page.keyboard.down("ArrowLeft")
                time.sleep(0.5)
                stop = robot.begin(told_to_stop)
                time.sleep(0.2)
                ended_s = time.monotonic()
                end(page)
                delays_s.append(stop.outcome.result(10) - ended_s)
                link.up.set()
        yield Measure(
            f"Console, {name}: until the motors are told to stop, worst of {REPEATS}", max(delays_s), "s", 0.3
        )
