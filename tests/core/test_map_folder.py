from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.errors import ConfigError
from zenrig.core.geometry import Pose2
from zenrig.core.map_folder import save_map
from zenrig.core.nav.grid import OCCUPIED, UNKNOWN, Grid
from zenrig.core.nav.ros_map import load_ros_map, save_ros_map
from zenrig.core.world import KeepOut, Landmarks, Room, Site, Tag
from zenrig.core.world_edit import save_place
from zenrig.core.world_file import load_world

FLAT = load_world("apartment").site
ZONE = KeepOut(outline=((1, 1), (2, 1), (2, 2)))


def west_half(**landmarks):
    grid = FLAT.grid
    return Site(
        Grid(grid.cells[:, :110].copy(), grid.resolution_m, grid.map_from_grid), Landmarks(**landmarks)
    )


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_folder_loads_back_as_the_same_world(tmp_path):
    site = Site(FLAT.grid, FLAT.landmarks.model_copy(update={"keep_out": (ZONE,), "tag_size_m": 0.1}))
    save_map(tmp_path / "new" / "flat", site)
    loaded = load_world(tmp_path / "new" / "flat").site
    assert loaded.landmarks == site.landmarks
    assert np.array_equal(loaded.grid.cells, site.grid.cells)
    assert loaded.grid.map_from_grid == site.grid.map_from_grid
    assert sorted(files(tmp_path / "new" / "flat")) == ["map.pgm", "map.yaml", "world.yaml"]


poses = st.builds(Pose2, st.floats(-9, 9), st.floats(-9, 9), st.floats(-3, 3))
names = st.sampled_from(["no", "010", "1e3", "a: b", "# x", "küche", "null", "[", " pad "])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.dictionaries(names, poses, max_size=4), poses, poses)
def test_landmarks_in_walls_or_off_the_map_keep_their_poses(tmp_path_factory, places, tag, origin):
    cells = np.full((30, 40), OCCUPIED, np.int8)
    cells[:15, :20], cells[20:] = 0, UNKNOWN
    rooms = {"attic": Room(outline=((20, 20), (21, 20), (21, 21)))}
    landmarks = Landmarks(places=places, tags=(Tag(id=3, pose=tag),), rooms=rooms)
    grid, folder = Grid(cells, 0.05, origin), tmp_path_factory.mktemp("map")
    save_map(folder, Site(grid, landmarks))
    loaded = load_world(folder).site
    assert (loaded.landmarks.places, loaded.landmarks.tags) == (places, landmarks.tags)
    walls = [loaded.grid.cells[loaded.grid.cell_at(*at)] for at in grid.centres(np.argwhere(cells > 0))]
    assert walls.count(OCCUPIED) >= len(walls) - 6


def test_a_grown_map_updates_its_folder_and_keeps_what_a_person_added(tmp_path):
    save_map(tmp_path, west_half(places={"sofa": (2, 2), "door": (3, 3)}))
    world = tmp_path / "world.yaml"
    world.write_text(world.read_text() + "keep_out:\n  - outline: [[1, 1], [2, 1], [2, 2]]  # the stairs\n")
    save_map(tmp_path, Site(FLAT.grid, Landmarks(places={"door": (10.5, 5.7)})))
    loaded = load_world(tmp_path).site
    assert loaded.landmarks.places == {"sofa": (2, 2), "door": (10.5, 5.7)}
    assert loaded.landmarks.keep_out == (ZONE,)
    assert "# the stairs" in world.read_text()
    assert np.array_equal(loaded.grid.cells, FLAT.grid.cells)


@pytest.mark.parametrize("other", [load_world("warehouse").site, west_half()], ids=["unrelated", "smaller"])
def test_another_map_is_replaced_only_when_asked(tmp_path, other):
    save_map(tmp_path, FLAT)
    before = files(tmp_path)
    with pytest.raises(ConfigError, match="holds another map"):
        save_map(tmp_path, other)
    assert files(tmp_path) == before
    save_map(tmp_path, other, overwrite=True)
    assert load_world(tmp_path).site.landmarks == other.landmarks


def test_a_world_of_walls_is_not_written_over(tmp_path):
    (tmp_path / "world.yaml").write_text("walls: [{points: [[0, 0], [3, 3]]}]\n")
    with pytest.raises(ConfigError, match="holds another map"):
        save_map(tmp_path, FLAT)


def test_what_cannot_be_saved_names_the_cause(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ConfigError, match="nothing is mapped"):
        save_map(tmp_path, Site.unmapped())
    with pytest.raises(ConfigError, match="file: not saved"):
        save_map(tmp_path / "file", FLAT)


@pytest.mark.parametrize("renames", range(6))
def test_a_power_cut_during_a_save_leaves_the_old_map_or_the_new(tmp_path, monkeypatch, renames):
    grown = Grid(np.pad(FLAT.grid.cells, 20, constant_values=UNKNOWN), 0.05, Pose2(-1.1, -1.1))
    save_map(tmp_path, west_half())
    old, rename, left = load_ros_map(tmp_path / "map.yaml"), Path.replace, iter(range(renames))

    def rename_until_cut(path, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", rename_until_cut)
    with pytest.raises(KeyboardInterrupt):
        save_map(tmp_path, Site(grown, FLAT.landmarks))
    loaded = load_world(tmp_path).site.grid
    assert (loaded.cells.shape, loaded.map_from_grid) in [
        (g.cells.shape, g.map_from_grid) for g in (old, grown)
    ]


def test_zones_from_masks_survive_an_update_and_an_edit_that_goes_to_the_store(tmp_path):
    folder, mask = tmp_path / "flat", np.zeros_like(FLAT.grid.cells)
    mask[20:40, 30:50] = OCCUPIED
    save_map(folder, FLAT)
    save_ros_map(Grid(mask, 0.05, FLAT.grid.map_from_grid), folder / "mask.yaml")
    file = folder / "world.yaml"
    file.write_text(
        file.read_text() + "keep_out_mask: mask.yaml\nspeed_mask: {file: mask.yaml, multiplier: -0.5}\n"
    )
    masked = load_world(file).site
    save_map(folder, masked)
    file.chmod(0o444)
    edited = load_world(save_place(file, tmp_path / "store", "desk", Pose2(3, 3))).site.landmarks
    assert edited.keep_out == masked.landmarks.keep_out != () and "desk" in edited.places
    assert edited.speed_zones == masked.landmarks.speed_zones != ()
