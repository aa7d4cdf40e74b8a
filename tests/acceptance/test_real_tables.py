import json

import pytest
from zenrig.tools.cli import run

# Model-labelled: a pixel on each of some objects, its colour, and its height to within 2 cm.
OBJECTS = {
    "000000": [
        ((520, 240), "red", 0.21),
        ((300, 250), "white", 0.085),
        ((245, 370), "cyan", 0.075),
        ((290, 100), "yellow", 0.19),
    ],
    "000002": [((205, 120), "yellow", 0.19), ((230, 50), "red", 0.21)],
    "000004": [((245, 300), "yellow", 0.055), ((420, 170), "brown", 0.07), ((240, 120), "cyan", 0.21)],
    "000006": [((530, 385), "purple", 0.07), ((160, 110), "cyan", 0.22)],
}


@pytest.mark.parametrize("name", OBJECTS)
def test_the_objects_of_a_real_table_are_found(data, capsys, name):
    folder = data / "rgbd/tabletop"
    images = [str(folder / f"{name}-{kind}.png") for kind in ("color", "depth")]
    assert run(["detect", *images, "--intrinsics", str(folder / "camera_params.json"), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["objects"]
    assert len(found) < 20
    for (u, v), colour, height_m in OBJECTS[name]:
        there = [
            each
            for each in found
            if each["box_px"][0] < u < each["box_px"][2] and each["box_px"][1] < v < each["box_px"][3]
        ]
        tops = [(each["colour"], each["centre_m"][2] + each["size_m"][2] / 2) for each in there]
        assert (colour, pytest.approx(height_m, abs=0.02)) in tops


def test_an_empty_bin_holds_nothing(data, capsys):
    colour, depth, lens = (
        str(data / f"rgbd/bin/test-{end}")
        for end in ("background.color.png", "background.depth.png", "camera-intrinsics.txt")
    )
    assert (
        run(["detect", colour, depth, "--empty", depth, "--intrinsics", lens, "--depth-unit", "0.0001"]) == 0
    )
    assert "No objects" in capsys.readouterr().out
