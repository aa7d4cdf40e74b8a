"""Writes a short drive through the hall as a CARMEN log or a ROS bag."""

import math

import cv2
import numpy as np
from drives import hall, scan_from
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from zenrig.core.geometry import ORIGIN, Pose2, arc
from zenrig.core.nav.grid import FREE

EPOCH_S = 1_700_000_000
ODOM_FROM_MAP = Pose2(4.0, -1.0, 0.7)


def truth_at(time_s):
    return Pose2(2.0, 2.0, -0.1) @ arc(0.8 * time_s, 0.04 * time_s)


def write_map(folder, world=None):
    cv2.imwrite(str(folder / "map.png"), np.uint8(254) * ((world or hall()).site.grid.cells[::-1] == FREE))
    settings = "resolution: 0.05\norigin: [0, 0, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.2\n"
    (folder / "map.yaml").write_text(f"image: map.png\n{settings}")
    return str(folder / "map.yaml")


def carmen_lines(truths, beams=180, top_m=81.9, kind="FLASER", mount=ORIGIN, wheels=None, grid=None):
    rng, lines = np.random.default_rng(0), []
    for index, truth in enumerate(truths):
        step_rad = math.pi / (beams // 2 * 2)
        centred = mount @ Pose2(0, 0, (beams * step_rad - math.pi) / 2)
        scan = scan_from(grid or hall().site.grid, truth, rng, beams, centred, beams * step_rad, 9.0)
        ranges = " ".join(f"{min(range_m, top_m):.2f}" for range_m in scan.ranges_m)
        odometry = wheels[index] if wheels else ODOM_FROM_MAP @ truth
        poses = " ".join(f"{value:.6f}" for value in (*(odometry @ mount), *odometry))
        ending = f"{EPOCH_S + index}.123456789 host {index}.0"
        lines.append(f"ODOM 0 0 0 0 0 0 {ending}")
        if kind == "FLASER":
            lines.append(f"FLASER {beams} {ranges} {poses} {ending}")
        else:
            fan = f"-1.570796 {step_rad * (beams - 1):.6f} {step_rad:.6f} {top_m}"
            lines.append(
                f"ROBOTLASER1 0 {fan} 0.01 0 {beams} {ranges} 2 7 7 {poses} 0 0 0.5 0.3 1e6 {ending}"
            )
    return lines


def write_bag(
    path, odometry="topic", mount=ORIGIN, upside_down=False, scan_topics=("/scan",), scan_shift_s=0
):
    """Three seconds of odometry at 20 Hz, and 15 scans between its stamps. Returns the poses of the scans."""
    ros1, rng = path.suffix == ".bag", np.random.default_rng(0)
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    if "tf2_msgs/msg/TFMessage" not in store.types:
        store.register(
            get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
        )

    def new(name, *fields):
        return store.types[name.replace("/", "/msg/")](*fields)

    def header(time_s, frame):
        stamp = new("builtin_interfaces/Time", EPOCH_S + int(time_s), round(time_s % 1 * 1e3) * 10**6)
        return new("std_msgs/Header", *([0] if ros1 else []), stamp, frame)

    def rotation(yaw_rad, flipped=False):
        cos, sin = math.cos(yaw_rad / 2), math.sin(yaw_rad / 2)
        return new("geometry_msgs/Quaternion", *((cos, sin, 0, 0) if flipped else (0, 0, sin, cos)))

    def link(time_s, parent, child, pose, flipped=False):
        shift = new("geometry_msgs/Vector3", *pose[:2], 0.1)
        transform = new("geometry_msgs/Transform", shift, rotation(pose.yaw_rad, flipped))
        stamped = new("geometry_msgs/TransformStamped", header(time_s, parent), child, transform)
        return new("tf2_msgs/TFMessage", [stamped])

    def wheels(time_s, pose):
        zero, point = new("geometry_msgs/Vector3", 0, 0, 0), new("geometry_msgs/Point", *pose[:2], 0)
        where = new("geometry_msgs/Pose", point, rotation(pose.yaw_rad))
        twist = new("geometry_msgs/TwistWithCovariance", new("geometry_msgs/Twist", zero, zero), np.zeros(36))
        placed = new("geometry_msgs/PoseWithCovariance", where, np.zeros(36))
        return new("nav_msgs/Odometry", header(time_s, "odom"), "base_link", placed, twist)

    messages = [(0, "/tf_static", link(0, "/base_link", "mast", mount))]
    messages += [(0, "/tf", link(0, "mast", "laser", ORIGIN, upside_down))]
    for time_s in np.arange(61) / 20:
        pose = ODOM_FROM_MAP @ truth_at(time_s)
        if odometry == "topic":
            messages.append((time_s + 0.06, "/odom", wheels(time_s, pose)))
        elif odometry == "tf":
            messages.append((time_s + 0.06, "/tf", link(time_s, "odom", "base_link", pose)))
    times_s, sense = np.arange(15) / 5 + 0.025, -1 if upside_down else 1
    for time_s in times_s:
        scan = scan_from(hall().site.grid, truth_at(time_s), rng, 240, mount, sense * 4.0)
        fan = (-2.0, 2.0, 4.0 / 240, 0, 0, 0.05, 12.0, scan.ranges_m, np.zeros(0, np.float32))
        message = new("sensor_msgs/LaserScan", header(time_s + scan_shift_s, "laser"), *fan)
        messages += [(time_s + 0.06 * bool(scan_shift_s), topic, message) for topic in scan_topics]

    plugin = rosbag2.StoragePlugin.MCAP if "mcap" in path.name else rosbag2.StoragePlugin.SQLITE3
    with rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=9, storage_plugin=plugin) as writer:
        connections, serialize = {}, store.serialize_ros1 if ros1 else store.serialize_cdr
        for time_s, topic, message in sorted(messages, key=lambda entry: entry[0]):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], EPOCH_S * 10**9 + round(time_s * 1e9), serialize(message, kind))
    return [truth_at(time_s) for time_s in times_s]
