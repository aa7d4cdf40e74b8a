import codecs
import json
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.builtin import locate
from zenrig.core.errors import ConfigError
from zenrig.core.nav.grid import FREE, OCCUPIED
from zenrig.core.world_edit import backdrop, current_path, edited_path, read_layer, save_layer
from zenrig.core.world_file import load_world

FLAT = """\
# Mein Büro 🏠
start: [1, 1, 0]
walls:   # outer first
- {points: [[0,0], [6,0], [6,4], [0,4], [0,0]], thickness_m: 0.20}
# the partition
- points:
    - [3, 0]
    - [3, 1.5]   # door post

boxes: [{centre: [5, 3], size_m: [0.5, 0.5]}]
places:
    101: [2, 3]  # a number
    dock: &dock [1, 3]
rooms: {east: {outline: [[3, 0], [6, 0], [6, 4], [3, 4]]}}
tags: []
obstacles:
  - {route: [*dock, [4, 3]]}
# the end"""
SQUARE = [[3.5, 0.5], [5.0, 0.5], [5.0, 2.5], [3.5, 2.5]]


def write(folder, text=FLAT):
    (folder / "flat.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / "flat.yaml"


def save(file, store=None, **changes):
    store = store or file.parent / "store"
    before = read_layer(current_path(file, store))
    return save_layer(file, store, json.loads(json.dumps(before | changes)), before)


def add_wall(file, *points):
    return load_world(save(file, walls=[*read_layer(file)["walls"], {"points": points}]))


@pytest.mark.parametrize(("bom", "newline"), [(b"", "\n"), (codecs.BOM_UTF8, "\r\n")])
def test_only_the_changed_entries_are_rewritten(tmp_path, bom, newline):
    file = write(tmp_path, bom + FLAT.replace("\n", newline).encode())
    save(file, places={"dock": [1, 3], "101": [2, 2], "no": [2, 1]}, keep_out=[{"outline": SQUARE}])
    expected = (
        FLAT.replace("101: [2, 3]", "'101': [2.0, 2.0]")
        .replace("&dock [1, 3]\n", "&dock [1, 3]\n    'no': [2.0, 1.0]\n")
        .replace("# the end", f"keep_out:\n  - {{outline: {SQUARE}}}\n# the end\n")
    )
    assert file.read_bytes() == bom + expected.replace("\n", newline).encode()


NAMES = st.sampled_from(
    ["no", "101", "dock", "1e3", "a: b", "<b>x</b>", 'it\'s "so"', "Küche #1", "- x", "~", "*a"]
)
WALLS = st.lists(
    st.sampled_from([{"points": [[4.0, y], [4.5, y]], "thickness_m": 0.1} for y in (0.5, 1.0, 1.5)]),
    max_size=3,
)
ZONES = st.lists(
    st.sampled_from([{"outline": SQUARE, "max_speed_mps": mps} for mps in (0.1, 0.5)]), max_size=3
)
EDITS = st.fixed_dictionaries(
    {
        "walls": WALLS,
        "speed_zones": ZONES,
        "places": st.dictionaries(
            NAMES, st.sampled_from([[2.0, 3.0], [1.0, 3.0], [2.0, 2.0, 1e-7]]), max_size=4
        ),
        "rooms": st.dictionaries(st.sampled_from(["east", "010", "null"]), st.just({"outline": SQUARE})),
        "tags": st.sampled_from([[], [{"id": 3, "pose": [0.1, 2.0, 0.0], "height_m": 0.3}]]),
    }
)
AS_JSON = json.dumps(
    {"walls": [{"points": [[0, 0], [6, 0], [6, 4], [0, 4], [0, 0]]}], "places": {"a": [1, 1]}}, indent=1
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sampled_from([FLAT, FLAT.replace("\n", "\r\n"), AS_JSON]), st.lists(EDITS, min_size=1, max_size=3))
def test_any_series_of_edits_reads_back_and_leaves_the_rest(text, edits):
    with tempfile.TemporaryDirectory() as folder:
        file = write(Path(folder), text)
        outer, scene = read_layer(file)["walls"][0], load_world(file).scene
        for edit in edits:
            changes = edit | {"walls": [outer, *edit["walls"]]}
            assert read_layer(save(file, **changes)) == changes | {"keep_out": []}
        assert load_world(file).scene.obstacles == scene.obstacles
        for comment in ("# Mein Büro", "# outer first", "# the partition", "# the end"):
            assert (comment in file.read_text("utf-8")) == (comment in text)


def test_a_link_stays_a_link_and_the_file_keeps_its_permissions(tmp_path):
    file, link = write(tmp_path), tmp_path / "link.yaml"
    file.chmod(0o640)
    link.symlink_to(file)
    save(link, keep_out=[{"outline": SQUARE}])
    assert link.is_symlink()
    assert read_layer(file)["keep_out"]
    assert file.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("kind", ["built in", "ROS map", "read-only"])
def test_what_is_not_the_users_world_file_is_edited_in_the_store(tmp_path, kind):
    cv2.imwrite(str(tmp_path / "map.pgm"), np.full((80, 120), 254, np.uint8))
    ros = "image: map.pgm\nresolution: 0.05\norigin: [0, 0, 0.1]\n"
    ros += "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.2\n"
    (tmp_path / "map.yaml").write_text(ros)
    write(tmp_path, "map: map.yaml  # surveyed\n").chmod(0o444)
    files = {"built in": locate("world", "apartment"), "ROS map": tmp_path / "map.yaml"}
    file, store = files.get(kind, tmp_path / "flat.yaml"), tmp_path / "store"
    content = file.read_bytes()
    assert current_path(file, store) == file
    save(file, store, keep_out=[{"outline": SQUARE}])
    saved = save(file, store, speed_zones=[{"outline": SQUARE, "max_speed_mps": 0.2}])
    assert saved == edited_path(file, store) == current_path(file, store)
    assert (saved.parent.parent, saved.name, file.read_bytes()) == (store, file.name, content)
    site = load_world(saved).site
    assert (len(site.landmarks.keep_out), len(site.landmarks.speed_zones)) == (1, 1)
    assert np.array_equal(site.grid.cells, load_world(file).site.grid.cells)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"places": {"x": [3, 1]}}, "^the place 'x' at .3, 1. lies in a wall"),
        ({"places": {" ": [2, 2]}}, "^a place can't be named"),
        ({"keep_out": [{"outline": SQUARE[:2]}]}, "^keep-out zone 1: outline: should have at least 3"),
        ({"speed_zones": [{"outline": SQUARE, "max_speed_mps": 0}]}, "^speed zone 1: max_speed_mps"),
        ({"tags": [{"id": 1, "pose": [1, 1, 0]}] * 2}, "^tag 1 is already in use"),
        ({"walls": [{"points": [[0, 0], [1e6, 1e6]]}]}, "more than the limit"),
        ({"start": [1, 1]}, "^unknown part of a map"),
    ],
)
def test_a_bad_layer_is_refused_in_plain_words_and_nothing_is_written(tmp_path, changes, message):
    file = write(tmp_path)
    with pytest.raises(ConfigError, match=message):
        save(file, **changes)
    assert (file.read_bytes(), list(tmp_path.iterdir())) == (FLAT.encode(), [file])


