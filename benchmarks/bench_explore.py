"""Exploring unmapped buildings in zenrig's own simulator, and going from no map to a named place."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Measure, require
from mapping_rig import MappingRig, coverage, explore_save_and_return
from zenrig.core.errors import GoalFailed
from zenrig.core.messages import topics
from zenrig.core.messages.mapping import Explore
from zenrig.core.world_file import load_world

SEEDS = 10
NAV2_MAPS = ("tb3_sandbox", "depot", "warehouse")


def run(data: Path) -> Iterator[Measure]:
    flat, arrivals = load_world("apartment"), 0
    for seed in range(SEEDS):
        with tempfile.TemporaryDirectory() as folder:
            try:
                story = explore_save_and_return(flat, Path(folder), seed)
            except GoalFailed:
                continue
            arrivals += story.coverage > 0.98 and story.miss_m < 0.15 and not story.contacts
    what = (
        f"Explore the apartment, save, restart elsewhere and reach a named place, {SEEDS} seeds (simulated)"
    )
    yield Measure(what, 100 * arrivals / SEEDS, "%", 100, higher_is_better=True)

    worlds = {"the warehouse": load_world("warehouse")}
    worlds |= {f"Nav2's {name}": load_world(data / "maps" / f"{name}.yaml") for name in NAV2_MAPS}
    for name, world in worlds.items():
        rig = MappingRig(world)
        result = rig.call(topics.EXPLORE, Explore(), timeout_s=3700)
        require(not rig.truth.contacts, f"the robot touched something in {name}")
        share = coverage(rig.map.grid(), world.site.grid, world.scene.start)
        effort = f"{result.floor_m2:.0f} m² over {result.driven_m:.0f} m in {result.duration_s:.0f} s"
        yield Measure(
            f"Floor mapped in {name}, {effort} (simulated)", 100 * share, "%", 98, higher_is_better=True
        )
