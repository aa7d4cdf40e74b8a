from dataclasses import replace

import numpy as np
import pytest
from leaf_frames import CROP_GREEN, LENS, WEED_GREEN, colour_model, leaf_frame
from rig import Probe, Rig, box_world
from zenrig.core.errors import ConfigError
from zenrig.core.messages import topics
from zenrig.core.messages.perception import Calibration, CameraCalibration, CameraFrame
from zenrig.core.messages.weeding import FinderChange
from zenrig.core.robot import Robot, read_robot
from zenrig.core.runtime.blueprint import Blueprint
from zenrig.core.runtime.journal import Journal
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.runtime.recording import begin_recording
from zenrig.core.runtime.replay import verify
from zenrig.core.runtime.stack import assemble
from zenrig.core.weeds.settings import FinderSettings
from zenrig.nodes.spotter import Spotter

LEAVES = [(0.45, 0.1, 0.08, 0.03, CROP_GREEN), (0.33, -0.1, 0.01, 0.012, WEED_GREEN)]
ROBOT = """
extends: weeder
cameras:
  down: {driver: sim, xyz_m: [0.38, 0, 0.5], looks_at_m: [0.38, 0, 0], up: [1, 0, 0]}
weeding: {model: %s, crop_names: [beet], aim: leaf}
recording: {frames: true}
"""


class Spotting(Rig):
    """The spotter alone, of a robot whose model is named by a file that it extends."""

    def __init__(self, folder, model="m.onnx", record=False, storage=None):
        (folder / "parent").mkdir(exist_ok=True)
        colour_model(folder / "parent/m.onnx")
        (folder / "parent/robot.yaml").write_text(ROBOT % model)
        (folder / "robot.yaml").write_text("extends: parent/robot.yaml")
        document = read_robot(folder / "robot.yaml")
        document.data["nodes"] = {"spotter": {}}
        stack = assemble(document, box_world())
        self.journals = []

        def open_journal(node, life):
            self.journals.append(Journal(folder / "run", stack.setup.robot, node, life))
            return self.journals[-1]

        if record:
            begin_recording(folder / "run", stack.setup)
        blueprints = stack.blueprints | {"probe": Blueprint(Probe)}
        LockStep.__init__(self, stack.setup, blueprints, open_journal if record else None)
        self.storage = storage or self.storage
        self.pose = stack.setup.robot.cameras["down"].mount_from_optical()
        self.seen, self.log = self.collect(topics.SIGHTINGS), self.collect(topics.LOG)
        self.run(1.0)

    def show(self, *stamps_s, pose=None, **changes):
        rgb, depth_m = leaf_frame(LEAVES, self.pose if pose is None else pose)
        for stamp_s in stamps_s or [self.now_s - 0.05]:
            fields = {
                "stamp_s": stamp_s,
                "camera": "down",
                "rgb": rgb,
                "depth_m": depth_m,
                "intrinsics": LENS,
            }
            self.publish(topics.CAMERAS, CameraFrame(**fields | changes))
            self.run(0.002)
        self.run(0.1)

    def places(self):
        return {seen.plant.label: seen.point_m[:2] for seen in self.seen[-1].plants}


EXPECTED = {"crop": pytest.approx((0.45, 0.1), abs=0.004), "weed": pytest.approx((0.33, -0.1), abs=0.004)}


def test_plants_are_labelled_placed_and_stamped_with_their_capture_time(tmp_path):
    rig = Spotting(tmp_path)
    rig.show(0.9)
    assert rig.places() == EXPECTED and rig.seen[0].stamp_s == 0.9 and not rig.log


def test_a_stored_calibration_replaces_the_mount_and_the_lens(tmp_path):
    rig = Spotting(tmp_path)
    pose = rig.pose @ np.diag((-1, -1, 1, 1))
    stored = CameraCalibration(mount_from_optical=pose.tolist(), intrinsics=LENS)
    rig.publish(topics.CALIBRATION, Calibration(cameras={"down": stored}))
    rig.show(pose=pose, intrinsics=LENS.model_copy(update={"fx_px": 500}))
    assert rig.places() == EXPECTED


def test_frames_that_come_during_the_work_give_way_to_the_newest(tmp_path):
    rig = Spotting(tmp_path)
    rig.show(0.1, 0.2, 0.3, 0.4, 0.35)
    rig.show(camera="other")
    assert [seen.stamp_s for seen in rig.seen] == [0.1, 0.4]


def test_with_no_model_it_says_so_once_and_every_plant_is_unsure(tmp_path):
    rig = Spotting(tmp_path, "null")
    rig.show()
    rig.show()
    assert len(rig.seen) == 2 and set(rig.places()) == {"unsure"}
    assert ["no model" in line.text for line in rig.log] == [True]


@pytest.mark.parametrize(
    "changes",
    [
        {"rgb": np.zeros((240, 320, 3), np.uint8)},
        {"depth_m": np.zeros((240, 320), np.float32)},
        {"intrinsics": LENS.model_copy(update={"fx_px": 1e-6})},
    ],
)
def test_a_frame_of_no_use_gives_a_warning_and_no_sightings(tmp_path, changes):
    rig = Spotting(tmp_path)
    rig.show(**changes)
    assert not rig.seen and "the camera 'down'" in rig.log[0].text
    rig.show()
    assert rig.places() == EXPECTED


def test_new_finder_settings_apply_to_the_next_frame_and_outlive_a_restart(tmp_path):
    rig, settings = Spotting(tmp_path), FinderSettings(min_area_px=400)
    rig.publish(topics.FINDER, FinderChange(settings=settings))
    rig.show()
    assert set(rig.places()) == {"crop"}
    rig.kill("spotter")
    rig.launch("spotter")
    rig.run(0.1)
    rig.show()
    assert [seen.finder for seen in rig.seen] == [settings] * 2


def test_new_finder_settings_outlive_a_reload_in_which_every_node_starts_for_the_first_time(tmp_path):
    rig, settings = Spotting(tmp_path), FinderSettings(min_area_px=400)
    rig.publish(topics.FINDER, FinderChange(settings=settings))
    rig.run(0.1)
    reloaded = Spotting(tmp_path, storage=rig.storage)
    reloaded.show()
    assert [seen.finder for seen in reloaded.seen] == [settings]


def test_a_missing_model_is_refused_before_any_node_starts(tmp_path):
    with pytest.raises(ConfigError, match=r"parent/gone\.json: no such file"):
        Spotting(tmp_path, "gone.json")


def test_a_model_of_simulated_plants_is_refused_on_a_real_camera():
    document = read_robot("weeder")
    setup = assemble(document).setup
    document.data["cameras"]["down"]["driver"] = "mine.py"
    with pytest.raises(ConfigError, match="trained in the simulator"):
        Spotter.prepare(replace(setup, robot=document.validate(Robot)))


def test_a_run_replays_without_its_model(tmp_path):
    rig = Spotting(tmp_path, record=True)
    rig.show(0.7, 0.8, 0.9)
    for journal in rig.journals:
        journal.close()
    (tmp_path / "parent/m.onnx").unlink()
    result = verify(tmp_path / "run")
    assert result.identical and result.complete and result.outputs == len(rig.seen) == 2
