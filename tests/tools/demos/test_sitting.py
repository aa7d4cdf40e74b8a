import cv2
import numpy as np
import pytest
from made_demos import made_episode
from rig import changed_robot
from zenrig.core.demos.check import plain_faults
from zenrig.core.errors import ZenrigError
from zenrig.core.messages import topics
from zenrig.core.messages.arm import JointState
from zenrig.core.messages.perception import CameraFrame
from zenrig.core.runtime.blueprint import Blueprint
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.runtime.stack import assemble
from zenrig.core.skills.registry import Operator, find_skill
from zenrig.tools.demos.recorder import Plan, Recorder
from zenrig.tools.demos.sitting import Sitting

HOME = [-1.5, -0.7, 0.3, 1.5, 0]
HAND = [{"at_s": 1, "q_rad": HOME}, {"at_s": 5, "q_rad": [-0.5, *HOME[1:]]}]
CHANGES = {
    "cameras": {"overhead": {"params": {"width_px": 32, "height_px": 24}}},
    "leader": {"driver": "sim", "params": {"hand": HAND}},
    "nodes": {"leader": None},
}


class Desk(LockStep):
    """A sitting in lock-step. With `typed` None, the input has ended."""

    def __init__(self, source, typed="", **options):
        nodes = ("arm_simulator", "arm", "mover", "leader", "overhead")
        stack = assemble(changed_robot("so101", CHANGES, nodes))
        person = Blueprint(Operator, Operator.Params(origin="person", kind="arm"))
        super().__init__(stack.setup, stack.blueprints | {"person": person, "other": person})
        plan = Plan.of(stack.setup, source=source, instruction="wave", demonstrator="ann", rate_hz=10)
        self.typed, self.kept, self.said, self.ending = typed, [], [], []
        sitting = Sitting(plan, self._keys, self.kept.append, self.said.append, **options)
        self.run(0.0)
        self.act(self.hosts["person"], lambda: self._sit(sitting))
        self.run(10, until=lambda: self.ending or any("Ready" in line for line in self.said))

    def press(self, keys, then_s=0.1):
        self.typed = keys
        self.run(then_s)

    def order(self, skill, *arguments):
        other = self.hosts["other"]
        self.act(other, lambda: find_skill(skill).bind(*arguments)(other.node))

    def _keys(self):
        typed, self.typed = self.typed, self.typed and ""
        return typed

    async def _sit(self, sitting):
        try:
            self.ending.append(await sitting.run(self.hosts["person"].node))
        except ZenrigError as error:
            self.ending.append(str(error))


def test_keys_begin_end_and_discard_episodes_of_a_leader():
    desk = Desk("leader")
    for keys in (" ", "q", "s ", "d ", "f", " s"):
        desk.press(keys, 0.7)
    assert not desk.ending
    desk.press("q")
    assert desk.ending == [None]
    assert [episode.facts.success for episode in desk.kept] == [True, False]
    assert sum("Discarded" in line for line in desk.said) == 2
    episode = desk.kept[1]
    assert not list(plain_faults(episode))
    lead_rad = (episode.actions.postures - episode.states.postures)[:, 0]
    assert 0.005 < lead_rad.mean() < 0.05  # the setpoints, which run ahead of the joint


def test_with_no_input_episodes_follow_one_another_and_a_limp_arm_gives_its_posture_as_the_action():
    desk = Desk("hand", None, episodes=2, duration_s=1.0)
    assert desk.run(5, until=lambda: desk.ending)
    assert [len(episode.cameras["overhead"].jpegs) for episode in desk.kept] == pytest.approx([10, 10], abs=1)
    assert np.array_equal(desk.kept[0].actions.postures, desk.kept[0].states.postures)


def test_hand_guiding_refuses_an_arm_that_holds_and_leaves_its_torque_on():
    desk, states = Desk("hand"), []
    desk.watch(topics.JOINTS, states.append)
    desk.order("open")
    desk.run(0.5)
    desk.press(" ")
    assert "Not now" in desk.said[-1]
    assert "zenrig release" in desk.said[-1]
    assert states[-1].powered


@pytest.mark.parametrize(("node", "words"), [("overhead", "overhead sends no frames"), ("arm", "no joint")])
def test_a_silent_stream_is_reported_at_once_and_ends_the_episode_as_a_failure(node, words):
    desk = Desk("gamepad")
    desk.press(" ", 0.7)
    desk.kill(node)
    desk.run(1.2)
    assert words in desk.said[-1]
    assert [episode.facts.success for episode in desk.kept] == [False]
    desk.press(" ")
    assert "Not now" in desk.said[-1]
    desk.launch(node)
    desk.run(0.3)
    desk.press(" ")
    assert "Recording" in desk.said[-1]


def test_an_estop_ends_a_sitting_with_a_leader_and_the_open_episode_is_a_failure():
    desk = Desk("leader")
    desk.press(" ", 0.7)
    desk.order("estop", "smoke")
    desk.run(0.3)
    assert "smoke" in desk.ending[0]
    assert [episode.facts.success for episode in desk.kept] == [False]


@pytest.mark.parametrize(("camera_hz", "rate_hz"), [(30, 10), (29.97, 30), (60, 30), (15, 10)])
def test_of_a_camera_that_streams_one_frame_stays_for_each_step(camera_hz, rate_hz):
    like = made_episode(duration_s=0.1, rate_hz=rate_hz)
    recorder = Recorder(Plan(like.facts, ("front",), depth=True), began_s=100.0)
    depth_m = np.array([[0.6004, np.nan, np.inf, -1]], np.float32)
    frame = CameraFrame(
        camera="front",
        rgb=np.zeros((1, 4, 3), np.uint8),
        depth_m=depth_m,
        intrinsics=like.cameras["camera"].intrinsics,
    )
    jitter_s = np.random.default_rng(0).uniform(0, 0.002, round(20 * camera_hz))
    for stamp_s in 100 + np.arange(len(jitter_s)) / camera_hz + jitter_s:
        recorder.hear_frame(frame.model_copy(update={"stamp_s": stamp_s}))
    for stamp_s in np.arange(99, 120, 0.05):
        recorder.hear_joints(JointState(stamp_s=stamp_s, q_rad=HOME, width_m=0, loads=HOME, powered=True))
    footage = (episode := recorder.episode(True)).cameras["front"]
    assert len(footage.jpegs) == pytest.approx(20 * rate_hz, abs=1)
    assert not list(plain_faults(episode))
    depth_mm = cv2.imdecode(np.frombuffer(footage.depth_pngs[0], np.uint8), cv2.IMREAD_UNCHANGED)
    assert depth_mm.tolist() == [[600, 0, 0, 0]]
