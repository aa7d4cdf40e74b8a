"""Kills and a full disk, while saving and while recording.

`trial` runs this file in a mount namespace of its own, on a small tmpfs. Where the system allows none,
a limit on the size of files stands in for the full disk.
"""

import itertools
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
from live_stack import LiveStack, eventually, is_gone, zenrig
from zenrig import connect
from zenrig.core.calibration.ledger import Entry, Ledger
from zenrig.core.errors import GoalFailed, ZenrigError
from zenrig.core.geometry import Pose2
from zenrig.core.map_folder import save_map
from zenrig.core.messages.calibration import CameraCalibration, Finding, Quality
from zenrig.core.nav.grid import Grid
from zenrig.core.robot import Robot, read_robot
from zenrig.core.robot_edit import save_values
from zenrig.core.runtime.logfile import read_log_file
from zenrig.core.runtime.recording import journals
from zenrig.core.runtime.replay import verify
from zenrig.core.runtime.storage import FileStorage
from zenrig.core.skills.registry import find_skill
from zenrig.core.world import Landmarks, Site
from zenrig.core.world_edit import save_place
from zenrig.core.world_file import load_world

ON_A_TMPFS = ("unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=16m disk "$0" && exec "$@"')
FILE_CALLS = {"BufferedWriter.write", "BufferedWriter.flush", "replace", "link", "unlink", "mkdir", "chmod"}
BUSY_NODES = ("imu", "lidar", "drive", "estimator")  # each takes 50 steps a second or more
PAGE_BYTES = 4096


def trial(part, *arguments):
    """The result of `saving` or `recording`."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, __file__, folder, part, *map(json.dumps, arguments)]
        if shutil.which("unshare") and not subprocess.call([*ON_A_TMPFS, folder, "true"]):
            command = [*ON_A_TMPFS, folder, *command]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


@contextmanager
def full(disk, pids, leaving_bytes=0):
    if disk.is_mount():
        with (disk / "filler").open("wb", buffering=0) as filler, suppress(OSError):
            while True:
                filler.write(bytes(2**20))
        os.truncate(disk / "filler", (disk / "filler").stat().st_size - leaving_bytes)
        yield
        (disk / "filler").unlink()
    else:
        before = {pid: resource.prlimit(pid, resource.RLIMIT_FSIZE) for pid in pids}
        for pid, (_, hard) in before.items():
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (leaving_bytes, hard))
        yield
        for pid, limits in before.items():
            resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)


def savers():
    """By kind: how to save version 0 or 1 in a folder, and how to load the parts that must each be whole."""
    flat = load_world("apartment").site
    shifted = flat.grid.map_from_grid @ Pose2(20 * flat.grid.resolution_m, 0.0)
    west = Site(Grid(flat.grid.cells[:, 20:130].copy(), flat.grid.resolution_m, shifted), Landmarks())
    camera = read_robot("so101").validate(Robot).cameras["overhead"]

    def load_site(folder):
        site = load_world(folder).site
        return (site.grid.cells.tobytes(), site.grid.map_from_grid), site.landmarks

    def name_place(folder, version):
        if not version:
            save_map(folder, flat)
        save_place(folder / "world.yaml", folder / "store", "desk", Pose2(2.0 + version, 2.0, 0.0))

    def calibrate(folder, version):
        calibration = CameraCalibration(mount_from_optical=np.eye(4).tolist())
        entry = Entry(
            camera=camera, finding=Finding(calibration=calibration, quality=Quality(used=9 + version))
        )
        FileStorage(folder, folder).save(
            "current", Ledger(entries={"a": entry}).model_dump_json(), durable=True
        )

    def load_calibration(folder):
        return (Ledger.model_validate_json(FileStorage(folder, folder).load("current", durable=True)),)

    def set_track(folder, version):
        if not version:
            (folder / "robot.yaml").write_text("extends: rover  # mine\n")
        values = {"base": {"track_m": 0.29 + version / 100}}
        save_values(folder / "robot.yaml", folder / "store", values, back_up=True)

    return {
        "a map that grew": (lambda folder, version: save_map(folder, (west, flat)[version]), load_site),
        "another map": (
            lambda folder, version: save_map(folder, (flat, west)[version], overwrite=True),
            lambda folder: (load_site(folder),),
        ),
        "a place": (name_place, load_site),
        "a calibration": (calibrate, load_calibration),
        "a setting": (set_track, lambda folder: (read_robot(folder / "robot.yaml").validate(Robot),)),
    }


def saving(disk, *kinds):
    """Each save is killed after each change that it makes on the disk, and tried with each amount of room."""
    counts, damage = {"kills": 0, "refusals": 0}, []
    for kind, (save, load) in savers().items():
        if kinds and kind not in kinds:
            continue
        first, folder, versions = disk / kind, disk / "work", []
        first.mkdir()
        save(first, 0)

        def begin(first=first, folder=folder):
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(first, folder)

        begin()
        versions.append(load(folder))
        save(folder, 1)
        versions.append(load(folder))
        assert versions[0] != versions[1]
        for how, attempt in (("kills", _killed), ("refusals", _cramped)):
            for number in itertools.count():
                begin()
                done = attempt(lambda save=save, folder=folder: save(folder, 1), number, disk)
                try:
                    whole = all(part in pair for part, *pair in zip(load(folder), *versions, strict=True))
                    if not done:  # what was left must not be in the way
                        save(folder, 1)
                    fault = "" if whole and load(folder) == versions[1] else "it is neither old nor new"
                except (ZenrigError, ValueError) as error:
                    fault = str(error)
                damage += [f"{kind}, {how} {number}: {fault}"] * bool(fault)
                if done:
                    break
                counts[how] += 1
    return counts | {"damage": damage}


def _killed(save, number, _disk):
    """Whether the save ended before its call of that number."""
    calls = itertools.count()

    def watch(_frame, event, function):
        if event == "c_return" and function.__qualname__ in FILE_CALLS and next(calls) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    if (pid := os.fork()) == 0:
        try:
            sys.setprofile(watch)
            save()
        finally:
            os._exit(0)
    return not os.waitpid(pid, 0)[1]


def _cramped(save, pages, disk):
    with full(disk, [os.getpid()], pages * PAGE_BYTES), suppress(OSError, ZenrigError):
        save()
        return True
    return False


def recording(disk, kills, fills):
    """A live rover patrols throughout."""
    rng, lost_s, faults, resumed_s = random.Random(0), {"kill": [], "full": []}, [], []
    with (
        tempfile.TemporaryFile("w+") as terminal,
        LiveStack("--no-console", stderr=terminal) as stack,
        connect(origin="person") as robot,
    ):
        folder = Path(stack.recording)

        def patrol():
            robot.begin(find_skill("patrol").bind(["kitchen", "study"]))

        def nodes():
            return stack.folder.read_status()["nodes"]

        def kill(node):
            restarts, process = stack.node(node)["restarts"], psutil.Process(stack.node(node)["pid"])
            process.kill()
            killed_s = time.monotonic()
            stack.await_restart(node, restarts + 1)
            return restarts, killed_s

        def drives():
            start = robot.where().pose
            eventually(lambda: robot.where().pose.distance_to(start) > 0.2, 30)

        patrol()
        for _ in range(fills):
            drives()
            before = [(node["pid"], node["restarts"]) for node in nodes()]
            with full(disk, [pid for pid, _ in before]):
                full_s = time.monotonic()
                eventually(lambda: all(stack.node(node)["recording_trouble"] for node in BUSY_NODES))
                drives()
                faults += ["a node died"] * (before != [(node["pid"], node["restarts"]) for node in nodes()])
                faults += ["the status is silent"] * ("can't write" not in zenrig("status").stdout)
                with suppress(GoalFailed):
                    robot.save_map(disk / "map")
                    faults.append("a map was said to be saved")
                if disk.is_mount():  # room that was set aside is no help against a limit on size
                    robot.estop("a drill")
                    kill("drive")
                    faults += ["the latch was lost"] * (not robot.safety().latch)
                    robot.reset()
                    patrol()
            room_s = time.monotonic()
            eventually(
                lambda: not any("can't" in stack.node(node)["recording_trouble"] for node in BUSY_NODES)
            )
            for node in BUSY_NODES:
                eventually(lambda node=node, room_s=room_s: _steps_s(folder, node)[-1] > room_s)
                steps_s = _steps_s(folder, node)
                lost_s["full"].append(full_s - steps_s[steps_s < full_s].max())
                resumed_s.append(steps_s[steps_s > room_s].min() - room_s)
        terminal.seek(0)
        said = terminal.read()
        faults += [
            f"`up` never said {words!r}" for words in ("has a gap", "has resumed") if words not in said
        ]

        for node in itertools.islice(itertools.cycle(BUSY_NODES), kills):
            time.sleep(rng.uniform(0.5, 0.75))
            incarnation, killed_s = kill(node)
            lost_s["kill"].append(killed_s - _steps_s(folder, node, incarnation)[-1])
        robot.reset()
        patrol()
        drives()
        time.sleep(rng.uniform(0.5, 0.75))  # or a node's time between two lives would count as lost
        processes = [psutil.Process(stack.process.pid), *(psutil.Process(node["pid"]) for node in nodes())]
        killed_s = time.monotonic()
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        eventually(lambda: all(map(is_gone, processes)))
        lost_s["kill"] += [killed_s - _steps_s(folder, node)[-1] for node in BUSY_NODES]
    verification = verify(folder)
    faults += [f"the replay differs: {verification.first_difference}"] * (not verification.identical)
    return {"lost_s": lost_s, "resumed_s": resumed_s, "faults": faults, "real_disk": disk.is_mount()}


def _steps_s(folder, node, incarnation=None):
    """The time of each step that can be read back."""
    lives = (
        files
        for (name, life), files in journals(folder).items()
        if name == node and incarnation in (None, life)
    )
    batches = (s for files in lives for file in files for s in read_log_file(file) if s.role == "steps")
    return np.array([step[0] for batch in batches for step in json.loads(batch.packet.payload)["steps"]])


if __name__ == "__main__":
    os.environ["ZENRIG_HOME"] = f"{sys.argv[1]}/home"
    part = {"saving": saving, "recording": recording}[sys.argv[2]]
    print(json.dumps(part(Path(sys.argv[1]), *map(json.loads, sys.argv[3:]))))
