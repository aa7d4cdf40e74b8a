import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from zenrig.core.errors import ConfigError
from zenrig.core.geometry import Pose2
from zenrig.core.nav.grid import FREE, OCCUPIED, Grid
from zenrig.core.nav.masks import keep_out_zones
from zenrig.core.robot import read_robot
from zenrig.core.runtime.stack import assemble
from zenrig.core.world_file import load_world

ROOM = "walls: [{points: [[0, 0], [6, 0], [6, 4], [0, 4], [0, 0]]}]\nstart: [0.7, 0.7, 0]\n"


def covers(zone, point):
    return cv2.pointPolygonTest(np.array(zone.outline, np.float32), tuple(point), measureDist=False) >= 0


def world_with(folder, key, pixels, setting="mask.yaml", **changes):
    """A mask of 1 m cells over a room of 6 × 4 m."""
    cv2.imwrite(str(folder / "mask.png"), np.array(pixels, np.uint8))
    keys = {"image": "mask.png", "resolution": 1.0, "origin": [0, 0, 0], "negate": 0, "mode": "scale"}
    (folder / "mask.yaml").write_text(
        yaml.safe_dump(keys | {"occupied_thresh": 1, "free_thresh": 0} | changes)
    )
    (folder / "world.yaml").write_text(f"{ROOM}{key}: {setting}")
    return load_world(folder)


@given(st.integers(0, 2**32))
def test_the_zones_cover_all_the_paint_and_no_floor_that_is_clear_of_it(seed):
    rng = np.random.default_rng(seed)
    paint = np.kron(rng.random((8, 10)) < 0.55, np.ones((4, 4), bool))
    mask = Grid(np.where(paint, OCCUPIED, FREE).astype(np.int8), 0.1, Pose2(*rng.uniform(-3, 3, 3)))
    zones = keep_out_zones(mask, Grid(np.zeros((200, 200), np.int8), 0.1, Pose2(-10, -10)))
    clear = ~cv2.dilate(paint.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    for cells, inside in ((np.argwhere(paint)[::3], True), (np.argwhere(clear), False)):
        assert all(
            any(covers(zone, point) for zone in zones) == inside for point in mask.centres(cells).tolist()
        )


def test_a_mask_that_was_painted_over_the_map_gives_only_the_paint():
    cells = np.zeros((40, 40), np.int8)
    cells[0], cells[20, 20], cells[30:33, 5:8] = OCCUPIED, OCCUPIED, OCCUPIED
    painted = cells.copy()
    painted[15:25, 10:30] = OCCUPIED
    (zone,) = keep_out_zones(Grid(painted, 0.1), Grid(cells, 0.1))
    assert sorted(zone.outline) == [(1.0, 1.5), (1.0, 2.5), (3.0, 1.5), (3.0, 2.5)]


@pytest.mark.parametrize(
    ("setting", "limits_mps"),
    [
        ("mask.yaml", (1.0, 1.5)),
        ("{file: mask.yaml, base: 0, multiplier: 0.01, percent: false}", (0.5, 0.25)),
    ],
)
def test_greys_are_speed_limits_as_in_nav2(tmp_path, setting, limits_mps):
    pixels = np.full((4, 6), 254)
    pixels[1, 2:4] = 127, 191
    world = assemble(read_robot("jackal"), world_with(tmp_path, "speed_mask", pixels, setting)).setup.world
    zones = world.site.landmarks.speed_zones
    found = [
        min((zone.max_speed_mps for zone in zones if covers(zone, (x_m, 2.5))), default=None)
        for x_m in (1.5, 2.5, 3.5)
    ]
    assert found == [None, *limits_mps]


@pytest.mark.parametrize(
    ("key", "changes", "cause"),
    [
        ("keep_out_mask", {"origin": [50, 0, 0]}, "world.yaml:3: no black cell .* free floor"),
        ("speed_mask", {"mode": "trinary"}, "world.yaml:3: this mask limits no free floor"),
        ("keep_out_mask", {"image": "gone.png"}, "world.yaml:3: .*gone.png"),
    ],
)
def test_a_mask_that_would_do_nothing_is_refused(tmp_path, key, changes, cause):
    with pytest.raises(ConfigError, match=cause):
        world_with(tmp_path, key, [[0, 127], [127, 0]], **changes)


def test_the_walls_of_an_older_copy_of_the_map_are_no_zones():
    cells = np.zeros((200, 200), np.int8)
    cells[5::10, 5::10] = OCCUPIED
    painted = np.roll(cells, (1, 1), (0, 1))
    painted[100, 20:60] = OCCUPIED
    (zone,) = keep_out_zones(Grid(painted, 0.05), Grid(cells, 0.05))
    assert covers(zone, (2.0, 5.025))
