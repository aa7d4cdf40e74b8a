"""The whole rover on real maps."""

import json
from pathlib import Path

import pytest
from live_stack import LiveStack, zenrig, zenrig_json

GOALS = 100


@pytest.mark.parametrize("world", ["maps/depot.yaml", "maps/warehouse.yaml", "laser/intel/map.yaml"])
def test_random_goals_are_reached_without_contact(data, tmp_path, world):
    scenario = tmp_path / "goals.yaml"
    scenario.write_text(f"world: {data / world}\nstart: random\nsteps: [go_to: random]")
    runs = json.loads(zenrig("run", scenario, "--seeds", GOALS, "--json", timeout_s=900).stdout)["runs"]
    speed = sum(run["sim_time_s"] for run in runs) / sum(run["wall_time_s"] for run in runs)
    failures = {run["seed"]: run["reason"] for run in runs if not run["success"]}
    print(f"{world}: {GOALS - len(failures)} of {GOALS} arrived, at {speed:.0f} times real time")
    assert len(failures) <= GOALS // 100, failures
    assert not any(run["contacts"] for run in runs)


def test_start_sh_drives_across_the_depot_and_the_live_recording_verifies(data):
    command = [Path(__file__).parents[2] / "start.sh"]
    with LiveStack("rover", "--world", data / "maps/depot.yaml", command=command) as stack:
        assert zenrig_json("goto", "14,8.5")["pose"][:2] == pytest.approx([14, 8.5], abs=0.15)
    result = zenrig_json("replay", stack.recording, "--verify")
    assert result["identical"] and not any(node["gap"] or node["skipped"] for node in result["nodes"])
