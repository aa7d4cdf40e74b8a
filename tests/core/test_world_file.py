import cv2
import numpy as np
import pytest
from scipy import ndimage
from zenrig.core.errors import ConfigError
from zenrig.core.nav.grid import FREE, OCCUPIED, UNKNOWN
from zenrig.core.world_file import load_world

ROOM = "walls: [{points: [[0, 0], [6, 0], [6, 4], [0, 4], [0, 0]]}]\n"
ROS_KEYS = "resolution: 0.1\norigin: [1, 2, 0.5]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.2\n"


def load(folder, text):
    (folder / "world.yaml").write_text(text)
    return load_world("world.yaml", folder)


def state_at(world, x_m, y_m):
    return world.site.grid.cells[world.site.grid.cell_at(x_m, y_m)]


def write_ros_map(folder):
    """Two regions: the left one is larger, and the right one is more open."""
    pixels = np.zeros((40, 140), np.uint8)
    pixels[10:25, 1:100] = pixels[5:35, 105:135] = 254
    cv2.imwrite(str(folder / "floor.pgm"), pixels)
    (folder / "floor.yaml").write_text("image: floor.pgm\n" + ROS_KEYS)


@pytest.mark.parametrize("name", ["apartment", "warehouse"])
def test_the_rover_fits_through_to_every_room_and_place_of_a_built_in_world(name):
    world = load_world(name)
    grid, landmarks = world.site.grid, world.site.landmarks
    regions, _ = ndimage.label(grid.clearance_m > 0.35)
    goals = [world.scene.start, *landmarks.places.values(), *(room.goal for room in landmarks.rooms.values())]
    assert {regions[grid.cell_at(*goal[:2])] for goal in goals} == {regions[grid.cell_at(*goals[0][:2])]} - {
        0
    }


def test_walls_have_their_thickness_and_doors_their_width(tmp_path):
    world = load(
        tmp_path, "walls: [{points: [[2, 0], [0, 0], [0, 3], [5, 3], [5, 0], [2.8, 0]], thickness_m: 0.2}]"
    )
    cells, (row, column) = world.site.grid.cells, world.site.grid.cell_at(1.0, 0.01)
    assert (cells[row] == FREE).sum() * 0.05 == pytest.approx(0.8)
    assert (cells[:, column] == OCCUPIED).sum() * 0.05 == pytest.approx(0.4)
    assert state_at(world, -0.09, -0.09) == OCCUPIED


def test_a_box_turns_about_its_centre(tmp_path):
    world = load(tmp_path, ROOM + "boxes: [{centre: [3, 2], size_m: [2, 0.4], yaw_rad: 0.785}]")
    assert (state_at(world, 3.6, 2.6), state_at(world, 3.6, 1.4)) == (OCCUPIED, FREE)


def test_ground_outside_the_outer_walls_is_unknown(tmp_path):
    world = load(tmp_path, "walls: [{points: [[0, 0], [6, 0], [6, 2], [4, 2], [4, 4], [0, 4], [0, 0]]}]")
    assert (state_at(world, 5, 3), state_at(world, 5, 1)) == (UNKNOWN, FREE)


def test_a_rooms_goal_is_its_most_open_spot_unless_given(tmp_path):
    text = """boxes: [{centre: [1, 1], size_m: [2, 2]}]
rooms:
  south: {outline: [[-1, -1], [4, -1], [4, 2], [-1, 2]]}
  north: {outline: [[0, 2], [6, 2], [6, 4]], goal: [5, 3]}"""
    rooms = load(tmp_path, ROOM + text).site.landmarks.rooms
    assert rooms["south"].goal == pytest.approx((3, 1), abs=0.06)
    assert rooms["north"].goal == (5, 3)


def test_a_ros_map_starts_in_the_open_middle_of_its_largest_region(tmp_path):
    write_ros_map(tmp_path)
    world = load_world(tmp_path / "floor.yaml")
    assert world.site.grid.cell_at(*world.scene.start[:2]) == (22, 50)


def test_boxes_and_rooms_go_on_top_of_a_turned_ros_map(tmp_path):
    write_ros_map(tmp_path)
    text = "map: floor.yaml\nboxes: [{centre: [2, 5], size_m: [0.3, 0.3]}]\n"
    world = load(tmp_path, text + "rooms: {east: {outline: [[9.5, 0], [20, 0], [20, 20], [9.5, 20]]}}")
    assert (state_at(world, 2, 5), state_at(world, 2.4, 5.2)) == (OCCUPIED, FREE)
    assert world.site.grid.cell_at(*world.site.landmarks.rooms["east"].goal) == pytest.approx(
        (19, 120), abs=4
    )


def test_a_world_of_five_thousand_cells_a_side_loads(tmp_path):
    world = load(tmp_path, "start: [9, 5]\nwalls: [{points: [[0, 0], [250, 0], [250, 250], [0, 0]]}]")
    assert min(world.site.grid.cells.shape) >= 5000
    assert (state_at(world, 200, 100), state_at(world, 100, 100)) == (FREE, OCCUPIED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start: [0, 2]", r":2: the start at \(0, 2\) lies in a wall"),
        ("start: [9, 2]", r":2: the start .* off the map"),
        (
            "tags:\n- {id: 3, pose: [0.05, 1, 0]}\n- {id: 3, pose: [0.05, 2, 0]}",
            r":4: tag 3 is already on line 3",
        ),
        ("tags: [{id: 3, pose: [0.05, 1, 3.14]}]", r":2: the space that tag 3 faces"),
        ("tags: [{id: 587, pose: [1, 1]}]", r":2: tags.0.id"),
        (
            "rooms:\n  attic: {outline: [[-9, 9], [-8, 9], [-8, 1e8]]}",
            r":3: the room 'attic' has no free floor",
        ),
        ("rooms: {a: {outline: [[0, 0], [1, 0], [1, 1]], goal: [0, 0]}}", r":2: the goal of the room 'a'"),
        ("rooms: {a: {outline: [[0, 0], [1, 0], [1, 1]]}}\nplaces: {a: [1, 1]}", r":3: 'a' is already"),
        ("places: {dock: [6, 1, 0]}", r":2: the place 'dock' .* in a wall"),
        (
            "boxes: [{centre: [3, 2], size_m: [1, 1]}]\nobstacles: [{route: [[1, 2], [5, 2]]}]",
            r":3: .* \(2.5",
        ),
        ("boxes: [{centre: [3, 2], size_m: [9, 9]}]", r"no free floor"),
        ("boxes: [{centre: [3000, 2000], size_m: [1, 1]}]", r"cells are more than the limit"),
        ("resolution: 0.1", r":2: unknown key 'resolution'; did you mean 'resolution_m'"),
        ("map: gone.yaml", r":2: .*gone.yaml: No such file"),
        ("map: gone.yaml\nresolution_m: 0.1", r":3: the map sets the resolution"),
        ("version: 2", r":2: version"),
    ],
)
def test_a_bad_world_is_refused_with_its_line_and_cause(tmp_path, text, message):
    with pytest.raises(ConfigError, match=r"world.yaml.*" + message):
        load(tmp_path, ROOM + text)


@pytest.mark.parametrize(
    ("text", "message"), [("start: [1, 1]", "needs `walls:`"), (ROS_KEYS, "image: Field")]
)
def test_a_world_without_geometry_says_what_is_missing(tmp_path, text, message):
    with pytest.raises(ConfigError, match=message):
        load(tmp_path, text)
