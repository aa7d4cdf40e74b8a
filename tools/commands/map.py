"""`zenrig map`: the robot's mapper, run over a log."""

import os
from pathlib import Path
from typing import Annotated, Any

import cv2
from cyclopts import Parameter

from ...core.errors import ConfigError, ZenrigError
from ...core.files import check_writable, write_atomically
from ...core.geometry import ORIGIN, Pose2
from ...core.map_folder import MAP_FILE, WORLD_FILE, save_map
from ...core.nav.grid import FREE, Grid
from ...core.slam.occupancy import MAX_SIDE_CELLS
from ...core.slam.slam import Slam
from ...core.world import Landmarks, Site
from ...core.world_file import load_world
from ..logs.mapping import Mapping, find_start
from ..logs.picture import draw_mapping
from ..logs.sensor_log import read_log
from ..terminal import Json, PoseText, parse_pose, report

TRAJECTORY_FILE, PICTURE_FILE = "trajectory.tum", "picture.png"
RESOLUTION_M, RESOLUTIONS_M = 0.05, (0.01, 1.0)


def map(
    log: Path,
    *,
    output: Annotated[Path, Parameter(name=("--output", "-o"))],
    extend: str | None = None,
    start: PoseText | None = None,
    resolution: float | None = None,
    overwrite: bool = False,
    scan_topic: str | None = None,
    json: Json = False,
) -> None:
    """Make a map from a log, with the robot's own mapper.

    Args:
        log: A CARMEN log, a ROS 1 or ROS 2 bag, or a zenrig recording.
        output: The folder for map.yaml, map.pgm, world.yaml, trajectory.tum and picture.png.
        extend: A saved map, a ROS map or a world to add the log to. Its frame, places and zones are kept.
        start: X,Y,YAW at the first scan. By default 0,0,0, or wherever the log fits the extended map.
        resolution: The side of a cell in metres; 0.05 by default. An extended map keeps its own.
        overwrite: Replace another map that the folder holds.
        scan_topic: Which scans to use, in a bag that has several.
    """
    start_pose = None if start is None else parse_pose(start)
    if resolution is not None and extend is not None:
        raise ConfigError("--resolution does not go with --extend, which keeps the map's own")
    if resolution is not None and not RESOLUTIONS_M[0] <= resolution <= RESOLUTIONS_M[1]:
        raise ConfigError("--resolution must be from {} to {} m".format(*RESOLUTIONS_M))
    _check_folder(output)
    if extend is None:
        slam, landmarks = Slam(start_pose or ORIGIN, None, resolution or RESOLUTION_M), Landmarks()
    else:
        earlier = load_world(_with_landmarks(extend)).site
        slam, landmarks = _extending(earlier, start_pose, log, scan_topic), earlier.landmarks

    mapping = Mapping(slam)
    mapping.add_all(read_log(log, scan_topic), lambda: f"{slam.closures:,} loop closures, {slam.state}")
    site = mapping.finish(landmarks)
    if not (site.grid.cells == FREE).any():
        raise ConfigError(f"{log}: no scan has a valid range, so there is no map")
    if slam.is_cut_off:
        raise ConfigError(
            f"{log}: the map would be over {MAX_SIDE_CELLS:,} cells wide; give a larger --resolution"
        )
    picture = cv2.imencode(".png", draw_mapping(site.grid, mapping))[1].tobytes()
    save_map(output, site, overwrite=overwrite)
    write_atomically(output / TRAJECTORY_FILE, mapping.tum().encode())
    write_atomically(output / PICTURE_FILE, picture)
    report(json, *_summarise(mapping, site.grid, output))


def _check_folder(folder: Path) -> None:
    """Refuse it before the work starts, and make nothing yet."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise ConfigError(f"{existing}: is not a folder")
    for name in (TRAJECTORY_FILE, PICTURE_FILE):
        check_writable(existing / name)


def _with_landmarks(name: str) -> str | Path:
    """A saved map's places and zones are in its folder, beside its map.yaml."""
    path = Path(name)
    return path.parent if path.name == MAP_FILE and path.with_name(WORLD_FILE).is_file() else name


def _extending(earlier: Site, start: Pose2 | None, log: Path, scan_topic: str | None) -> Slam:
    if start:
        return Slam(start, earlier.grid)
    if not (found := find_start(read_log(log, scan_topic), earlier)):
        raise ZenrigError(f"{log}: never found its place on the map to extend; give --start")
    return Slam(found[0], earlier.grid, start_sigma_m=found[1])


def _summarise(mapping: Mapping, grid: Grid, output: Path) -> tuple[dict[str, Any], str]:
    slam, lost = mapping.slam, sum(not entry.tracked for entry in mapping.entries)
    height_m, width_m = (round(side * grid.resolution_m, 3) for side in grid.cells.shape)
    document = mapping.summary() | {
        "map": str(output / MAP_FILE),
        "trajectory": str(output / TRAJECTORY_FILE),
        "picture": str(output / PICTURE_FILE),
        "size_m": [width_m, height_m],
        "resolution_m": grid.resolution_m,
        "keyframes": len(slam.trajectory()),
        "closures": slam.closures,
        "lost_scans": lost,
    }
    lines = [
        f"{output / MAP_FILE}: {width_m:.1f} x {height_m:.1f} m",
        f"from {mapping.scans:,} scans, in {mapping.cpu_s:.2f} s of CPU",
        f"loop closures: {slam.closures:,}; see {output / PICTURE_FILE}",
    ]
    if lost:
        lines += [f"lost for {lost:,} scans, which are not on the map and whose poses are guesses"]
    return document, "\n".join(lines + mapping.fault_lines())
