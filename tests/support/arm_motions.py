"""Made scenes and streams for the arm's planner and gate, shared by tests and benchmarks."""

import math

import numpy as np
from arm_oracle import broken
from arm_rig import ArmRig
from zenrig.core.messages import topics
from zenrig.core.messages.arm import Contact, Held, JointCommand, Step
from zenrig.core.messages.motion import EStop, Reset
from zenrig.core.messages.perception import Thing
from zenrig.core.robot import read_robot
from zenrig.core.runtime.stack import assemble
from zenrig.core.space import Block, pose_from

ARMS = {"so101": 0.22, "mycobot280": 0.19, "rebot": 0.33}  # and how far out each works
DOWN = (0, 0, -1)
MOTION_NODES = ("arm_simulator", "arm", "mover", "teacher")
FAULTS = ("none",) * 6 + ("fast", "jump", "short", "late", "wide", "blind", "estop", "restart")


def model_of(robot):
    return assemble(read_robot(robot)).setup.arm


def thing(id, x_m, y_m, size_m=(0.03, 0.03, 0.03)):
    block = Block(centre_m=(x_m, y_m, size_m[2] / 2), size_m=size_m)
    return Thing(id=id, label="block", colour="red", block=block, state="seen", seen_s=0)


def pick_among_posts(robot, rng):
    """Steps that lift a cube from among two posts, and the three things."""
    places = [(ARMS[robot] + rng.uniform(-0.04, 0.01), y_m) for y_m in rng.permutation([-0.11, 0, 0.11])]
    things = [thing(id, *at, (0.03, 0.03, 0.1 if id else 0.03)) for id, at in enumerate(places)]
    yaw_rad, (x_m, y_m) = rng.uniform(-0.4, 0.4), places[0]
    turned = {"approach": DOWN, "across": (math.cos(yaw_rad), math.sin(yaw_rad), 0)}
    near = {"straight": True, "contact": Contact(centre_m=(x_m, y_m)), "ignore": (0,), **turned}
    held = Held.of(things[0].block, pose_from((x_m, y_m, 0.005), (math.pi, 0, yaw_rad)))
    steps = [
        Step(xyz_m=(x_m, y_m, 0.06), width_m=0.04, **turned),
        Step(xyz_m=(x_m, y_m, 0.005), grip=True, **near),
        Step(xyz_m=(x_m, y_m, 0.06), held=held, **near),
    ]
    return steps, things


def assault(robot, seed, faults):
    """A stream towards a random posture for each fault. Gives a count, the bad setpoints, the stops."""
    rng, out_m = np.random.default_rng(seed), ARMS[robot]
    wall = {"centre_m": (out_m, 0, 0.1), "size_m": (0.1, 0.004, 0.2), "yaw_rad": 0.3}
    rig = ArmRig(robot, nodes=MOTION_NODES[:2], changes={"arm": {"safety": {"keep_out": [wall]}}})
    model, sent, statuses = rig.arm, rig.collect(topics.SIM_SERVOS), rig.collect(topics.SAFETY)
    readings, most_m, bad = rig.collect(topics.JOINTS), model.spec.gripper.max_width_m, []
    rig.run(0.1)
    contact = Contact(centre_m=model.chain.fk(model.spec.home_rad)[:2, 3].tolist()) if seed % 2 else None
    for fault in faults:
        if fault == "restart":
            rig.kill("arm")
            rig.launch("arm")
        elif fault == "estop":
            rig.call(topics.ESTOP, EStop())
        rig.run(0.35)
        q, before = np.array(readings[-1].target_rad or readings[-1].q_rad), len(sent)
        heading = model.chain.sample(rng, 1)[0] * 1.2 - q
        stride = heading / np.abs(heading).max() * (0.15 if fault == "fast" else 0.028)
        width_m = most_m * (1.5 if fault == "wide" else rng.random())
        for tick in range(80):
            q_rad = (q + tick * stride + (fault == "jump" and tick > 5) * math.tau).tolist()
            command = JointCommand(
                stamp_s=rig.now_s - 0.2 * (fault == "late"),
                q_rad=q_rad[:-1] if fault == "short" else q_rad,
                width_m=width_m,
                contact=contact,
                seen_s=rig.now_s - 5 if fault == "blind" else None,
            )
            rig.publish(topics.CMD_JOINTS, command)
            rig.run(0.02)
            if tick > 10 and statuses[-1].intervention:
                break
        if fault in ("short", "late", "wide", "blind", "estop"):
            bad += [(fault, setpoint) for setpoint in sent[before:]]
        if fault == "estop":
            rig.call(topics.RESET, Reset(origin="person"))
    for index, new in enumerate(sent):
        bad += [(rule, new) for rule in broken(model, new.q_rad, new.width_m, contact=contact)]
        for old in sent[max(index - 10, 0) : index]:
            allowed_rad = 1.2 * model.spec.max_speed_rps * (new.stamp_s - old.stamp_s + 0.1)
            if np.abs(np.subtract(new.q_rad, old.q_rad)).max() > allowed_rad + 1e-9:
                bad.append(("speed", new))
    return len(sent), bad, {stop.rule for status in statuses for stop in status.recent_stops}
