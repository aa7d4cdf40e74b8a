import math

import pytest
from fetcher_rig import FetcherRig
from zenrig.core.errors import GoalFailed
from zenrig.core.messages import topics
from zenrig.core.messages.fetching import Fetch, Park, PutDown, Take


@pytest.fixture
def rig(tmp_path):
    return FetcherRig(tmp_path)


def test_it_brings_a_cube_from_one_table_to_another(rig):
    others = {name: rig.place_of(name) for name in ("green cube", "blue cube")}
    known = rig.collect(topics.THINGS)
    outcome = rig.begin(topics.FETCH, Fetch(thing="red cube", source="bench", to="Desk"))
    rig.run_until_it_says("driving to the desk")
    assert [thing.state for thing in known[-1].things] == ["held"]
    assert rig.run(90, until=lambda: outcome) and outcome[0].table == "desk"
    assert rig.table_under("red cube") == "desk"
    assert all(math.dist(rig.place_of(name), was) < 0.001 for name, was in others.items())
    assert (rig.contacts, rig.stowed, rig.gripping) == (0, True, False)


def test_a_bad_order_is_refused_before_anything_moves(rig):
    for goal, request, reason in (
        (topics.FETCH, Fetch(thing="red cube", to="deks"), "unknown table 'deks'; did you mean 'desk'"),
        (topics.FETCH, Fetch(thing="red cube", to="desk", source="east"), "no table in the east"),
        (topics.FETCH, Fetch(thing="red cube", to="west"), "could be the bench or the desk"),
        (topics.FETCH, Fetch(thing="red cube", to="shelf"), "0.200 m too high"),
        (topics.FETCH, Fetch(thing="red cube", to="desk", source="desk"), "both where it is and"),
        (topics.TAKE, Take(thing=" "), "name the thing in words"),
        (topics.TAKE, Take(thing="#3"), "name the thing in words"),
        (topics.PUT, PutDown(to="desk"), "holds nothing"),
        (topics.PARK, Park(table=""), "unknown table"),
    ):
        with pytest.raises(GoalFailed, match=reason):
            rig.call(goal, request, timeout_s=1)
    assert rig.bases[-1].pose == rig.bases[0].pose
    assert rig.arms[-1].target_rad is None
