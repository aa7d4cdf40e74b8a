"""How long the grammar takes over everyday sentences, and over the worst that fit its limit."""

import statistics
import timeit
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from harness import Measure, require
from situations import ARM, FETCHER, ROVER
from zenrig.core.agent.grammar import understand
from zenrig.core.agent.interruption import MAX_CHARACTERS, interruption
from zenrig.core.agent.situation import Plan

ORDERS = (
    (ROVER, "go to the kitchen"),
    (ROVER, "Could you please head over to the living room?"),
    (ROVER, "go to the bus stop, wait five seconds, back up 30 cm and then turn left"),
    (ROVER, "patrol the kitchen, the hall and the bedroom twice"),
    (ARM, "put the red cube in the tray"),
    (ARM, "Pick up the blue block, stack it on the red one, and then go home."),
    (FETCHER, "Bring the red cube from the kitchen to the desk"),
    (replace(ROVER, rules=("never go to the bedroom",)), "go to the kitchen"),
)
REPEATED = (
    "and ",
    ", ",
    "go to the kitchen and ",
    "put the cube in ",
    "take a from b to ",
    "one ",
    "back ",
    "9",
)


def time_ms(call: Callable[[], object]) -> float:
    return 1e3 * min(timeit.repeat(call, number=5, repeat=5)) / 5


def run(_data: Path) -> list[Measure]:
    require(all(isinstance(understand(text, s), Plan) for s, text in ORDERS), "an order gave no plan")
    everyday = [time_ms(lambda s=s, text=text: understand(text, s)) for s, text in ORDERS]
    long = [
        f"go {part * MAX_CHARACTERS}"[3 * skip :][:MAX_CHARACTERS] for part in REPEATED for skip in (0, 1)
    ]
    worst = max(time_ms(lambda s=s, text=text: understand(text, s)) for s in (ROVER, ARM) for text in long)
    return [
        Measure(f"Grammar, median of {len(ORDERS)} everyday orders", statistics.median(everyday), "ms", 1.0),
        Measure("Grammar, the slowest of them", max(everyday), "ms", 1.0),
        Measure(
            f"Grammar, the slowest of {len(long)} repetitive texts of the greatest length", worst, "ms", 50.0
        ),
        Measure('Recognising "no no stop"', time_ms(lambda: interruption("no no stop")), "ms", 1.0),
    ]
