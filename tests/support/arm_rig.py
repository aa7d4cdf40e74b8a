"""Runs an arm's nodes in lock-step, with the simulator's truth at hand."""

from rig import Probe, Rig, changed_robot
from zenrig.core.geometry import ORIGIN
from zenrig.core.messages import topics
from zenrig.core.messages.perception import Look
from zenrig.core.runtime.blueprint import Blueprint
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.runtime.stack import assemble
from zenrig.core.space import pose_from_quaternion
from zenrig.core.world import Scene, Site, World
from zenrig.hal.sim.cameras import true_mount


class ArmRig(Rig):
    """An arm, with `changes` laid over its file. `nodes` picks among its own; `extra` adds classes."""

    def __init__(self, robot="so101", items=(), nodes=None, changes=None, seed=0, extra=None, journals=None):
        world = World("table", Site.unmapped(), Scene(start=ORIGIN, items=tuple(items), table=True))
        stack = assemble(changed_robot(robot, changes, nodes or None), world, seed=seed)
        added = {name: Blueprint(node) for name, node in {**(extra or {}), "probe": Probe}.items()}
        LockStep.__init__(self, stack.setup, stack.blueprints | added, journals)
        self.arm, self.items = stack.setup.arm, stack.setup.world.scene.items
        self.truths = self.collect(topics.SIM_ARM)

    @property
    def truth(self):
        assert self.run(1.0, until=lambda: self.truths)
        return self.truths[-1]

    def item_pose(self, name):
        pose = self.truth.item_poses[[item.name for item in self.items].index(name)]
        return pose_from_quaternion(pose[:3], pose[3:])

    def tool_pose(self):
        return self.arm.chain.fk(self.truth.q_rad)

    def true_mount(self, camera="overhead"):
        return true_mount(self.setup.robot, camera)

    def look(self, camera="overhead"):
        """A new frame."""
        frames, asked_s = [], self.now_s

        def keep(frame):
            if not frames and frame.camera == camera and frame.stamp_s > asked_s:
                frames.append(frame)

        self.watch(topics.CAMERAS, keep)
        self.run(0.0)
        self.publish(topics.LOOK, Look(camera=camera))
        assert self.run(1.0, until=lambda: frames)
        return frames[0]
