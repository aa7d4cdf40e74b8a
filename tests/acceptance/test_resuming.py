"""Every node of every kind of robot, restored from a checkpoint, sends the bytes of the one that ran on."""

from dataclasses import replace

import pytest
from emulated import EmulatedRig
from leader_rig import NEAR_HOME, LeaderRig
from mapping_rig import MappingRig
from resuming import shadow
from zenrig import topics
from zenrig.core.messages.mapping import Explore
from zenrig.core.messages.simulation import SimCable
from zenrig.core.world_file import load_world
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import Run


def check(twins, busy=(), gap_s=2.0):
    """`busy` nodes are saved only between their goals."""
    assert sum(twin.compared for twin in twins.values()) > 100
    assert {name for name, twin in twins.items() if twin.longest_gap_s > gap_s} <= set(busy)


@pytest.mark.parametrize(
    ("name", "robot", "duration_s", "busy"),
    [
        ("warehouse-crowd", None, 4, ()),
        ("arm-lift", "so101", 6, ("picker", "mover")),
        ("weeder-bed", None, 3, ("weeder",)),
        ("fetcher-fetch", None, 3, ("courier", "agent")),
    ],
)
def test_a_simulated_robot_at_work(name, robot, duration_s, busy):
    scenario = load_scenario(name, robot)
    trial = Run(
        replace(scenario, settings=scenario.settings.model_copy(update={"timeout_s": duration_s})), 0, None
    )
    twins = shadow(trial.runner, 1.3)
    assert "raised" not in trial.finish().reason
    check(twins, busy)


def test_a_rover_that_explores_and_maps():
    rig = MappingRig(load_world("apartment"))
    twins = shadow(rig, 2.5)
    rig.begin(topics.EXPLORE, Explore())
    rig.run(9.0)
    check(twins, gap_s=4.0)
    assert twins["mapper"].compared and twins["explorer"].compared


@pytest.mark.parametrize(
    ("kit", "device", "nodes"),
    [
        ("diffbot", "base", ("drive", "lidar")),
        ("rebot-kit", "arm", ("arm",)),
        ("mycobot280-kit", "arm", ("arm",)),
    ],
)
def test_a_kit_whose_cable_is_pulled_and_put_back(kit, device, nodes):
    rig = EmulatedRig(kit, {}, nodes=nodes)
    twins = shadow(rig, 0.9)
    for plugged in (True, False, True):
        rig.publish(topics.SIM_CABLE, SimCable(device=device, plugged=plugged))
        rig.run(1.5)
    check(twins)


def test_an_arm_that_follows_its_leader():
    rig = LeaderRig([(0.0, NEAR_HOME, 0.5)])
    twins = shadow(rig, 0.9)
    rig.follow()
    assert rig.says("following")
    saved = len(twins["leader"].times_s)
    rig.run(2.0)
    assert len(twins["leader"].times_s) >= saved + 2 and twins["leader"].compared > 50