def test_an_edit_based_on_an_older_layer_is_refused(tmp_path):
    file = write(tmp_path)
    opened = read_layer(file)
    save(file, rooms={})
    with pytest.raises(ConfigError, match="someone else"):
        save_layer(file, tmp_path, opened | {"places": {}}, opened)


def test_the_backdrop_has_the_extent_and_the_boxes_but_no_walls(tmp_path):
    file = write(tmp_path)
    grid, whole = backdrop(file), load_world(file).site.grid
    assert (grid.cells.shape, grid.map_from_grid) == (whole.cells.shape, whole.map_from_grid)
    assert (grid.cells == OCCUPIED).sum() == 100
    assert grid.cells[grid.cell_at(5, 3)] == OCCUPIED


def test_the_start_and_obstacles_give_way_to_a_wall_until_it_is_removed(tmp_path):
    file = write(tmp_path)
    walls, scene = read_layer(file)["walls"], load_world(file).scene
    world = add_wall(file, [0.5, 1], [2.5, 1], [2.5, 3.5])
    assert 0.5 <= world.scene.start.distance_to((1, 1)) < 0.7
    assert 2 < max(x_m for x_m, _ in world.scene.obstacles[0].route) <= 2.25
    assert load_world(save(file, walls=walls)).scene == scene


def test_floor_that_a_wall_parts_from_the_start_stays_floor(tmp_path):
    text = "start: [1, 1]\nwalls: [{points: [[0, 4], [0, 0], [6, 0], [6, 4]]}]\nplaces: {far: [5, 2]}\n"
    grid = add_wall(write(tmp_path, text), [3, 0], [3, 4]).site.grid
    assert grid.cells[grid.cell_at(5, 2)] == FREE


def test_a_wall_far_outside_leaves_the_start_indoors(tmp_path):
    world = add_wall(write(tmp_path, AS_JSON), [20, 20], [21, 20])
    assert world.scene.start.distance_to((3, 2)) < 0.1
    assert world.site.grid.cells[world.site.grid.cell_at(10, 10)] != FREE


def test_a_rooms_default_goal_avoids_keep_out_zones_and_is_not_saved(tmp_path):
    file = save(write(tmp_path), keep_out=[{"outline": [[3, 0], [6, 0], [6, 2.5], [3, 2.5]]}])
    assert load_world(file).site.landmarks.rooms["east"].goal[1] > 3
    assert "goal" not in read_layer(file)["rooms"]["east"]
