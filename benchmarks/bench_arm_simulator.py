"""What the arms' simulator costs: physics with an arm that moves among items, and a camera frame."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import Measure
from zenrig.core.messages import topics
from zenrig.core.messages.perception import Look
from zenrig.core.robot import read_robot
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.runtime.stack import assemble
from zenrig.hal.sim.arm_physics import ArmPhysics

SECONDS, FRAMES = 20, 50


def run(data: Path) -> Iterator[Measure]:
    for robot in ("so101", "mycobot280", "rebot"):
        stack = assemble(read_robot(robot))
        arm, items = stack.setup.arm, stack.setup.world.scene.items
        physics = ArmPhysics(arm, items, stack.blueprints["arm_simulator"].params)
        sways_rad = 0.2 * np.sin(np.arange(SECONDS * 50) / 20)
        setpoints = np.add.outer(sways_rad, arm.spec.home_rad).tolist()
        began_s = time.process_time()
        for q_rad in setpoints:
            physics.command(q_rad, 0.02)
            physics.advance(0.02)
            physics.truth()
        cost_ms = 1e3 * (time.process_time() - began_s) / SECONDS
        yield Measure(
            f"{robot}, moving beside {len(items)} items: physics per simulated second", cost_ms, "ms", 6
        )

        runner = LockStep(
            stack.setup, {name: stack.blueprints[name] for name in ("arm_simulator", "overhead")}
        )
        runner.run(1.0)
        began_s = time.process_time()
        for _ in range(FRAMES):
            runner.publish(topics.LOOK, Look())
            runner.run(0.02)
        cost_ms = 1e3 * (time.process_time() - began_s) / FRAMES
        yield Measure("The same: a 640×480 RGB-D frame, with noise, published", cost_ms, "ms", 3)
