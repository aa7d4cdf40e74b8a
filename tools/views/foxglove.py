"""zenrig's messages as Foxglove's, in the frames map → base → lidar and camera."""

import base64
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from ...core.geometry import ORIGIN, Pose2
from ...core.messages import topics
from ...core.messages.log import LogLine
from ...core.messages.mapping import MapUpdate
from ...core.messages.message import sender_name
from ...core.messages.navigation import Particles, Path, PoseEstimate
from ...core.messages.perception import CameraFrame
from ...core.messages.sensors import Frame, LaserScan
from ...core.messages.simulation import SimState
from ...core.nav.grid import FREE, OCCUPIED, Grid
from ...core.robot import CameraSpec
from ...core.vision.mount import base_from_optical

UINT8 = 1  # of foxglove.NumericType
LOG_LEVELS = {"info": 2, "warning": 3}  # of foxglove.LogLevel


class Converted(NamedTuple):
    topic: str
    schema: str
    fields: dict[str, Any]  # all but the timestamp


def map_grid(grid: Grid) -> Converted:
    """Each cell is a grey and an opacity, so that viewers need no colour settings."""
    rows, columns = grid.cells.shape
    cells = np.full((rows, columns, 2), (128, 60), np.uint8)
    cells[grid.cells == FREE], cells[grid.cells == OCCUPIED] = (235, 255), (30, 255)
    offsets = {"red": 0, "green": 0, "blue": 0, "alpha": 1}
    fields = {
        "frame_id": "map",
        "pose": _pose(*grid.map_from_grid),
        "column_count": columns,
        "cell_size": {"x": grid.resolution_m, "y": grid.resolution_m},
        "row_stride": 2 * columns,
        "cell_stride": 2,
        "fields": [{"name": name, "offset": offset, "type": UINT8} for name, offset in offsets.items()],
        "data": _base64(cells),
    }
    return Converted("map", "foxglove.Grid", fields)


def camera_mount(camera: CameraSpec) -> Converted:
    matrix = base_from_optical(camera)
    position = dict(zip("xyz", matrix[:3, 3].tolist(), strict=True))
    orientation = dict(zip("xyzw", Rotation.from_matrix(matrix[:3, :3]).as_quat().tolist(), strict=True))
    return _transform("base", "camera", {"position": position, "orientation": orientation})


def _scan(scan: LaserScan) -> Iterator[Converted]:
    """JSON has no infinity, so a beam that hit nothing has a range of 0."""
    ranges_m = np.where(scan.hits(), scan.ranges_m, 0).astype(float).round(4)
    first_rad = scan.angle_min_rad
    last_rad = first_rad + scan.angle_step_rad * max(len(ranges_m) - 1, 0)
    if last_rad < first_rad:
        first_rad, last_rad, ranges_m = last_rad, first_rad, ranges_m[::-1]
    fields = {
        "frame_id": "lidar",
        "pose": _pose(*ORIGIN),
        "start_angle": first_rad,
        "end_angle": last_rad,
        "ranges": ranges_m.tolist(),
        "intensities": [],
    }
    yield _transform("base", "lidar", _pose(*scan.base_from_lidar))
    yield Converted(topics.LIDAR.name, "foxglove.LaserScan", fields)


def _estimate(estimate: PoseEstimate) -> Iterator[Converted]:
    yield _transform("map", "base", _pose(*estimate.pose))
    yield _pose_on_map(topics.POSE.name, estimate.pose)


def _truth(truth: SimState) -> Iterator[Converted]:
    yield _pose_on_map("sim/pose", truth.pose)


def _path(path: Path) -> Iterator[Converted]:
    """Each point faces the next, and the last keeps that heading."""
    steps_m = np.diff(path.points_m, axis=0)
    yaws_rad = np.arctan2(steps_m[:, 1], steps_m[:, 0]).tolist() or [0.0]
    points = zip(path.points_m.tolist(), [*yaws_rad, yaws_rad[-1]], strict=False)
    yield _poses_on_map(topics.PATH.name, [[*point, yaw_rad] for point, yaw_rad in points])


def _particles(particles: Particles) -> Iterator[Converted]:
    yield _poses_on_map(topics.PARTICLES.name, particles.poses.tolist())


def _map(update: MapUpdate) -> Iterator[Converted]:
    yield map_grid(update.grid())


def _log(line: LogLine) -> Iterator[Converted]:
    name = sender_name(line)
    fields = {"level": LOG_LEVELS[line.level], "message": line.text, "name": name, "file": "", "line": 0}
    yield Converted(topics.LOG.name, "foxglove.Log", fields)


def _arm_frame(frame: CameraFrame) -> Iterator[Converted]:
    return _frame(frame, f"{topics.CAMERAS.name}/{frame.camera}", frame.camera)


def _frame(frame: Frame, topic: str = topics.CAMERA.name, frame_id: str = "camera") -> Iterator[Converted]:
    encoded, jpeg = cv2.imencode(".jpg", cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2BGR))
    matrix = frame.intrinsics.matrix()
    calibration = {
        "frame_id": frame_id,
        "width": frame.rgb.shape[1],
        "height": frame.rgb.shape[0],
        "distortion_model": "plumb_bob",
        "D": frame.intrinsics.distortion,
        "K": matrix.ravel().tolist(),
        "R": np.eye(3).ravel().tolist(),
        "P": (matrix @ np.eye(3, 4)).ravel().tolist(),
    }
    yield Converted(f"{topic}_calibration", "foxglove.CameraCalibration", calibration)
    if encoded:
        image = {"frame_id": frame_id, "data": _base64(jpeg), "format": "jpeg"}
        yield Converted(topic, "foxglove.CompressedImage", image)


CONVERTERS: dict[str, Callable[[Any], Iterator[Converted]]] = {
    topics.LIDAR.name: _scan,
    topics.POSE.name: _estimate,
    topics.SIM_STATE.name: _truth,
    topics.PATH.name: _path,
    topics.PARTICLES.name: _particles,
    topics.MAP.name: _map,
    topics.LOG.name: _log,
    topics.CAMERA.name: _frame,
    topics.CAMERAS.name: _arm_frame,
}
# These say more than their Foxglove form, so they also pass through, under these names.
ALSO_PASSED = {
    topics.POSE.name: "nav/estimate",
    **{topic.name: topic.name for topic in (topics.SIM_STATE, topics.MAP)},
}


def _pose(x_m: float, y_m: float, yaw_rad: float) -> dict[str, Any]:
    orientation = {"x": 0.0, "y": 0.0, "z": math.sin(yaw_rad / 2), "w": math.cos(yaw_rad / 2)}
    return {"position": {"x": x_m, "y": y_m, "z": 0.0}, "orientation": orientation}


def _pose_on_map(topic: str, pose: Pose2) -> Converted:
    return Converted(topic, "foxglove.PoseInFrame", {"frame_id": "map", "pose": _pose(*pose)})


def _poses_on_map(topic: str, poses: list[list[float]]) -> Converted:
    fields = {"frame_id": "map", "poses": [_pose(*pose) for pose in poses]}
    return Converted(topic, "foxglove.PosesInFrame", fields)


def _transform(parent: str, child: str, pose: dict[str, Any]) -> Converted:
    frames = {"parent_frame_id": parent, "child_frame_id": child}
    placement = {"translation": pose["position"], "rotation": pose["orientation"]}
    return Converted("tf", "foxglove.FrameTransform", frames | placement)


def _base64(array: np.ndarray) -> str:
    return base64.b64encode(array.data).decode()
