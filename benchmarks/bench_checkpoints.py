"""What a checkpoint costs its node, on a driving and on a mapping rover."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import Measure
from mapping_rig import MappingRig
from zenrig.core.messages import topics
from zenrig.core.messages.mapping import Explore
from zenrig.core.runtime import checkpoint
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.world_file import load_world
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import Run

PERIOD_S = 5.0
COPY_MS = {"drive": 5, "controller": 5, "planner": 10, "estimator": 10, "mapper": 100}


def run(data: Path) -> Iterator[Measure]:
    driving = Run(load_scenario("warehouse-crowd"), 0, None)
    driving.begin()
    yield from _costs(driving.runner, ("drive", "controller", "planner", "estimator"), 30.0)
    mapping = MappingRig(load_world("warehouse"))
    mapping.begin(topics.EXPLORE, Explore())
    yield from _costs(mapping, ("mapper",), 180.0)


def _costs(runner: LockStep, nodes: tuple[str, ...], duration_s: float) -> Iterator[Measure]:
    hosts = [runner.hosts[node] for node in nodes]
    worst = np.zeros((len(nodes), 3))
    for _ in range(round(duration_s / PERIOD_S)):
        runner.run(PERIOD_S)
        for host, row in zip(hosts, worst, strict=True):
            runner.run(PERIOD_S, until=lambda host=host: not checkpoint.obstacle(host))
            names, began_s = checkpoint.names_of(host), time.thread_time()
            encode = checkpoint.capture(host, names)
            copied_s = time.thread_time()
            size = len(encode().attachment)
            np.maximum(row, (copied_s - began_s, time.thread_time() - copied_s, size), out=row)
    for node, (copy_s, encode_s, size) in zip(nodes, worst.tolist(), strict=True):
        yield Measure(f"The {node} node is held up for", copy_s * 1e3, "ms", COPY_MS[node])
        yield Measure(
            f"Encoding the {node} node's copy", encode_s * 1e3, "ms", 500 if node == "mapper" else 50
        )
        yield Measure(f"The {node} node's checkpoint", size / 1e6, "MB", 4)
