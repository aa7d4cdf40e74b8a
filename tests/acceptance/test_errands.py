"""Nav2's own masks, and docking from anywhere."""

import json

import numpy as np
import pytest
from live_stack import zenrig
from zenrig import topics
from zenrig.core.nav.ros_map import load_mask
from zenrig.core.runtime.recording import read_messages


def run(folder, text, *options):
    (folder / "scenario.yaml").write_text(text)
    runs = json.loads(zenrig("run", folder, "--json", *options, timeout_s=600).stdout)["runs"]
    assert all(each["success"] for each in runs), [each["reason"] for each in runs]
    return runs


def test_the_rover_obeys_the_depots_masks(data, tmp_path):
    files = {"map": "depot", "keep_out_mask": "depot_keepout", "speed_mask": "depot_speed"}
    (tmp_path / "depot.yaml").write_text(
        json.dumps({key: f"{data}/maps/{name}.yaml" for key, name in files.items()})
    )
    text = "world: depot.yaml\nstart: [12, 10, 0]\nsteps: [route: [[19.1, 10.5], [16.85, 4.2], [28.8, 4]]]"
    (outcome,) = run(tmp_path, text, "--record", tmp_path / "runs")
    stored = (each for each in read_messages(tmp_path / outcome["recording"]) if each.topic == "sim/state")
    states = [topics.SIM_STATE.decode(each.packet) for each in stored]
    keep_out, speed = (load_mask(data / f"maps/depot_{name}.yaml") for name in ("keepout", "speed"))
    corners = np.array([(0.2, 0.16), (0.2, -0.16), (-0.2, 0.16), (-0.2, -0.16)])
    assert not any(
        keep_out.cells[keep_out.cell_at(*at)] == 100 for each in states for at in each.pose.apply(corners)
    )
    for value, limit_mps in ((25, 0.75), (50, 0.5)):
        speeds = [each.linear_mps for each in states if speed.cells[speed.cell_at(*each.pose[:2])] == value]
        assert 0.75 * limit_mps < max(speeds) <= limit_mps


@pytest.mark.parametrize(("world", "tag"), [("apartment", 1), ("warehouse", 10)])
def test_the_rover_docks_within_2_cm_and_2_degrees_from_random_starts(tmp_path, world, tag):
    run(tmp_path, f"world: {world}\nstart: random\nsteps: [dock: {tag}]", "--seeds", 4)
