import math

import numpy as np
import pytest
from zenrig.core.errors import ConfigError
from zenrig.core.space import pose_from
from zenrig.core.table import Item
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.seating import Seating
from zenrig.tools.scenarios.trial import draw_layout, run_trial

PLUG = {"name": "charger", "shape": "plug", "colour": "orange"}
PORT = {"name": "port", "shape": "port", "colour": "blue", "pose": [0.2, 0.05, 0.3]}
SEATED_Z_M = 0.016  # of the plug's middle over the port's
BLIND = {"nodes.overhead.enabled": False, "nodes.wrist.enabled": False, "nodes.perception.enabled": False}


def table(*items, **changes):
    return load_scenario("so101-insert", changes={"items": list(items), "steps": [{"wait": 0.2}]} | changes)


def seating(x_m=0.0, up_m=0.0, tilt_rad=0.0):
    port_from_plug = pose_from((x_m, 0, SEATED_Z_M + up_m), (tilt_rad, 0, 0))
    return Seating.of(Item(**PLUG), Item(**PORT), port_from_plug)


def test_the_expert_plugs_the_charger_in_and_lets_go():
    outcome = run_trial(load_scenario("so101-insert", changes=BLIND), 0)
    plug, _, port = (item["final_m"] for item in outcome.items)
    assert outcome.reason == "done" and not outcome.stops
    assert np.subtract(plug, port) == pytest.approx((0, 0, SEATED_Z_M), abs=0.0008)


def test_the_expert_refuses_what_does_not_plug_in():
    steps = [{"demonstrate": {"item": "port", "into": "charger"}}]
    assert "port doesn't plug into charger" in run_trial(table(PLUG, PORT, steps=steps), 0).reason


def test_layouts_keep_to_their_patches_with_the_plug_in_its_holder():
    scenario = load_scenario("so101-insert")
    layouts = [draw_layout(scenario, seed)[0].world.scene.items for seed in range(10)]
    for plug, holder, port in layouts:
        assert plug.pose == holder.pose and plug.above_m == pytest.approx(0.004)
        assert all(
            np.array_equal(np.clip(it.pose, it.patch.low, it.patch.high), it.pose) for it in (plug, port)
        )
    assert len(set(layouts)) == 10


def test_a_holder_goes_where_its_plug_is_put():
    holder = {"name": "holder", "shape": "port", "colour": "green"}
    scenario = table(PLUG | {"stands_in": "holder", "pose": [0.2, -0.1, 1]}, holder, PORT)
    assert draw_layout(scenario, 0)[0].world.scene.items[1].pose == (0.2, -0.1, 1)


def test_only_a_plug_in_the_socket_passes():
    inside = run_trial(table(PLUG | {"stands_in": "port"}, PORT), 0)
    on_the_rim = run_trial(table(PLUG | {"pose": [0.2, 0.061, 0.3], "above_m": 0.02}, PORT), 0)
    assert inside.success and 0 < on_the_rim.progress < 0.5
    assert "charger is not seated in port: its pin is outside" in on_the_rim.reason


@pytest.mark.parametrize(
    ("place", "fault"),
    [
        ({"up_m": 0.0009}, ""),
        ({"up_m": 0.002}, "only 0.0140 m of its pin's 0.016 m are in"),
        ({"tilt_rad": math.radians(6)}, "it leans by 6 degrees"),
        ({"x_m": 0.05, "up_m": -0.004}, "its pin is outside"),
        ({"tilt_rad": math.pi}, "its pin is outside"),
    ],
)
def test_seating_goes_by_depth_and_tilt(place, fault):
    assert seating(**place).fault.split(",")[0] == fault


def test_progress_rises_all_the_way_in():
    way = [(0.1, 0.03), (0.01, 0.03), (0, 0.02), (0, 0.01), (0, 0.002), (0, 0)]
    shares = [seating(*place).share for place in way]
    assert shares == sorted(set(shares)) and shares[-1] == 1


@pytest.mark.parametrize(
    ("items", "text"),
    [
        ([PLUG | {"stands_in": "prot"}, PORT], "did you mean 'port'"),
        ([PLUG | {"stands_in": "port", "pin_m": [0.02, 0.008, 0.016]}, PORT], "doesn't fit 'port'"),
        ([PLUG | {"stands_in": "port"}, PLUG | {"name": "two", "stands_in": "port"}, PORT], "another plug"),
        ([PLUG | {"pin_m": [0.02, 0.008, 0.016]}, PORT], "can't be seated in 'port'"),
        ([PLUG | {"shape": "box"}, PORT], "can't be seated in 'port'"),
        ([PLUG | {"pin_m": [0.014, 0.008, 0.04]}, PORT], "must take in its pin_m"),
        ([PLUG, PORT | {"clearance_m": 0.03}], "must take in pin_m, clearance_m and walls"),
        ([PLUG, PORT | {"stands_in": "port"}], "`stands_in` is for a plug"),
        ([PLUG | {"patch": {"low": [1, 0, 0], "high": [0, 0, 0]}}, PORT], "no part of `low`"),
        ([PLUG | {"patch": {"low": [1, 0, 0], "high": [2, 0, 0]}}, PORT], "move or widen its `patch`"),
    ],
)
def test_what_can_not_work_is_refused(items, text):
    with pytest.raises(ConfigError, match=text):
        table(*items)
