import math

import numpy as np
import pytest
from rig import Rig, box_world
from zenrig.core.geometry import Pose2
from zenrig.core.messages import topics
from zenrig.core.messages.simulation import SimCarry, SimMotors
from zenrig.core.world import Obstacle
from zenrig.hal.sim.base import SimBase


def drive(rig, left_rps, right_rps, duration_s, age_s=0.0):
    for _ in range(round(duration_s / 0.1)):
        rig.publish(
            topics.SIM_MOTORS, SimMotors(left_rps=left_rps, right_rps=right_rps, stamp_s=rig.now_s - age_s)
        )
        rig.run(0.1)


def test_a_restarted_simulator_resumes_where_it_was():
    world = box_world(blocks=[(2, 0, 3, 4)], obstacles=[Obstacle(route=[(4, 1), (4, 3)], loop=False)])
    rig = Rig(world, nodes=["simulator"])
    states = rig.collect(topics.SIM_STATE)
    drive(rig, 10, 10, 3.0)
    rig.run(2.0)
    before = states[-1]
    rig.kill("simulator")
    rig.launch("simulator")
    rig.run(0.1)
    assert before.contacts == 1 and states[-1].stamp_s > before.stamp_s
    assert states[-1].model_copy(update={"stamp_s": before.stamp_s, "sender": before.sender}) == before


def test_carrying_moves_the_robot_without_turning_its_wheels():
    rig = Rig(nodes=["simulator"])
    states = rig.collect(topics.SIM_STATE)
    drive(rig, 10, 10, 1.0)
    angles_rad = states[-1].wheel_angles_rad
    rig.publish(topics.SIM_CARRY, SimCarry(pose=Pose2(4, 1, 2)))
    rig.run(0.5)
    assert (states[-1].pose, states[-1].wheel_angles_rad) == ((4, 1, 2), angles_rad)


def test_late_motor_commands_are_ignored():
    rig = Rig(nodes=["simulator"])
    states = rig.collect(topics.SIM_STATE)
    drive(rig, 10, 10, 1.0, age_s=2.0)
    assert states[-1].pose == (1, 2, 0)


def test_encoders_count_whole_ticks_near_the_truth_and_rest_with_the_wheels():
    rig = Rig(nodes=["simulator"], extra={"base": SimBase})
    states, readings, base = rig.collect(topics.SIM_STATE), [], rig.hosts["base"].node
    base.deliver = lambda angles: readings.append((angles.left_rad, angles.right_rad))
    rig.at(0.1, lambda: base.command(-3.0, 6.0))
    rig.run(1.5)
    ticks, true_ticks = np.array([readings, [state.wheel_angles_rad for state in states]]) * 4096 / math.tau
    assert base.connected and ticks[-1, 0] < -100 < 100 < ticks[-1, 1]
    assert ticks == pytest.approx(ticks.round(), abs=1e-6)
    assert 0.5 < np.abs(ticks - true_ticks).max() < 3
    assert len(set(readings[-20:])) == 1


def test_the_gyro_reads_the_turn_rate_with_a_bias_that_depends_on_the_seed():
    biases_rps = []
    for seed in (0, 1, 1):
        rig = Rig(nodes=["simulator", "imu"], seed=seed)
        states, readings = rig.collect(topics.SIM_STATE), rig.collect(topics.IMU)
        drive(rig, -3, 3, 3.0)
        errors = [imu.yaw_rate_rps - state.angular_rps for imu, state in zip(readings, states, strict=True)]
        assert 0.004 < abs(np.mean(errors)) < 0.021
        assert np.std(errors) == pytest.approx(0.003, rel=0.25)
        biases_rps.append(np.mean(errors))
    assert biases_rps[0] != biases_rps[1] == biases_rps[2]
