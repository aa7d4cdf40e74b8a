import math

import numpy as np
import pytest
from zenrig.core.errors import ConfigError
from zenrig.core.geometry import Pose2
from zenrig.core.nav.grid import OCCUPIED
from zenrig.core.nav.parking import seen_edge
from zenrig.core.table_layout import lay_out_tables
from zenrig.core.world_file import load_world

ROOM = """walls: [{points: [[0, 0], [4, 0], [4, 3], [0, 3], [0, 0]]}]
rooms: {den: {outline: [[0, 0], [4, 0], [4, 3]]}}
"""
DESK = "pose: [1, 1, 0], size_m: [0.5, 0.7]"


def test_the_robot_knows_the_tables_and_only_the_simulator_their_items():
    world = load_world("flat")
    grid, desk = world.site.grid, world.site.landmarks.tables["desk"]
    assert grid.cells[grid.cell_at(*desk.pose[:2])] == OCCUPIED
    assert world.site.landmarks.places["desk"] == pytest.approx((7.05, 3.7, math.pi / 2), abs=1e-3)
    assert "cube" not in world.site.landmarks.model_dump_json()
    assert {item.table for item in world.scene.items} == {"kitchen table", "desk"}


def test_drawn_items_lie_apart_along_the_front():
    world, reds = load_world("flat"), set()
    for seed in range(10):
        items = lay_out_tables(world.scene.items, world.site.landmarks.tables, seed)
        reds.add(items[0].pose)
        for item in items:
            assert 0.15 <= item.pose.x_m <= 0.2 and abs(item.pose.y_m) < 0.32
            others = [other for other in items if other.table == item.table and other is not item]
            assert min(item.pose.distance_to(other.pose) for other in others) > 0.05
    assert len(reds) == 10


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (f"Den: {{{DESK}}}", "already the name of a room"),
        ("desk: {pose: [0.5, 1, 3.14], size_m: [0.5, 0.7]}", "the space that 'desk' faces"),
        (f"desk: {{{DESK}, items: [{{name: a, colour: red, pose: [1, 1, 0]}}]}}", "'a' is off its table"),
        (
            ", ".join(f"{name}: {{{DESK}, items: [{{name: a, colour: red}}]}}" for name in "bc"),
            "two items are",
        ),
    ],
)
def test_a_bad_table_is_refused_with_its_line(tmp_path, tables, message):
    (tmp_path / "world.yaml").write_text(f"{ROOM}tables: {{{tables}}}")
    with pytest.raises(ConfigError, match=f"world.yaml:3: .*{message}"):
        load_world(tmp_path)


def test_a_scan_corrects_where_the_map_puts_a_table_s_front():
    true, rng = Pose2(0.55, 0.0, 0.06), np.random.default_rng(0)
    face_m = true.apply(np.column_stack((rng.normal(0, 0.01, 60), np.linspace(-0.35, 0.35, 60))))
    assert seen_edge(face_m, Pose2(0.5, 0.0, 0.0), 0.7) == pytest.approx(true, abs=0.02)
    assert seen_edge(face_m, Pose2(0.8, 0.0, 0.0), 0.7) is None
    assert seen_edge(face_m[:0], true, 0.7) is None
