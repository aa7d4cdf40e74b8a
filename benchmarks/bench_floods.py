"""Malformed, oversized, wild and far too many messages, sent to robots that are at work."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from flood_trial import flooded
from harness import Measure
from wild_trial import SCENARIOS, feed_wild
from zenrig.core.messages.topic import TABLE

STACKS = (("rover", "--mapping"), *((robot, "--no-console") for robot in ("so101", "fetcher", "weeder")))
MALFORMED = 100_000
HUGE = 4  # to each stack
FLOOD_S = 4.0
WILD_SEEDS, WILD_MESSAGES = 3, 200


def run(data: Path) -> Iterator[Measure]:
    deaths, growths_mb, stops_s, topics, uncounted, bad, valid = [], [], [], set(), 0, 0, 0
    with tempfile.TemporaryDirectory() as home, chdir(home):  # a wild goal may save a map
        os.environ["ZENRIG_HOME"] = home
        for seed, stack in enumerate(STACKS):
            with flooded(*stack, seed=seed) as flood:
                flood.send_malformed(MALFORMED // len(STACKS))
                flood.send_oversized(HUGE)
                uncounted += flood.uncounted()
                sent, stop_s = flood.send_valid(FLOOD_S)
                deaths += flood.deaths()
            bad, valid, topics = bad + flood.sent.total(), valid + sent, topics | flood.sent.keys()
            growths_mb.append(max(flood.growth_mb.values()))
            stops_s.append(stop_s)
            print(
                f"{stack[0]}: {flood.growth_mb.most_common(1)}, e-stop in {stop_s:.2f} s", *deaths, flush=True
            )
        runs = [feed_wild(robot, seed, WILD_MESSAGES) for robot in SCENARIOS for seed in range(WILD_SEEDS)]
    crashes = [crash for _, found in runs for crash in found]
    print(*crashes, sep="\n")
    yield Measure(
        f"Malformed or oversized, over {len(topics)} of {len(TABLE)} topics", bad, "messages", MALFORMED, True
    )
    yield Measure("Their deliveries that `zenrig status` did not count", uncounted, "", 0)
    yield Measure(f"Nodes that died of them, or of a flood of {valid:,} valid ones", len(deaths), "", 0)
    yield Measure("The most that a node's memory grew", max(growths_mb), "MB", 256)
    yield Measure("The slowest e-stop in a flood, until it was stored and confirmed", max(stops_s), "s", 2)
    yield Measure(
        f"Crashes from {sum(fed for fed, _ in runs):,} wild messages in lock-step", len(crashes), "", 0
    )
