import math

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from zenrig.core.errors import ConfigError
from zenrig.core.nav.grid import FREE, OCCUPIED, UNKNOWN
from zenrig.core.nav.ros_map import load_ros_map

KEYS = {"resolution": 0.5, "origin": [0, 0, 0], "negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196}


def load(folder, pixels, image="map.png", dtype=np.uint8, **changes):
    cv2.imwrite(str(folder / image), np.array(pixels, dtype))
    (folder / "map.yaml").write_text(yaml.safe_dump({"image": image} | KEYS | changes, sort_keys=False))
    return load_ros_map(folder / "map.yaml")


@pytest.mark.parametrize("image", ["map.pgm", "map.png", "map.bmp"])
def test_the_images_top_row_is_the_maps_far_side(tmp_path, image):
    grid = load(tmp_path, [[0, 254], [254, 205]], image)
    assert grid.cells.tolist() == [[FREE, UNKNOWN], [OCCUPIED, FREE]]


def test_a_yaw_in_the_origin_turns_the_map_about_its_lower_left_corner(tmp_path):
    grid = load(tmp_path, [[254, 254, 0], [254, 254, 254]], origin=[2, 3, math.pi / 2])
    assert grid.centres(np.argwhere(grid.cells == OCCUPIED))[0] == pytest.approx([1.25, 4.25])
    assert grid.cell_at(1.25, 4.25) == (1, 2)
    assert grid.cell_at(2.25, 3.25) is None


@pytest.mark.parametrize(
    ("pixels", "changes", "cells"),
    [
        ([255, 128, 0], {"negate": 1}, [OCCUPIED, UNKNOWN, FREE]),
        ([255, 128, 0], {"negate": True}, [OCCUPIED, UNKNOWN, FREE]),
        ([255, 205, 128, 50], {"mode": "scale"}, [FREE, FREE, FREE, OCCUPIED]),
        ([255, 1, 0], {"mode": "Scale", "occupied_thresh": 1, "free_thresh": 0}, [FREE, FREE, OCCUPIED]),
        ([0, 100, 101, 255], {"mode": "raw", "negate": 1}, [FREE, OCCUPIED, UNKNOWN, UNKNOWN]),
        ([0, 205, 254], {"free_thresh": 0.25}, [OCCUPIED, UNKNOWN, FREE]),
        ([0, 205], {"free_thresh": 0.25}, [OCCUPIED, FREE]),
        ([[0, 0, 255], [255, 255, 230], [200, 120, 160]], {}, [OCCUPIED, FREE, UNKNOWN]),
        ([[255, 255, 255, 255], [255, 255, 255, 254], [0, 0, 0, 0]], {}, [FREE, UNKNOWN, UNKNOWN]),
        ([[255, 255, 255, 255], [128, 128, 128, 0]], {"mode": "scale"}, [FREE, UNKNOWN]),
        ([[0, 0, 0, 0], [100, 100, 100, 0]], {"mode": "raw"}, [FREE, OCCUPIED]),
        ([0, 205 * 257, 65535], {"dtype": np.uint16}, [OCCUPIED, UNKNOWN, FREE]),
    ],
)
def test_pixels_are_read_by_mode_negate_colour_and_alpha(tmp_path, pixels, changes, cells):
    assert load(tmp_path, [pixels], **changes).cells.tolist() == [cells]


@given(st.floats(0.01, 0.45), st.floats(0.5, 0.99), st.booleans())
def test_a_gradient_is_split_at_the_thresholds(tmp_path_factory, free, occupied, negate):
    folder = tmp_path_factory.mktemp("map")
    grid = load(folder, [range(256)], free_thresh=free, occupied_thresh=occupied, negate=negate)
    shares = [level / 255 if negate else 1 - level / 255 for level in range(256)]
    expected = [OCCUPIED if share >= occupied else FREE if share <= free else UNKNOWN for share in shares]
    assert grid.cells.tolist() == [expected]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"resolution": 0}, r"map.yaml:2: resolution"),
        ({"free_thresh": 0.9}, r"map.yaml:9: free_thresh is above"),
        ({"negate": 1}, r"map.yaml:1: the map has no free cell"),
        ({"mode": "binary"}, r"map.yaml:10: mode: .*trinary"),
    ],
)
def test_a_bad_description_is_refused_with_its_line(tmp_path, changes, message):
    with pytest.raises(ConfigError, match=message):
        load(tmp_path, [[254]], **changes)


@pytest.mark.parametrize("content", [b"", b"P5\n4 4\n255\nab", b"words"])
def test_a_broken_image_is_refused_by_name(tmp_path, content):
    load(tmp_path, [[254]], "map.pgm")
    (tmp_path / "map.pgm").write_bytes(content)
    with pytest.raises(ConfigError, match=r"map.pgm: not an image"):
        load_ros_map(tmp_path / "map.yaml")
