import math

import pytest
from zenrig import Pose2
from zenrig.core.agent.lookout import UNPLACED, Lookout, Surroundings, sought_in
from zenrig.core.messages.perception import Thing, Things
from zenrig.core.space import Block, Placement
from zenrig.core.world import Landmarks

BOLTED = Surroundings(landmarks=Landmarks(), mount=None)
MOBILE = Surroundings(landmarks=Landmarks(places={"back_door": (5, 6)}), mount=Placement(xyz_m=(0.1, 0, 0.3)))


def thing(id=1, name="blue cube", at=(0.2, 0, 0.015), size=(0.03, 0.03, 0.03), state="seen", seen_s=1.0):
    colour, label = name.split()
    block = Block(centre_m=at, size_m=size)
    return Thing(id=id, label=label, colour=colour, block=block, state=state, seen_s=seen_s)


def show(lookout, *things, around=BOLTED, pose=None):
    lookout.see_things(Things(stamp_s=9.0, things=things), around, pose)
    return lookout.has_news, lookout.take()


def test_a_thing_is_put_on_the_map_only_while_the_robot_knows_where_it_is():
    _, (seen,) = show(Lookout(), thing(), around=MOBILE, pose=Pose2(5, 5, math.pi / 2))
    assert seen.where == "near the back door" and seen.point_m == pytest.approx((5, 5.3))
    _, (seen,) = show(Lookout(), thing(), around=MOBILE)
    assert (seen.where, seen.point_m) == (UNPLACED, None)


def test_a_place_names_what_the_thing_is_in_or_on():
    tray = thing(2, "white tray", (0.2, 0, 0.01), (0.11, 0.09, 0.02))
    _, seen = show(Lookout(), thing(), tray, thing(3, "red cube", (0.2, 0, 0.045)))
    assert [one.where.removesuffix("on the table") for one in seen] == [
        "in the white tray ",
        "",
        "on the blue cube ",
    ]


def test_only_a_change_is_news_and_a_thing_that_creeps_is_found_to_have_moved():
    lookout = Lookout()
    news = [show(lookout, thing(at=(0.2 + 0.008 * step, 0, 0.015), seen_s=step))[0] for step in range(5)]
    assert news == [True, False, False, True, False]


def test_a_hidden_thing_is_not_seen_and_a_missing_one_is_gone_once():
    lookout = Lookout()
    show(lookout, thing())
    assert show(lookout, thing(state="hidden"), thing(2, "unnamed object")) == (False, [])
    news, (seen,) = show(lookout, thing(state="missing"))
    assert news and seen.gone and show(lookout, thing(state="missing")) == (False, [])


@pytest.mark.parametrize(
    ("text", "sought"),
    [
        ("Where did you last see the blue cube?", "blue cube"),
        ("please, when did you see tag 3 last", "tag 3"),
        ("Where was my red block last seen?", "red block"),
        ("where is the blue cube", None),
        ("go to where you last saw the cube", None),
    ],
)
def test_the_plain_question_is_read_without_a_model(text, sought):
    assert sought_in(text) == sought
