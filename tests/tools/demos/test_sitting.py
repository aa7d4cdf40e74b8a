import cv2
import numpy as np
import pytest
from made_demos import made_episode
from rig import changed_robot
from zenrig.core.demos.check import plain_faults
from zenrig.core.demos.squeeze import with_squeeze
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
KIT = {"emulated": True, "arm": {"driver": "so101", "params": {"port": "/dev/ttyACM0"}}}
WEBCAM = """
import numpy as np
from zenrig.core.messages.sensors import Frame, Intrinsics
from zenrig.core.runtime.ports import every
from zenrig.hal.cameras import ArmCamera

class Webcam(ArmCamera):
    on_host_clock = connected = True

    @every(1 / 29.8)
    def expose(self):
        if self.wants(stamp_s := self.now_s - self.rng.uniform(0.01, 0.016)):
            lens = Intrinsics(fx_px=4, fy_px=4, cx_px=2, cy_px=2)
            self.deliver(Frame(stamp_s=stamp_s, rgb=np.zeros((4, 4, 3), np.uint8), intrinsics=lens))
"""


class Desk(LockStep):
    """A sitting in lock-step. With `typed` None, the input has ended."""

    def __init__(self, source, typed="", changes=None, rate_hz=10, **options):
        nodes = ("arm_simulator", "arm", "mover", "leader", "overhead")
        stack = assemble(changed_robot("so101", CHANGES | (changes or {}), nodes))
        person = Blueprint(Operator, Operator.Params(origin="person", kind="arm"))
        super().__init__(stack.setup, stack.blueprints | {"person": person, "other": person})
        plan = Plan.of(stack.setup, source=source, instruction="wave", demonstrator="ann", rate_hz=rate_hz)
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


def test_keys_begin_end_and_discard_episodes_of_the_kits_leader():
    leader = {
        "leader": {"driver": "so101", "params": {"port": "/dev/ttyACM1"}},
        "actual": {"leader": {"params": {"hand": HAND}}},
    }
    desk = Desk("leader", changes=KIT | leader)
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


def test_a_hand_guides_the_kits_limp_servos_and_the_actions_squeeze_what_the_fingers_closed_on():
    desk = Desk("hand", changes=KIT)
    cable = desk.hosts["arm_emulator"].node.cable
    cable.firmware.sense = lambda _: None  # the hand places the shafts, and not the simulator
    for step, share in enumerate(np.linspace(0, 1, 60)):
        cable.move_by_hand([0.4 * share, 0, 0, 0, 0, max(-0.6, -0.2 - share)])
        desk.press(" " * (step == 2), 0.02)
    desk.press("sq")
    (episode,) = desk.kept
    states, actions = episode.states.postures, episode.actions.postures
    assert np.ptp(states[:, 0]) > 0.5 and np.array_equal(actions[:, :-1], states[:, :-1])
    assert (states - actions)[[0, -1], -1] == pytest.approx([0, 0.01])
    assert not any(servo.target for servo in cable.firmware.servos)


@pytest.mark.parametrize(
    ("widths_mm", "wanted_mm"),
    [
        ([70, 45, 45, 30, 31, 29.5, 50, 70], [70, 45, 45, 20, 21, 19.5, 50, 70]),  # a pause is no grasp
        ([0, 0, 60, 30, 60, 6], [0, 0, 60, 20, 60, 0]),
        ([40, 38, 41, 37], [40, 38, 41, 37]),
    ],
)
def test_only_the_end_of_each_closing_is_squeezed(widths_mm, wanted_mm):
    assert 1000 * with_squeeze(np.array(widths_mm) / 1000) == pytest.approx(wanted_mm)


def test_hand_guiding_refuses_an_arm_that_holds_and_leaves_its_torque_on():
    desk, states = Desk("hand"), []
    desk.watch(topics.JOINTS, states.append)
    desk.order("open")
    desk.run(0.5)
    desk.press(" ")
    assert "Not now" in desk.said[-1]
    assert "zenrig release" in desk.said[-1]
    assert states[-1].powered
    desk.press("q")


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
    desk.press("dq")


def test_an_estop_ends_a_sitting_with_a_leader_and_the_open_episode_is_a_failure():
    desk = Desk("leader")
    desk.press(" ", 0.7)
    desk.order("estop", "smoke")
    desk.run(0.3)
    assert "smoke" in desk.ending[0]
    assert [episode.facts.success for episode in desk.kept] == [False]


@pytest.mark.parametrize("rate_hz", [10, 15, 20, 30])
def test_a_camera_that_keeps_its_own_time_gives_a_frame_for_each_step(rate_hz, tmp_path):
    (driver := tmp_path / "webcam.py").write_text(WEBCAM)
    changes = {"cameras": {"overhead": {"driver": str(driver)}}}
    desk = Desk("hand", None, changes, rate_hz, duration_s=5.0)  # in which the two clocks slip by a frame
    assert desk.run(6, until=lambda: desk.ending)
    assert not list(plain_faults(desk.kept[0]))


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
