"""Exported datasets, as their official readers see them. `make readers` builds the readers' environments.

They run on made episodes, or on the folder that $ZENRIG_DEMOS names.
"""

import os
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from live_stack import zenrig_json
from made_demos import made_episode
from zenrig.core.demos.folder import Demos
from zenrig.tools.demos.export_takes import Takes
from zenrig.tools.demos.lerobot import write_lerobot
from zenrig.tools.demos.lerobot_files import Limits
from zenrig.tools.demos.rlds import write_rlds

HERE = Path(__file__).parent
READERS = Path(os.environ.get("ZENRIG_READERS", HERE.parents[1] / "build" / "readers"))


@pytest.fixture(scope="module")
def demos(tmp_path_factory):
    if given := os.environ.get("ZENRIG_DEMOS"):
        return Demos(given)
    demos = Demos(tmp_path_factory.mktemp("demos"))
    for seed, who in enumerate(["ann", "bö", "ann", "cy", "bö", "ann"]):
        facts = {
            "demonstrator": who,
            "instruction": ["lift it", "把它举起来"][seed % 2],
            "success": seed != 2,
        }
        demos.add(made_episode(seed, duration_s=1 + seed / 10, cameras=("overhead", "wrist"), **facts))
    demos.set(test_demonstrators=["bö"])
    return demos


