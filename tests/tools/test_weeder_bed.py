"""The whole weeder on short simulated beds."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from live_stack import LiveStack, eventually, zenrig
from zenrig.core.errors import ConfigError
from zenrig.core.messages import topics
from zenrig.core.robot import load_robot
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.runtime.replay import verify
from zenrig.core.weeds.detector import WeedDetector
from zenrig.core.weeds.model_file import load_model
from zenrig.core.weeds.photos import CROP
from zenrig.core.weeds.scoring import Score, score_photo
from zenrig.core.world_file import load_world
from zenrig.hal.sim.bed_camera import TRAINING_SEED, sample_photos
from zenrig.tools import cli
from zenrig.tools.scenarios.bed_tally import BedTally
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import run_trial
from zenrig.tools.timeline import load_timeline
from zenrig.tools.weeds.datasets import read_dataset

WEEDER, BED = load_robot("weeder"), load_world("field").scene.bed
SHORT = {"robot": "weeder", "start": [-0.7, 0.02, 0.02], "timeout_s": 30, "steps": ["weed_row"]}


def short_bed(folder, **changes):
    path = folder / "short.yaml"
    path.write_text(yaml.safe_dump(SHORT | {"bed": {"length_m": 1.2, "weeds_per_m": 10}} | changes))
    return path


def test_a_short_bed_is_weeded_drawn_and_replayed_byte_for_byte(tmp_path, capsys):
    file = short_bed(tmp_path, changes={"recording": {"frames": True}}, success={"weeds_struck": 0.7})
    options = ["--record", str(tmp_path), "--picture", str(tmp_path / "bed.png"), "--json"]
    assert cli.run(["run", str(file), *options]) == 0
    document = json.loads(capsys.readouterr().out)
    total, run = document["weeding"], document["runs"][0]
    assert total["reachable"] >= 6 and total["crops_struck"] == run["contacts"] == 0
    assert total["error_m"]["p50"] < 0.005 and total["closest_to_crop_m"] > 0.012
    assert (tmp_path / "bed.png").stat().st_size > 10_000
    replayed = verify(Path(run["recording"]))
    assert replayed.identical and replayed.complete
    assert all(
        node.outputs for node in replayed.nodes if node.node in ("down", "spotter", "tracker", "weeder")
    )


def test_with_no_model_nothing_is_struck(tmp_path):
    file = short_bed(tmp_path, changes={"weeding": {"model": None}}, success={"weeds_struck": 0.5})
    outcome = run_trial(load_scenario(file), 0)
    assert "no weed model" in outcome.reason and "struck only 0 of" in outcome.reason
    assert outcome.weeding.strikes == 0 and outcome.final_pose == outcome.start


@pytest.mark.parametrize("fault", [{"silence": "down"}, {"kill": "tracker"}, {"kill": "weeder"}])
def test_a_fault_over_the_bed_stops_the_robot_and_harms_no_crop(tmp_path, fault):
    outcome = run_trial(load_scenario(short_bed(tmp_path, faults=[{"at_s": 3.0, **fault}])), 0)
    assert "weed_row" in outcome.reason and "timed out" not in outcome.reason
    assert -0.4 < outcome.final_pose.x_m < 0.7 and outcome.contacts == outcome.weeding.crops_struck == 0


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"robot": "rover", "start": [1, 1]}, "`bed` is for a weeder"),
        ({"bed": {"length_m": 20}}, "lies in a wall"),
    ],
)
def test_a_bed_that_suits_neither_robot_nor_world_is_refused(tmp_path, changes, complaint):
    with pytest.raises(ConfigError, match=complaint):
        load_scenario(short_bed(tmp_path, **changes))


def test_frames_come_late_but_with_the_time_of_their_exposure():
    stack = load_scenario("weeder-bed").stack
    nodes = {name: stack.blueprints[name] for name in ("simulator", "down")}
    runner, times_s = LockStep(stack.setup, nodes), []
    runner.watch(topics.CAMERAS, lambda frame: times_s.append((frame.stamp_s, runner.now_s)))
    runner.run(2.0)
    stamps_s, arrivals_s = np.array(times_s).T
    assert len(times_s) >= 18 and np.diff(stamps_s) == pytest.approx(0.1, abs=0.012)
    assert arrivals_s - stamps_s == pytest.approx(0.08, abs=0.028) and np.ptp(arrivals_s - stamps_s) > 0.015


def test_the_committed_model_fits_todays_features_on_a_bed_that_it_never_saw():
    """If this fails, make the model anew as docs/simulator.md says."""
    model, photos = load_model(Path(WEEDER.weeding.model)), list(sample_photos(WEEDER, "down", BED, 7))
    assert model.simulated and not {photo.digest for photo in photos} & set(model.trained_on)
    found = [WeedDetector(WEEDER.weeding.finder, model).detect(photo.rgb) for photo in photos]
    score = sum((score_photo(p, f.plants, f.mask) for p, f in zip(photos, found, strict=True)), Score())
    assert score.weed_share > 0.8 and score.on_crop <= 2


def test_sampled_photos_are_a_dataset_and_never_overwrite_one(tmp_path):
    arguments = ["weeds", "sample", "-o", str(tmp_path / "photos"), "--beds", "1"]
    assert (cli.run(arguments), cli.run(arguments)) == (0, 2)
    dataset, first = (
        read_dataset(tmp_path / "photos"),
        next(sample_photos(WEEDER, "down", BED, TRAINING_SEED)),
    )
    assert len(dataset) == 20 and dataset[0].group == dataset[19].group and (first.labels == CROP).any()
    assert (dataset[0].rgb == first.rgb).all() and (dataset[0].labels == first.labels).all()


def test_a_live_weeder_strikes_a_weed_and_no_crop(tmp_path):
    """A loaded machine may stop it at any time, which is right. It is then asked again."""
    fence = {"points": [[-3, -2], [9, -2], [9, 2], [-3, 2], [-3, -2]]}
    world = {"start": [-0.1, 0, 0], "walls": [fence], "bed": {"weeds_per_m": 20, "gaps": 0}}
    (tmp_path / "world.yaml").write_text(yaml.safe_dump(world))
    with LiveStack("weeder", "--world", tmp_path, "--seed", 0, "--no-console", name="weeder") as stack:

        def tally():
            timeline = load_timeline(Path(stack.recording))
            judge = BedTally(timeline.setup, timeline.setup.world.scene.bed)
            judge.see_recorded(timeline)
            return judge.figures()

        def weed_some():
            if status := zenrig("weeds", "run", "--length", 0.6).returncode:
                assert status == 1
                zenrig("reset")
            return tally().weeds_struck

        eventually(weed_some, timeout_s=300)
    assert tally().crops_struck == 0
