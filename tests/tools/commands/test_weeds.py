import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from leaf_frames import CROP_GREEN, SOIL, WEED_GREEN, colour_model
from PIL import Image
from zenrig.tools.cli import run

LABELS = np.zeros((60, 100), np.uint8)
LABELS[10:30, 10:30], LABELS[20:50, 60:90] = 1, 2
ONNX = "--model m.onnx --crop beet"


@pytest.fixture(autouse=True)
def dataset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    colour_model("m.onnx")
    images = {"images": np.array((SOIL, WEED_GREEN, CROP_GREEN), np.uint8)[LABELS], "labels": LABELS}
    for folder, pixels in images.items():
        for name in ("x/a", "y/a", "y/a-2"):
            Path("set", folder, name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(f"set/{folder}/{name}.png")


@pytest.fixture
def weeds(capsys):
    def call(arguments, status=0):
        assert run(["weeds", *arguments.split(), "--json"]) == status
        printed = capsys.readouterr()
        return json.loads(printed.out), printed.err

    return call


def labels(document):
    return [plant["label"] for plant in document["images"][0]["plants"]]


def test_detect_gives_boxes_points_and_labels(weeds):
    (image,) = weeds(f"detect set/images/x/a.png {ONNX}")[0]["images"]
    assert image["file"] == "set/images/x/a.png" and list(image) == ["file", "plants"]
    for plant, label, kind in zip(image["plants"], ("weed", "crop"), (1, 2), strict=True):
        assert list(plant) == ["box", "point", "label", "confidence"]
        assert plant["label"] == label and LABELS[tuple(plant["point"][::-1])] == kind


def test_with_no_model_every_plant_is_unsure_and_it_says_so(weeds):
    document, notes = weeds("detect set")
    assert labels(document) == ["unsure"] * 2 and "no model" in notes


def test_each_photo_gets_its_own_overlay_and_a_second_run_reads_none_of_them(weeds):
    for _ in range(2):
        document, _ = weeds(f"detect set -o set/found {ONNX}")
        assert len(document["images"]) == len(list(Path("set/found").glob("*.jpg"))) == 3
    assert json.loads(Path("set/found/plants.json").read_text()) == document


def test_an_unreadable_photo_is_named_and_the_others_are_done(weeds):
    Path("set/images/b.jpg").write_text("no image")
    document, notes = weeds("detect set/images", 2)
    assert len(document["images"]) == 3 and "b.jpg: not an image" in notes


def test_a_robot_file_gives_the_model_and_the_settings_and_options_outrank_it(weeds):
    Path("set/r.yaml").write_text(
        "extends: weeder\nweeding: {model: ../m.onnx, crop_names: [beet], finder: {min_area_px: 600}}"
    )
    assert labels(weeds("detect set --robot set/r.yaml")[0]) == ["crop"]
    assert labels(weeds("detect set --robot set/r.yaml --hsv-high 50,255,255")[0]) == []


def test_eval_scores_masks_boxes_and_strikes(weeds):
    figures, _ = weeds("eval set --model m.onnx --crop beet")
    assert figures["mask"]["iou"] > 0.9 and figures["boxes"]["precision"] == figures["boxes"]["recall"] == 1
    assert (figures["strikes"]["weeds_struck"], figures["strikes"]["crop_share"]) == (3, 0)
    assert not figures["warnings"]


def test_a_model_that_takes_the_crop_for_weed_is_warned_of(weeds):
    assert "no crop" not in weeds(f"detect set {ONNX}")[1]
    for path in Path("set/images").rglob("*.png"):
        Image.fromarray(np.array((SOIL, WEED_GREEN, WEED_GREEN), np.uint8)[LABELS]).save(path)
    assert "no crop was found" in weeds(f"detect set {ONNX}")[1]
    assert "50.0% of the strikes were on crop" in weeds(f"eval set {ONNX}")[0]["warnings"][0]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("detect", "name a photo"),
        ("detect gone.jpg", "no such file"),
        ("detect m.onnx", "not an image"),
        ("detect set --model set/images/x/a.png", "a.png"),
        ("detect set --crop beet", "ONNX"),
        ("detect set --hsv-low 200,0,0", "hsv_low"),
        ("detect set --robot rover", "no `weeding`"),
        ("detect set -o m.onnx", "is a file"),
        ("train set -o set/labels/x/a.png", "would be overwritten"),
        ("train set -o gone/m.json", "does not exist"),
        ("train set/images -o m.json", "not a dataset"),
        ("eval set --cross-validate", "3 groups"),
        ("run --length 0", "above 0"),
    ],
)
def test_bad_input_exits_2_with_the_cause(weeds, arguments, reason):
    assert reason in weeds(arguments, 2)[0]["reason"]


def test_no_output_overwrites_an_input(weeds):
    Path("set/images/x/a.png").rename("a.plants.jpg")
    assert "would be overwritten" in weeds("detect set/images/y/a.png a.plants.jpg -o .", 2)[0]["reason"]


def test_detect_loads_nothing_that_it_does_not_need():
    script = "import sys; from zenrig.tools.cli import run; run(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "weeds", "detect", "set", *ONNX.split()]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "zenrig.core.weeds.detector" in loaded
    assert not loaded & {"sklearn", "mujoco", "zenoh", "zenrig.core.kernels.foreground"}


def test_cross_validation_scores_each_photo_once_with_a_model_that_never_saw_its_group(weeds, monkeypatch):
    for kind in ("images", "labels"):
        shutil.copytree(f"set/{kind}/x", f"set/{kind}/z")
    lessons = []

    def train(photos, settings):
        lessons.append(sorted({photo.group for photo in photos}))
        return None, None

    monkeypatch.setattr("zenrig.core.weeds.training.train", train)
    assert weeds("eval set --cross-validate")[0]["photos"] == 4
    assert lessons == [["y", "z"], ["x", "z"], ["x", "y"]]


def test_cross_validation_aims_as_the_robot_does(weeds, monkeypatch):
    for kind in ("images", "labels"):
        shutil.copytree(f"set/{kind}/x", f"set/{kind}/z")
    aimed = []
    monkeypatch.setattr("zenrig.core.weeds.training.train", lambda *_: (None, None))
    monkeypatch.setattr("zenrig.core.weeds.detector.aimed_at_stems", lambda p, _: aimed.append(p) or p)
    weeds("eval set --cross-validate --robot weeder")
    assert len(aimed) == 4


def test_a_model_of_simulated_plants_finds_weeds_only_in_simulated_photos(weeds):
    weeds("sample -o sim --beds 1")
    photo = sorted(Path("sim/images").rglob("*.png"))[10]
    assert "weed" in labels(weeds(f"detect {photo} --robot weeder")[0])
    Path("sim/SIMULATED").unlink()
    document, notes = weeds(f"detect {photo} --robot weeder")
    assert "weed" not in labels(document) and "simulator" in notes
