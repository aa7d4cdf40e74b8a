import json
import math

import cv2
import numpy as np
import pytest
from drives import hall
from mapping_trials import read_tum, route
from sensor_logs import EPOCH_S, carmen_lines, write_bag
from zenrig.core.errors import ConfigError, ZenrigError
from zenrig.core.geometry import Pose2
from zenrig.core.map_folder import save_map
from zenrig.core.nav.grid import FREE, OCCUPIED
from zenrig.core.nav.ros_map import load_ros_map
from zenrig.core.world import Landmarks, Site
from zenrig.core.world_file import load_world
from zenrig.tools.commands.map import map as make_map

WEST = route([(7, 2), (2, 2), (2, 5), (4, 5.5)], 0.4)
EAST = route([(10, 7), (10, 2.5), (3, 2), (2, 4)], 0.4)


def run(folder, capsys, lines, **options):
    (folder / "log").write_text("\n".join(lines))
    make_map(folder / "log", **{"output": folder / "out"} | options, json=True)
    return json.loads(capsys.readouterr().out)


def worst_error_m(path, truths):
    return max(pose.distance_to(truth) for pose, truth in zip(read_tum(path), truths, strict=True))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_it_writes_a_map_a_picture_and_a_pose_for_each_scan(tmp_path, capsys):
    out = tmp_path / "new" / "folder"
    summary = run(tmp_path, capsys, carmen_lines(WEST), output=out)
    assert summary["scans"] == len(WEST) and summary["lost_scans"] == 0
    assert worst_error_m(summary["trajectory"], [WEST[0].inverse() @ pose for pose in WEST]) < 0.04
    assert (out / "trajectory.tum").read_text().startswith(f"{EPOCH_S}.123456789 ")
    grid, world = load_ros_map(out / "map.yaml"), hall().site.grid
    walls_m = WEST[0].apply(grid.centres(np.argwhere(grid.cells == OCCUPIED)))
    assert (
        len(walls_m) > 300 and max(world.clearance_m[world.cell_at(*at) or (0, 0)] for at in walls_m) < 0.16
    )
    assert cv2.imread(summary["picture"]).std() > 10


def test_a_bag_with_a_turned_lidar_upside_down_gives_the_true_poses(tmp_path):
    truths = write_bag(tmp_path / "bag", mount=Pose2(0.2, -0.1, math.pi / 2), upside_down=True)
    make_map(tmp_path / "bag", output=tmp_path / "out", start=",".join(map(str, truths[0])))
    assert worst_error_m(tmp_path / "out" / "trajectory.tum", truths) < 0.03


@pytest.mark.parametrize("name", ["out", "out/map.yaml"])
def test_extending_a_map_finds_the_log_on_it_and_keeps_its_places(tmp_path, capsys, name):
    run(tmp_path, capsys, carmen_lines(WEST), start=",".join(map(str, WEST[0])))
    first = load_ros_map(tmp_path / "out" / "map.yaml")
    save_map(tmp_path / "out", Site(first, Landmarks(places={"desk": (2.0, 3.0)})))
    run(tmp_path, capsys, carmen_lines(EAST), extend=str(tmp_path / name), output=tmp_path / "more")
    assert worst_error_m(tmp_path / "more" / "trajectory.tum", EAST) < 0.1
    site = load_world(tmp_path / "more").site
    assert site.landmarks.places == {"desk": (2.0, 3.0)}
    assert (site.grid.cells == FREE).sum() > 1.1 * (first.cells == FREE).sum()


@pytest.mark.parametrize(
    ("lines", "options", "cause"),
    [
        (["nothing"], {}, "no readable laser scan"),
        (
            [f"FLASER 3 0 0 0 0 0 0 0 0 0 {stamp} host {stamp}" for stamp in (1, 2)],
            {},
            "no scan has a valid range",
        ),
        (carmen_lines(EAST), {}, "holds another map"),
        (carmen_lines(EAST[:1]), {"resolution": math.nan}, "--resolution must be"),
        (carmen_lines(EAST[:1]), {"extend": "warehouse"}, "never found its place"),
    ],
)
def test_a_failure_leaves_an_earlier_map_as_it_was(tmp_path, capsys, lines, options, cause):
    run(tmp_path, capsys, carmen_lines(WEST))
    before = contents(tmp_path / "out")
    with pytest.raises(ZenrigError, match=cause):
        run(tmp_path, capsys, lines, **options)
    assert contents(tmp_path / "out") == before


def test_the_same_log_may_be_mapped_again_and_another_with_overwrite(tmp_path, capsys):
    for truths, overwrite in ((WEST, False), (WEST, False), (EAST, True)):
        run(tmp_path, capsys, carmen_lines(truths), overwrite=overwrite)
    assert len(read_tum(tmp_path / "out" / "trajectory.tum")) == len(EAST)


def test_an_output_that_is_a_file_is_refused_before_the_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ConfigError, match="is not a folder"):
        make_map(tmp_path / "no log", output=tmp_path / "file" / "map")
