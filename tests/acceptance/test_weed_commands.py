"""`zenrig weeds` on real photos, as a user runs it."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from zenrig.core.weeds.placing import check_exposure
from zenrig.tools.cli import run
from zenrig.tools.weeds.datasets import read_dataset


@pytest.fixture
def weeds(capsys):
    def call(*arguments):
        assert run(["weeds", *map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return call


@pytest.mark.parametrize(
    ("name", "photos", "groups", "iou"), [("carrot", 20, 20, 0.88), ("soy", 62, 8, 0.82)]
)
def test_the_real_sets_need_no_option_and_without_a_model_nothing_is_struck(
    data, weeds, name, photos, groups, iou
):
    figures = weeds("eval", data / "weeds" / name)
    assert figures["photos"] == photos and figures["mask"]["iou"] >= iou
    assert (
        figures["strikes"]["weeds"] > 0 == figures["strikes"]["weeds_struck"] == figures["strikes"]["on_crop"]
    )
    dataset = read_dataset(data / "weeds" / name)
    assert len({entry.group for entry in dataset.entries}) == groups
    for photo in dataset:
        check_exposure(photo.rgb)


def test_a_model_trained_on_some_photos_strikes_the_weeds_of_others(data, weeds, tmp_path):
    for kind in ("images", "labels"):
        for index, path in enumerate(sorted((data / "weeds/carrot" / kind).iterdir())):
            (folder := tmp_path / ("new" if index % 4 == 1 else "old") / kind).mkdir(
                parents=True, exist_ok=True
            )
            shutil.copy(path, folder)
    model = tmp_path / "carrot.json"
    assert weeds("train", tmp_path / "old", "-o", model)["photos"] == 15

    figures = weeds("eval", tmp_path / "new", "--model", model)
    assert figures["trained_on"] == 0 and not any("trained on" in text for text in figures["warnings"])
    assert figures["strikes"]["weed_share"] > 0.4 and figures["strikes"]["crop_share"] < 0.05
    assert (
        "trained on 15 of these 20" in weeds("eval", data / "weeds/carrot", "--model", model)["warnings"][0]
    )

    on_crop = 0
    for image in weeds("detect", tmp_path / "new", "--model", model, "-o", tmp_path / "found")["images"]:
        stem = image["file"].rpartition("/")[2].removesuffix(".jpg")
        labels = np.asarray(Image.open(tmp_path / f"new/labels/{stem}.png"))
        assert Image.open(tmp_path / f"found/{stem}.plants.jpg").size == labels.shape[::-1]
        points = [plant["point"] for plant in image["plants"] if plant["label"] == "weed"]
        assert points
        on_crop += sum(labels[v, u] == 2 for u, v in points)
    assert on_crop == figures["strikes"]["on_crop"]
