from dataclasses import replace

import numpy as np
import pytest
from zenrig.core.errors import GoalFailed
from zenrig.core.messages.sensors import Intrinsics
from zenrig.core.space import pose_from
from zenrig.core.vision.boxes import Sighting
from zenrig.core.vision.naming import find
from zenrig.core.vision.view import View
from zenrig.core.vision.world_model import FORGET_S, MAX_THINGS, WorldModel

RED = Sighting(0.0, 0.0, 0.0, 0.03, 0.03, 0.03, 0.0, colour="red")
BLUE = replace(RED, x_m=0.1, colour="blue")


def view(level_m=0.0):
    """From 0.6 m above, of a surface at this level."""
    lens, pose = Intrinsics(fx_px=60, fy_px=60, cx_px=32, cy_px=24), pose_from((0, 0, 0.6), (np.pi, 0, 0))
    return View(np.zeros((48, 64, 3), np.uint8), np.full((48, 64), 0.6 - level_m, np.float32), lens, pose)


def world_of(*sightings):
    world = WorldModel()
    world.update("top", 1.0, view(), sightings)
    return world


@pytest.mark.parametrize("level_m", [0.2, 0.6], ids=["covered", "holes"])
def test_a_thing_whose_place_is_not_seen_is_kept_with_its_age(level_m):
    world = world_of(RED)
    world.update("top", 1000.0, view(level_m), [])
    assert [(thing.state, thing.seen_s) for thing in world.things()] == [("hidden", 1.0)]


def test_a_missing_thing_is_forgotten_later():
    world = world_of(RED)
    world.update("top", 2.0, view(), [])
    assert world.things()[0].state == "missing"
    world.update("top", 3.0 + FORGET_S, view(), [])
    assert not world.things()


def test_a_partial_view_neither_shrinks_nor_shifts_a_box():
    world = world_of(RED)
    world.update("top", 2.0, view(), [replace(RED, x_m=0.01, length_m=0.01, whole=False)])
    assert [(thing.state, thing.block) for thing in world.things()] == [("seen", RED.block())]


def test_a_cube_stands_on_the_one_that_it_hides():
    world = world_of(RED, BLUE)
    world.update("top", 2.0, view(0.06), [replace(BLUE, x_m=0.0, top_m=0.06)])
    upper = world.things()[-1]
    assert (upper.label, upper.block.bottom_m) == ("cube", pytest.approx(0.03))
    assert find(world.things(), "red").state == "hidden"


def test_known_things_of_one_colour_stay_two_when_they_touch():
    world = world_of(RED, replace(RED, x_m=0.036))
    world.update("top", 2.0, view(0.03), [replace(RED, x_m=0.018, length_m=0.066)])
    assert [(thing.label, thing.state) for thing in world.things()] == [("cube", "seen")] * 2


def test_the_better_camera_has_more_say():
    world = world_of(RED)
    world.update("far", 1.1, view(), [replace(RED, x_m=0.005)], sigma_m=0.003)
    assert world.things()[0].block.centre_m[0] == pytest.approx(0.0005)


def test_a_thing_that_slipped_gets_its_id_back():
    world = world_of(RED)
    world.hold(1, None, 1.5)
    world.update("top", 2.0, view(), [replace(RED, x_m=0.1)])
    world.hold(None, None, 2.5)
    assert [(thing.id, thing.block.centre_m[0]) for thing in world.things()] == [(1, pytest.approx(0.1))]


def test_the_model_is_bounded():
    world = WorldModel()
    for step in range(MAX_THINGS + 20):
        world.update("top", step, view(), [replace(RED, x_m=5.0 + step)])
    assert len(world.things()) == MAX_THINGS


@pytest.mark.parametrize(
    ("words", "id"), [("red cube", 1), ("The BLUE one", 2), ("tray", 3), ("#2", 2), (3, 3), ("red block", 1)]
)
def test_words_find_their_thing(words, id):
    assert (
        find(world_of(RED, BLUE, replace(RED, y_m=0.1, shape="tray", colour="grey")).things(), words).id == id
    )


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("cube", r"any of red cube \(#1\), blue cube \(#2\)"),
        ("green cube", "there is red cube"),
        ("", "nothing"),
    ],
)
def test_words_that_fit_none_or_several_fail(words, reason):
    with pytest.raises(GoalFailed, match=reason):
        find(world_of(RED, BLUE).things(), words)


def test_a_thing_pushed_while_its_old_place_is_hidden_gets_its_id_back():
    world = world_of(RED)
    world.update("top", 2.0, view(0.2), [replace(RED, x_m=0.1)])
    world.update("top", 3.0, view(), [replace(RED, x_m=0.1)])
    assert [(thing.id, thing.state) for thing in world.things()] == [(1, "seen")]


def test_a_thing_seen_at_several_places_of_its_way_ends_as_one():
    world = world_of(RED)
    for stamp_s, x_m in ((2.0, 0.06), (3.0, 0.12)):
        world.update("top", stamp_s, view(0.2), [replace(RED, x_m=x_m)])
    world.update("top", 4.0, view(), [replace(RED, x_m=0.12)])
    there = [thing for thing in world.things() if thing.state != "missing"]
    assert [(thing.id, thing.block.centre_m[0]) for thing in there] == [(1, pytest.approx(0.12))]


def test_a_second_thing_of_one_colour_does_not_stand_in_for_a_missing_one():
    world = world_of(RED, replace(RED, x_m=0.1))
    world.update("top", 2.0, view(), [replace(RED, x_m=0.1)])
    assert [thing.state for thing in world.things()] == ["missing", "seen"]


def test_a_trays_wall_seen_alone_is_the_tray():
    tray = replace(RED, shape="tray", length_m=0.11, width_m=0.09, top_m=0.02)
    world = world_of(tray)
    world.update("top", 2.0, view(), [replace(tray, shape="box", y_m=0.04, width_m=0.01)])
    assert [(thing.state, thing.block) for thing in world.things()] == [("seen", tray.block())]


def test_the_place_of_a_release_may_be_told_after_the_hand_is_empty():
    world, there = world_of(RED), replace(RED, x_m=0.1).block()
    for stamp_s, id, released in ((1.5, 1, None), (2.0, None, None), (2.1, None, there)):
        world.hold(id, released, stamp_s)
    assert [(thing.state, thing.block) for thing in world.things()] == [("hidden", there)]
