"""What the myCobot and the reBot promise alike."""

import numpy as np
import pytest
from kit_rig import KitRig
from zenrig.core.errors import GoalFailed
from zenrig.core.messages import topics
from zenrig.core.messages.arm import Move, Step
from zenrig.core.messages.picking import Pick
from zenrig.core.table import Item

SWING = np.array((-1.5, 0, 0, 0, 0, 0))
pytestmark = pytest.mark.parametrize("kit", ["mycobot280-kit", "rebot-kit"])


def restart(rig):
    rig.kill("arm")
    rig.run(0.3)
    rig.launch("arm")
    rig.run(1.0)


def test_it_picks_and_keeps_its_grip_through_a_restart_and_a_pulled_cable(kit):
    rig = KitRig(kit, [Item(name="red", colour="red", pose=(0.3 if "rebot" in kit else 0.19, -0.04, 0.3))])
    rig.call(topics.PICK, Pick(thing="red cube"))
    rig.run(0.5)

    def upset():
        restart(rig)
        rig.plug(False)
        rig.run(0.3)
        rig.plug(True)
        rig.run(1.8)
        assert rig.call(topics.MOVE, Move(steps=[Step()])).gripping

    assert rig.strayed_rad(upset) < 0.004
    assert rig.truths[-1].item_poses[0][2] > 0.05


def test_powering_it_does_not_move_it_and_empty_fingers_hold_nothing(kit):
    rig = KitRig(kit)
    assert not rig.readings[-1].powered and rig.truths[-1].target_rad is None
    assert rig.strayed_rad(lambda: (rig.move(), rig.run(0.5))) < 0.012
    assert not rig.move(grip=True).gripping
    assert rig.readings[-1].powered and rig.truths[-1].width_m < 0.003


def test_a_pulled_cable_stops_it_names_the_cause_and_reconnects_without_a_jump(kit):
    rig = KitRig(kit)
    outcome = rig.begin(topics.MOVE, rig.to(SWING))
    rig.run(0.8)
    rig.plug(False)
    rig.run(0.6)
    assert rig.said("was disconnected") and 0.1 < rig.home[0] - rig.q[0] < 1.0

    def reconnect():
        rig.plug(True)
        rig.run(2.5)
        rig.call(topics.MOVE, Move(steps=[Step(width_m=0.04)]))

    assert rig.strayed_rad(reconnect) < 0.012
    assert isinstance(outcome[0], GoalFailed)
    assert rig.move(SWING / 2).q_rad == pytest.approx(rig.home + SWING / 2, abs=0.03)


def test_noise_and_lost_bytes_give_no_false_reading_and_no_stop(kit):
    rig, rng = KitRig(kit), np.random.default_rng(1)
    cable, count = rig.hosts["arm_emulator"].node.cable, iter(range(10**6))
    send = cable.send

    def damage(data):
        if data and next(count) % 17 == 0:
            lost = rng.integers(len(data))
            data = data[:lost] + data[lost + 1 :]
        send(data and rng.bytes(3) + data)

    cable.send = damage
    rig.move(SWING / 2)
    q = np.array([reading.q_rad for reading in rig.readings])
    assert np.abs(np.diff(q, axis=0)).max() < 0.16 and not rig.log


def test_random_bytes_from_the_device_move_nothing_and_it_recovers(kit):
    rig, rng = KitRig(kit), np.random.default_rng(2)
    rig.move()
    rig.run(0.4)
    cable = rig.hosts["arm_emulator"].node.cable
    send = cable.send
    cable.send = lambda data: send(bytes(b if rng.random() > 0.02 else rng.integers(256) for b in data))
    assert rig.strayed_rad(lambda: rig.run(2.0)) < 0.002
    cable.send = send
    rig.run(2.0)
    assert rig.move(SWING / 4).q_rad == pytest.approx(rig.home + SWING / 4, abs=0.03)


def test_only_a_release_lets_it_fall(kit, monkeypatch):
    rig = KitRig(kit)
    rig.move(-0.2)  # until they first turn, the simulator's gears carry the weight
    rig.run(0.3)
    driver = rig.alone(monkeypatch)
    assert rig.strayed_rad(lambda: (driver.close(), driver.open(), driver.examine(), rig.run(1.0))) < 0.002
    assert not any(check.fix for check in driver.examine())
    assert rig.strayed_rad(lambda: (driver.release(), rig.run(1.5))) > 0.08
