"""`zenrig localize`: the robot's pose estimator, run over a log."""

from pathlib import Path
from typing import Annotated, Any

import cv2
from cyclopts import Parameter

from ...core.errors import ConfigError, ZenrigError
from ...core.files import check_outputs, write_atomically
from ...core.images import check_image_name
from ...core.world_file import load_world
from ..logs.picture import draw_tracking
from ..logs.sensor_log import read_log
from ..logs.trajectory import Trajectory
from ..terminal import Json, PoseText, parse_pose, report


def localize(
    log: Path,
    *,
    map: str,
    output: Annotated[Path, Parameter(name=("--output", "-o"))],
    start: PoseText | None = None,
    picture: Path | None = None,
    scan_topic: str | None = None,
    json: Json = False,
) -> None:
    """Find a log's trajectory on a map, with the robot's own pose estimator.

    Args:
        log: A CARMEN log, a ROS 1 or ROS 2 bag, or a zenrig recording.
        map: A ROS map's YAML file, or a world.
        output: The TUM file to write, with one pose per scan.
        start: X,Y,YAW at the first scan. Without it, the whole map is searched.
        picture: A PNG or JPEG file to draw the map, the trajectory and the scans in.
        scan_topic: Which scans to use, in a bag that has several.
    """
    start_pose = None if start is None else parse_pose(start)
    check_outputs([output, picture] if picture else [output], inputs=[log, Path(map)])
    if picture:
        check_image_name(picture)
    site = load_world(map).site
    if start_pose and site.grid.cell_at(*start_pose[:2]) is None:
        raise ConfigError(f"--start {start} lies off the map {map}")

    trajectory = Trajectory(site, start_pose)
    trajectory.add_all(read_log(log, scan_topic), lambda: trajectory.localizer.state)
    write_atomically(output, trajectory.tum().encode())
    if picture:
        image = draw_tracking(site.grid, trajectory)
        write_atomically(picture, cv2.imencode(picture.suffix, image)[1].tobytes())
    report(json, *_summarise(trajectory, output))
    if not trajectory.found:
        raise ZenrigError(f"{log}: never found its place on {map}, so {output} holds guesses only")


def _summarise(trajectory: Trajectory, output: Path) -> tuple[dict[str, Any], str]:
    entries, found = trajectory.entries, trajectory.found
    share = sum(entry.tracked for entry in entries) / len(entries)
    document = trajectory.summary() | {
        "output": str(output),
        "tracked_share": share,
        "found": found and found._asdict(),
        "times_lost": trajectory.times_lost,
    }
    lines = [f"{output}: {len(entries):,} poses, {share:.1%} tracked, in {trajectory.cpu_s:.2f} s of CPU"]
    if found:
        lines += [
            f"found at scan {found.scan}, after {found.travel_m:.1f} m; times lost: {trajectory.times_lost}"
        ]
    return document, "\n".join(lines + trajectory.fault_lines())
