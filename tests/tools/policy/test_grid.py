import math
from itertools import combinations, count

import numpy as np
import pytest
from zenrig.core.table_layout import overlap_m
from zenrig.tools.policy import grid
from zenrig.tools.policy.grid import Region, with_item_at
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import draw_layout


@pytest.fixture(autouse=True)
def few_samples(monkeypatch):
    monkeypatch.setattr(grid, "SAMPLES", 120)


def test_the_grid_and_the_poses_outside_it_keep_to_their_sides_of_a_patch():
    scenario = load_scenario("so101-insert")
    patch, region = scenario.items[0].patch, Region(scenario, "charger")
    assert patch
    inside, outside = region.grid(count()), region.outside(6, count())
    poses = np.array([each.pose for each in inside])
    assert len({*map(tuple, poses.tolist())}) == 27 and len({each.position for each in inside}) == 9
    assert ((patch.low <= poses) & (poses <= patch.high)).all()
    assert (np.ptp(poses, axis=0) > 0.6 * np.subtract(patch.high, patch.low)).all()
    poses = np.array([each.pose for each in outside])
    assert len(poses) == 6 and ((poses < patch.low) | (patch.high < poses))[:, :2].any(axis=1).all()


def test_the_grid_is_fixed_and_no_other_item_overlaps_the_placed_one():
    stone = {"name": "stone", "colour": "blue", "pose": [0.19, 0, 0], "size_m": [0.05, 0.05, 0.02]}
    items = [{"name": "red cube", "colour": "red"}, {"name": "loose", "colour": "green"}, stone]
    scenario = load_scenario("so101-lift", None, {"items": items})
    region = Region(scenario, "red cube")
    placements = region.grid(count())
    assert placements == Region(scenario, "red cube").grid(count())
    assert {each.turn_deg for each in placements} == {0, 30, 60}
    for each in (*placements, *region.outside(8, count())):
        laid = draw_layout(with_item_at(scenario, "red cube", each.pose), each.seed)[0].world.scene.items
        assert laid[0].pose == each.pose
        assert all(overlap_m(*pair) <= 0 for pair in combinations(laid, 2))


def test_an_item_with_a_pose_has_that_for_its_grid_and_a_ring_outside():
    cube = {"name": "red cube", "colour": "red", "pose": [0.2, 0, 0.5]}
    region = Region(load_scenario("so101-lift", None, {"items": [cube]}), "red cube")
    assert [each.pose for each in region.grid(count())] == [(0.2, 0, 0.5)]
    away_m = [math.dist(each.pose[:2], (0.2, 0)) for each in region.outside(4, count())]
    assert len(away_m) == 4 and min(away_m) > 0.0199 and max(away_m) < 0.0401