def seen_by(reader, job, dataset, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "cache"), "NO_GCE_CHECK": "true"}
    command = [
        READERS / reader / "bin" / "python",
        HERE / f"read_{reader}.py",
        job,
        dataset,
        tmp_path / "seen",
    ]
    done = subprocess.run(command, env=os.environ | offline, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr[-4000:]
    with np.load(tmp_path / "seen.npz") as seen:
        return dict(seen)


def pictures(episode, camera):
    footage, frames = episode.cameras[camera], episode.steps().frames[camera]
    pngs = [np.frombuffer(footage.depth_pngs[frame], np.uint8) for frame in frames]
    depths_mm = [cv2.imdecode(png, cv2.IMREAD_UNCHANGED) for png in pngs]
    return np.stack([footage.rgb(frame) for frame in frames]).astype(float), np.stack(depths_mm)


def psnr_db(pictures, others):
    return 10 * np.log10(255**2 / np.maximum(((pictures - others) ** 2).mean((-3, -2, -1)), 1e-9))


@pytest.mark.parametrize("chunked", [False, True])
def test_lerobot_reads_every_step_as_it_was_recorded(demos, chunked, tmp_path, monkeypatch):
    dataset = tmp_path / "dataset"
    if chunked:
        monkeypatch.setattr("zenrig.tools.demos.lerobot_files.MAX_VIDEO_S", 3)
        write_lerobot(Takes(demos, failed=True), dataset, limits=Limits(2, 1e-6))
    else:
        zenrig_json("demos", "export", demos.path, "-o", dataset, "--failed", "--depth")
    seen, names = seen_by("lerobot", "read", dataset, tmp_path), demos.names("train") + demos.names("test")
    assert list(seen["episodes/episode_id"]) == names
    assert (seen["index"] == np.arange(len(seen["index"]))).all()
    qualities_db = []
    for number, name in enumerate(names):
        episode, rows = demos.load(name), seen["episode_index"] == number
        steps, facts = episode.steps(), episode.facts
        for key, postures in (("observation.state", steps.states), ("action", steps.actions)):
            assert seen[key][rows, :5] == pytest.approx(np.degrees(postures[:, :5]), abs=1e-4)
            assert (np.diff(seen[key][rows, 5][postures[:, 5].argsort()]) >= 0).all()
        assert seen["timestamp"][rows] == pytest.approx(steps.times_s - steps.times_s[0], abs=1e-5)
        assert set(seen["task"][rows]) == {facts.instruction} and seen["fps"] == facts.rate_hz
        assert seen["episodes/demonstrator"][number] == facts.demonstrator
        assert seen["episodes/success"][number] == facts.success
        for camera in episode.cameras:
            (rgb, depth_mm), key = pictures(episode, camera), f"observation.images.{camera}"
            decoded = seen[key][rows].transpose(0, 2, 3, 1)
            qualities_db += list(in_step_db := psnr_db(decoded, rgb))
            shifted_db = psnr_db(decoded[1:], rgb[:-1]), psnr_db(decoded[:-1], rgb[1:])
            assert all(np.median(in_step_db) > np.median(others_db) for others_db in shifted_db)
            assert (seen[f"{key}_depth"][rows, 0] == np.minimum(depth_mm, 4095)).all()
    assert min(qualities_db) > 30
    assert seen["stats/action/q99"] == pytest.approx(np.quantile(seen["action"], 0.99, axis=0), abs=1e-4)
    assert seen[f"stats/{key}/mean"].ravel() == pytest.approx(seen[key].mean((0, 2, 3)) / 255, abs=0.02)
    print(f"{len(names)} episodes, {len(seen['index'])} steps, decoded by {seen['decoder']}")
    print(f"colour: median {np.median(qualities_db):.1f} dB, worst {min(qualities_db):.1f} dB")


def test_lerobots_own_tool_edits_the_dataset(demos, tmp_path):
    zenrig_json("demos", "export", demos.path, "-o", tmp_path / "dataset", "--failed", "--split", "train")
    left = np.vstack([demos.load(name).steps().actions for name in demos.names("train")[1:]])
    seen = seen_by("lerobot", "edit", tmp_path / "dataset", tmp_path)
    assert seen["action"][:, :5] == pytest.approx(np.degrees(left[:, :5]), abs=1e-4)


def test_lerobot_train_learns_from_a_default_export(demos, tmp_path):
    zenrig_json("demos", "export", demos.path, "-o", tmp_path / "dataset")
    losses = seen_by("lerobot", "train", tmp_path / "dataset", tmp_path)["losses"]
    assert losses[-1] < losses[0] < 3  # actions that were not normalised would miss by tens of degrees


@pytest.mark.parametrize("job", ["from_directory", "by_name"])
def test_tensorflow_datasets_reads_every_step_as_it_was_recorded(demos, job, tmp_path):
    dataset = tmp_path / "data" / "my_lift" / "1.2.0"
    if job == "by_name":
        zenrig_json("demos", "export", demos.path, "-o", dataset, "--format", "rlds", "--failed", "--depth")
    else:
        dataset.mkdir(parents=True)
        write_rlds(Takes(demos, failed=True), dataset, "other", "1.0.0", shard_bytes=1)
    everything = seen_by("rlds", job, dataset, tmp_path)
    for split, names in (("train", demos.names("train")), ("val", demos.names("test"))):
        assert everything.get(f"{split}/count", 0) == len(names)
        for name in names:
            episode, prefix = demos.load(name), f"{split}/{name}/"
            seen = {key.removeprefix(prefix): value for key, value in everything.items()}
            steps, facts = episode.steps(), episode.facts
            assert (seen["observation/state"] == steps.states.astype(np.float32)).all()
            assert (seen["action"] == steps.actions.astype(np.float32)).all()
            assert seen["timestamp"] == pytest.approx(steps.times_s - steps.times_s[0], abs=1e-5)
            assert set(seen["language_instruction"]) == {facts.instruction.encode()}
            assert (seen["demonstrator"], seen["success"]) == (facts.demonstrator.encode(), facts.success)
            assert seen["seed"] == (-1 if facts.seed is None else facts.seed)
            assert seen["is_first"][0] and seen["is_first"].sum() == 1
            assert seen["is_last"][-1] and seen["is_last"].sum() == 1
            assert seen["reward"].sum() == seen["reward"][-1] == seen["is_terminal"][-1] == facts.success
            for camera, key in (("overhead", "observation/"), ("wrist", "observation/wrist_")):
                rgb, depth_mm = pictures(episode, camera)
                assert psnr_db(seen[f"{key}image"], rgb).min() > 40  # the same JPEG, in another decoder
                assert (seen[f"{key}depth"][..., 0] == depth_mm).all()
                assert seen[f"{camera}_intrinsics"][0] == np.float32(episode.cameras[camera].intrinsics.fx_px)
