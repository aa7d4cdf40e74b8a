from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from learned_skills import fetching, stacking, visiting
from zenrig.core.builtin import builtin_files
from zenrig.core.errors import GoalFailed
from zenrig.core.geometry import Pose2
from zenrig.core.learned.scene import Perceived, world_for
from zenrig.core.learned.store import with_learned
from zenrig.core.learned.twin import twin_of
from zenrig.core.messages.perception import Thing
from zenrig.core.nav.grid import FREE, OCCUPIED
from zenrig.core.robot import Robot, load_robot, overlay, read_robot
from zenrig.core.space import Block
from zenrig.core.table_layout import overlap_m
from zenrig.core.world import Site
from zenrig.core.world_file import load_world

ARM = load_robot("so101")


def thing(id, colour, x_m, y_m, z_m=0.015, label="cube", size_m=(0.03, 0.03, 0.03), yaw_rad=0.0):
    block = Block(centre_m=(x_m, y_m, z_m), size_m=size_m, yaw_rad=yaw_rad)
    return Thing(id=id, label=label, colour=colour, block=block, state="seen", seen_s=1)


RED, BLUE = thing(1, "red", 0.2, 0.05), thing(2, "blue", 0.2, -0.05)


def table(*things):
    return Perceived(Site.unmapped(), things)


def staged(learned, *things):
    return {item.name: item for item in world_for(learned, ARM, table(*things))[0].scene.items}


def test_the_stage_has_every_thing_where_it_is_seen_and_the_tasks_under_their_names():
    items = staged(stacking(), RED, BLUE, thing(3, "grey", 0.15, 0.1, label="mug"))
    assert [*items] == ["red cube", "blue cube", "the grey mug (#3)"]
    assert [item.pose[:2] for item in items.values()] == [(0.2, 0.05), (0.2, -0.05), (0.15, 0.1)]


def test_a_thing_rests_on_what_is_under_it_however_its_underside_was_guessed():
    tray = thing(3, "yellow", 0.2, -0.05, 0.02, "tray", (0.11, 0.09, 0.04))
    items = staged(stacking(), thing(1, "red", 0.201, -0.05, 0.046), BLUE, tray)
    assert items["blue cube"].above_m == pytest.approx(0.003)
    assert items["red cube"].above_m == pytest.approx(0.03)
    assert items["red cube"].above_m + items["red cube"].size_m[2] == pytest.approx(0.061)


def test_things_that_are_seen_to_overlap_begin_apart_or_are_refused():
    learned = stacking()

    @settings(max_examples=60)
    @given(st.floats(0.016, 0.045), st.floats(-0.02, 0.02), st.floats(-1, 1))
    def check(ahead_m, left_m, yaw_rad):
        try:
            items = staged(learned, RED, thing(2, "blue", 0.2 + ahead_m, 0.05 + left_m, yaw_rad=yaw_rad))
        except GoalFailed as refusal:
            assert "inside each other" in str(refusal)
        else:
            assert overlap_m(*items.values()) < 1e-9

    check()
    assert len(staged(learned, RED, thing(2, "blue", 0.228, 0.05))) == 2


def test_an_item_that_is_lacking_or_has_a_double_is_named():
    learned = stacking()
    with pytest.raises(GoalFailed, match="needs 'blue cube', a blue box, and sees red cube"):
        staged(learned, RED)
    with pytest.raises(GoalFailed, match=r"'red cube' could be the red cube \(#1\) or the red cube \(#3\)"):
        staged(learned, RED, BLUE, thing(3, "red", 0.1, 0.1))
    plank = thing(3, "red", 0.1, 0.1, label="block", size_m=(0.08, 0.03, 0.03))
    assert staged(learned, plank, RED, BLUE)["red cube"].pose[:2] == (0.2, 0.05)


def test_a_change_of_the_scene_is_told_from_noise():
    before = table(RED, BLUE)
    assert not table(thing(7, "red", 0.202, 0.049), BLUE).change_since(before)
    assert table(thing(1, "red", 0.22, 0.05), BLUE).change_since(before) == "the red cube was moved or taken"
    assert table(RED, BLUE, thing(3, "green", 0.1, 0.1)).change_since(before) == "the green cube appeared"
    assert before._replace(pose=Pose2(0.3, 0)).change_since(before) == "the robot was moved"


def test_the_floor_gains_what_the_lidar_meets_but_not_those_who_walk():
    site, learned, rover = load_world("apartment").site, visiting(), load_robot("rover")
    returns_m, walker = np.array([[3.0, 3.0], [2.0, 2.0], [-90.0, 400.0]]), np.array([[2.1, 2, 1, 0, 0.2]])
    seen = Perceived(site, pose=Pose2(2.6, 2.2), returns_m=returns_m, movers=walker)
    world = world_for(learned, rover, seen)[0]
    box, person = site.grid.cell_at(3, 3), site.grid.cell_at(2, 2)
    assert (world.true_site.grid.cells[box], world.true_site.grid.cells[person]) == (OCCUPIED, FREE)
    assert world.site.grid.cells[box] == FREE
    with pytest.raises(GoalFailed, match="no room named 'kitchen'"):
        world_for(learned, rover, Perceived(load_world("warehouse").site))


def test_a_base_assumes_only_the_items_that_it_does_not_see():
    site, learned, fetcher = load_world("flat").site, fetching(), load_robot("fetcher")
    parked = Perceived(site, pose=site.landmarks.tables["desk"].map_from_edge @ Pose2(-0.25, 0))
    world, assumed = world_for(learned, fetcher, parked)
    assert assumed == ("red cube",) and [item.pose for item in world.scene.items] == [None]
    world, assumed = world_for(learned, fetcher, parked._replace(things=(RED,)))
    assert not assumed and [item.table for item in world.scene.items] == ["desk"]


@pytest.mark.parametrize("name", builtin_files("robot"))
def test_a_twin_has_the_robots_limits_and_no_real_driver(name):
    twin = twin_of(robot := load_robot(name))
    assert not twin.has_real_drivers and not twin.emulated
    assert (twin.kind, twin.safety, twin.body) == (robot.kind, robot.safety, robot.body)
    assert not robot.arm or twin.arm.safety == robot.arm.safety


def test_a_twin_knows_neither_the_simulators_truth_nor_the_users_files():
    nodes = {"estimator": {"params": {"world_file": "/mine"}}, "mapper": {"params": {"autosave": "/mine"}}}
    changes = {"actual": {"base": {"wheel_radius_m": 0.04}}, "nodes": nodes}
    twin = twin_of(Robot.model_validate(overlay(read_robot("rover").data, changes)))
    assert not twin.actual and "/mine" not in twin.model_dump_json()


def test_the_rehearser_can_be_put_on_another_host_before_any_skill_is_installed():
    hosts = {"hosts": {"base": {"address": "127.0.0.1"}, "laptop": {"nodes": ["rehearser"]}}}
    document = replace(rover := read_robot("rover"), data=rover.data | hosts)
    assert not document.validate(Robot).nodes_on("laptop")
    robot = with_learned(document, [visiting()]).validate(Robot)
    assert [*robot.nodes_on("laptop")] == ["rehearser"] and not twin_of(robot).hosts
