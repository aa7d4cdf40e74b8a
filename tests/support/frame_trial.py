"""A writer and four readers on a real bus, as an ordinary user with the usual 8 MB memlock limit.

One reader is frozen while it holds a frame, one is killed, one is a node, and one wants the plain bytes.
"""

import concurrent.futures.thread  # noqa: F401  (all imports come before the change of user)
import ctypes
import os
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

import numpy as np
from zenrig import Frame, topics
from zenrig.core.messages.sensors import Intrinsics
from zenrig.core.messages.topic import Parcel, encode
from zenrig.core.runtime.bus import Bus, packet_of
from zenrig.core.runtime.slots import SPARE_SLOTS

NOBODY = 65534
PR_SET_DUMPABLE = 4
WANTED = 40


def frame(number):
    rgb, depth_m = np.full((720, 1280, 3), number % 256, np.uint8), np.full((720, 1280), number, np.float32)
    return Frame(
        version=1, rgb=rgb, depth_m=depth_m, intrinsics=Intrinsics(fx_px=1, fy_px=1, cx_px=0, cy_px=0)
    )


def check(seen):
    number = int(seen.depth_m[0, 0])
    assert (seen.depth_m == number).all() and (seen.rgb == number % 256).all(), f"frame {number} is torn"


def read(folder, role):
    bus, frames = Bus(folder, "trial", role), []
    bus.subscribe(topics.CAMERA.name, 2) if role == "plain" else bus.listen(topics.CAMERA)
    while len(frames) < (3 if role == "plain" else WANTED):
        bus.wait(1.0)
        for _, name, sample in bus.take():
            assert role == "plain" or len(sample.attachment) < 100, "the pixels crossed Zenoh"
            if packet := packet_of(sample) if role == "plain" else bus.unpack(name, sample):
                frames.append(topics.CAMERA.decode(packet))
                if role in ("frozen", "killed"):
                    os.kill(os.getpid(), signal.SIGSTOP if role == "frozen" else signal.SIGKILL)
                    return check(frames[0])
                check(frames[-1])
                frames[:-2] = [None] * len(frames[:-2])
    return check(frames[-2])


def fork(work, *arguments):
    if pid := os.fork():
        return pid
    try:
        work(*arguments)
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def main():
    topics.CAMERA.decode(encode(frame(0)))
    resource.setrlimit(
        resource.RLIMIT_MEMLOCK, (min(2**23, resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] % 2**63),) * 2
    )
    if os.getuid() == 0:
        os.setgid(NOBODY)
        os.setuid(NOBODY)
    if sys.platform == "linux":  # a process that was started as this user is dumpable
        ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, int(sys.argv[1] == "memfd"), 0, 0, 0)
    folder = Path(tempfile.mkdtemp(dir="/tmp"))
    readers = {role: fork(read, folder, role) for role in ("frozen", "killed", "node", "plain")}
    try:
        bus, ended, number = Bus(folder, "trial", "camera"), {}, 0
        bus.advertise(topics.CAMERA)
        while len(ended) < len(readers):
            number += 1
            assert number < 5000, f"only {ended} finished"
            bus.send(Parcel(topics.CAMERA, frame(number)))
            assert len(list(folder.glob("*.slot"))) <= 2 + SPARE_SLOTS
            for role in readers.keys() - ended.keys():
                if (result := os.waitpid(readers[role], os.WNOHANG))[0]:
                    ended[role] = os.waitstatus_to_exitcode(result[1])
            if "node" in ended and "frozen" not in ended:
                os.kill(readers["frozen"], signal.SIGCONT)
            time.sleep(0.005)
        assert ended == {"frozen": 0, "killed": -signal.SIGKILL, "node": 0, "plain": 0}, ended
        bus.close()
        assert not list(folder.glob("*.slot"))
        print("whole")
    finally:
        for role in readers.keys() - ended.keys():
            os.kill(readers[role], signal.SIGKILL)
        shutil.rmtree(folder)


main()
