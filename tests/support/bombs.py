"""Files that are too large, too deep or endless, each with the command that is given it."""

import bz2
import gzip
import hashlib
import io
import os
import struct
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import lz4.frame
import numpy as np
import zstandard
from made_recordings import make_recording
from PIL import Image

MIB, GIB = 2**20, 2**30
MAGIC = b"\x89MCAP0\r\n"
SCAN = b"FLASER 180 " + b"2.5 " * 180 + b"0 0 0 0 0 0 1.0 host 1.0\n"
WALLS = "walls: [{points: [[0, 0], [4, 0], [4, 4], [0, 4], [0, 0]]}]\n"
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
ENTITIES = '<!ENTITY a0 "x">' + "".join(f'<!ENTITY a{n + 1} "&a{n};&a{n};">' for n in range(60))
PACKERS = {"gzip": gzip.compress, "bz2": bz2.compress, "lz4": lz4.frame.compress, "zstd": zstandard.compress}

Make = Callable[[Path], object]


class Bomb(NamedTuple):
    what: str
    command: str  # run in the folder of its files
    files: dict[str, str | bytes | Make]
    cause: str  # part of the message

    def write(self, folder: Path) -> None:
        for name, content in self.files.items():
            (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
            if callable(content):
                content(path)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)


class Refusal(NamedTuple):
    named_the_cause: bool  # with exit status 2
    seconds: float
    megabytes: float
    message: str


# A child's peak memory starts at its parent's, so a small process stands between.
_METER = """
import resource, subprocess, sys, time
began_s = time.monotonic()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, timeout=20).returncode
print(status, time.monotonic() - began_s, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024e-6)
"""


def refuse(bomb: Bomb, folder: Path) -> Refusal:
    """Through the real command line, its start included."""
    bomb.write(folder)
    command = [sys.executable, "-S", "-c", _METER, sys.executable, "-m", "zenrig", *bomb.command.split()]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    status, seconds, megabytes = map(float, done.stdout.split())
    return Refusal(status == 2 and bomb.cause in done.stderr, seconds, megabytes, done.stderr[-500:])


def huge(path, head=b"", tail=b""):
    """8 GiB, nearly all of it a hole."""
    with path.open("wb") as file:
        file.write(head)
        file.seek(8 * GIB)
        file.write(tail or b"\0")


def repeated(unit, count, head=b"", tail=b""):
    return lambda path: path.write_bytes(head + unit * count + tail)


@cache
def packed(method, unit=b"\0", size_mib=4096):
    """Each of these formats allows one stream after another."""
    return PACKERS[method](unit * (4 * MIB // len(unit))) * (size_mib // 4)


def png(side):
    def part(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + part(header) + part(b"IDAT" + zlib.compress(bytes(MIB))) + part(b"IEND")


def jpeg(path):
    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "JPEG")
    path.write_bytes(picture.getvalue().replace(b"\x08\x00\x08\x00\x08\x03", b"\x08\xff\x00\xff\x00\x03"))


def photo(path):
    Image.new("RGB", (8, 8)).save(path)


def npy(shape, kind):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": kind, "fortran_order": False, "shape": shape})
    return header.getvalue()


def npz(path, shape, kind):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("known.npy", npy(shape, kind))


def ros_map(image):
    settings = "resolution: 0.05\norigin: [0, 0, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.2\n"
    return {"world.yaml": f"image: {image}\n{settings}"}


def text(value):
    return struct.pack("<I", len(value)) + value.encode()


def record(opcode, body):
    return struct.pack("<BQ", opcode, len(body)) + body


def chunk(method, data, size):
    return record(6, struct.pack("<QQQI", 0, 0, size, 0) + text(method) + struct.pack("<Q", len(data)) + data)


OWN_MCAP = MAGIC + record(1, text("") + text("zenrig format 1"))
CHANNEL = record(4, struct.pack("<HH", 1, 0) + text("rover/a/b") + text("json") + bytes(4))
MESSAGE = record(5, struct.pack("<HIQQ", 1, 0, 0, 0) + b"{}")


def own_mcap(path, unit=b"\0", size_mib=4096, declared=None):
    size = 4 * MIB // len(unit) * len(unit) * (size_mib // 4)
    path.write_bytes(OWN_MCAP + CHANNEL + chunk("zstd", packed("zstd", unit, size_mib), declared or size))


def ros2_mcap(path, method):
    body = record(1, text("ros2") + text("")) + chunk(method, packed(method), 4 * GIB) + record(15, bytes(4))
    path.write_bytes(MAGIC + body + record(2, bytes(20)) + MAGIC)


def ros1_bag(path, method):
    """A whole bag with an index, whose one chunk of one scan unpacks to 4 GiB."""

    def fields(**named):
        parts = [key.encode() + b"=" + value for key, value in named.items()]
        return sized(b"".join(map(sized, parts)))

    def sized(content):
        return struct.pack("<I", len(content)) + content

    def head(index_at):
        return (
            b"#ROSBAG V2.0\n" + fields(op=b"\3", index_pos=index_at, conn_count=one, chunk_count=one) + zero
        )

    zero, one, start = bytes(4), struct.pack("<I", 1), struct.pack("<Q", 0)
    body = fields(op=b"\5", compression=method.encode(), size=one) + sized(packed(method))
    body += fields(op=b"\4", ver=one, conn=zero, count=one) + sized(bytes(12))
    digest = hashlib.md5(b"int8 x").hexdigest().encode()
    index = fields(op=b"\7", conn=zero, topic=b"/tf")
    index += fields(topic=b"/tf", type=b"tf2_msgs/TFMessage", md5sum=digest, message_definition=b"int8 x")
    at = len(head(start))
    index += fields(
        op=b"\6", ver=one, chunk_pos=struct.pack("<Q", at), start_time=start, end_time=start, count=one
    )
    path.write_bytes(head(struct.pack("<Q", at + len(body))) + body + index + sized(zero + one))


def recording(**damaged):
    return {"run": lambda path: make_recording(path, [])} | {
        f"run/{k.replace('_', '.')}": v for k, v in damaged.items()
    }


def pipe(path):
    path.unlink(missing_ok=True)
    os.mkfifo(path)


def device(path):
    path.symlink_to("/dev/zero")


WORLD = "localize log --map world.yaml -o out.tum"
SCENARIO, ROBOT = "run scenario.yaml", "run kitchen --robot robot.yaml"
ARM = {"robot.yaml": "extends: so101\narm: {urdf: arm.urdf}\n"}
URDF, REPLAY = "run arm-lift --robot robot.yaml", "replay run --verify"
FRAME = "detect colour.png depth.npy --intrinsics lens.json"
LENS = {"colour.png": photo, "lens.json": "600, 600, 4, 4"}
COCO = "weeds eval labels.json"
PACKED_BAG = "rosbag2_bagfile_information: {compression_mode: file, relative_file_paths: [a.db3.zstd]}"
LAYERS = {f"robot{n or ''}.yaml": f"extends: robot{n + 1}.yaml" for n in range(2000)}
UNKNOWN_KEYS = WALLS + "boxes: [" + "{sise_m: 1}, " * 70_000 + "]"
NO_FILE = "not a regular file"


def log(what, name, content, cause):
    return Bomb(what, f"map {name} -o out", {name: content}, cause)


BOMBS = {
    "YAML": (
        Bomb("8 GiB", SCENARIO, {"scenario.yaml": huge}, "limit of 1 MiB"),
        Bomb("a million levels", ROBOT, {"robot.yaml": "a: " + "[" * 10**6}, "nest"),
        Bomb("2^60 aliases", WORLD, {"world.yaml": ALIASES}, "more than 200,000 values"),
        Bomb("500,000 numbers", SCENARIO, {"scenario.yaml": "a: [" + "0," * 500_000}, "200,000 values"),
        Bomb("70,000 misspelt keys", WORLD, {"world.yaml": UNKNOWN_KEYS}, "did you mean 'size_m'"),
        Bomb("a world of 4 km", WORLD, {"world.yaml": WALLS.replace("4", "4000")}, "limit of 100,000,000"),
        Bomb("an `extends` loop", ROBOT, {"robot.yaml": "extends: b.yaml", "b.yaml": "extends: ."}, "itself"),
        Bomb("2,000 layers of `extends`", ROBOT, LAYERS, "limit of 16 files"),
    ),
    "JSON": (
        Bomb("8 GiB of COCO", COCO, {"labels.json": huge}, "limit of 256 MiB"),
        Bomb("a million levels", COCO, {"labels.json": "[" * 10**6}, "nested deeper"),
        Bomb(
            "20 million lists", COCO, {"labels.json": repeated(b"[],", 20 * 10**6, b"[")}, "2,000,000 lists"
        ),
        Bomb("a deep manifest", REPLAY, recording(manifest_json="[" * 10**6), "nested deeper"),
    ),
    "XML": (
        Bomb("8 GiB of URDF", URDF, ARM | {"arm.urdf": huge}, "limit of 8 MiB"),
        Bomb("2^60 entities", URDF, ARM | {"arm.urdf": f"<!DOCTYPE a [{ENTITIES}]><a>&a60;</a>"}, "entities"),
        Bomb("a million levels", URDF, ARM | {"arm.urdf": "<robot>" + "<a>" * 10**6}, "100,000 elements"),
    ),
    "Images": (
        Bomb("a map of 10 gigapixels", WORLD, ros_map("a.png") | {"a.png": png(10**5)}, "100,000,000 pixels"),
        Bomb("a PGM of 8 GiB", WORLD, ros_map("a.pgm") | {"a.pgm": huge}, "limit of 256 MiB"),
        Bomb("a PGM of a header", WORLD, ros_map("a.pgm") | {"a.pgm": "P5 9999 9999 255 "}, "cut short"),
        Bomb("a JPEG of 4 gigapixels", "weeds detect a.jpg", {"a.jpg": jpeg}, "33,554,432 pixels"),
        Bomb("a frame of 81 megapixels", FRAME, {"colour.png": png(9000)}, "8,294,400 pixels"),
        Bomb("80 GB of depth", FRAME, LENS | {"depth.npy": npy((10**5, 10**5), "<f8")}, "8,294,400 values"),
        Bomb(
            "a recorded map of 10 GB",
            REPLAY,
            recording(map_npz=partial(npz, shape=(10**5, 10**5), kind="|i1")),
            "100,000,000 values",
        ),
    ),
    "Logs": (
        log("one line of 8 GiB", "a.log", huge, "limit of 1 MiB"),
        log(
            "4 GiB of gzipped scans", "a.gz", lambda path: path.write_bytes(packed("gzip", SCAN)), "200 times"
        ),
        log(
            "60 million empty lines",
            "a.gz",
            lambda path: path.write_bytes(packed("gzip", b"\n", 60)),
            "100,000",
        ),
        log(
            "8 million bad scans",
            "a.gz",
            lambda path: path.write_bytes(packed("gzip", b"FLASER\n", 60)),
            "damaged",
        ),
        log("JSON Lines, 8 GiB in one", "a.jsonl", partial(huge, head=b'{"format": 1, "key": '), "96 MiB"),
        log(
            "JSON Lines, 20 million lists",
            "a.jsonl",
            repeated(b"[],", 20 * 10**6, b'{"format": 1, "key": ['),
            "limit",
        ),
        log("a recording's chunk of 4 GiB", "a.mcap", own_mcap, "176 MiB"),
        log("the same, declared as 1 KB", "a.mcap", partial(own_mcap, declared=1000), "176 MiB"),
        log(
            "5 million messages in 15 KB",
            "a.mcap",
            partial(own_mcap, unit=MESSAGE, size_mib=160),
            "records a byte",
        ),
        log(
            "a record of 8 GiB",
            "a.mcap",
            partial(huge, head=OWN_MCAP + struct.pack("<BQ", 6, 8 * GIB)),
            "176 MiB",
        ),
    ),
    "Bags": (
        log("ROS 1, 4 GiB in bz2", "a.bag", partial(ros1_bag, method="bz2"), "128 MiB"),
        log("ROS 1, 4 GiB in lz4", "a.bag", partial(ros1_bag, method="lz4"), "128 MiB"),
        log(
            "ROS 1, a header of 4 GiB",
            "a.bag",
            partial(huge, head=b"#ROSBAG V2.0\n\xff\xff\xff\xff"),
            "128 MiB",
        ),
        log("MCAP, 4 GiB in zstd", "a.mcap", partial(ros2_mcap, method="zstd"), "128 MiB"),
        log("MCAP, 4 GiB in lz4", "a.mcap", partial(ros2_mcap, method="lz4"), "128 MiB"),
        Bomb(
            "ROS 2, a file of 4 GiB in zstd",
            "map bag -o out",
            {
                "bag/metadata.yaml": PACKED_BAG,
                "bag/a.db3.zstd": lambda path: path.write_bytes(packed("zstd")),
            },
            "200 times",
        ),
        Bomb("ROS 2, 2^60 aliases", "map bag -o out", {"bag/metadata.yaml": ALIASES}, "200,000 values"),
    ),
    "Pipes and devices": (
        Bomb("a scenario", SCENARIO, {"scenario.yaml": pipe}, NO_FILE),
        Bomb("a map's image", WORLD, ros_map("a.pgm") | {"a.pgm": device}, NO_FILE),
        Bomb("a URDF", URDF, ARM | {"arm.urdf": pipe}, NO_FILE),
        log("a log", "a.log", pipe, NO_FILE),
        Bomb("a journal", "replay run", recording(drive_0_0000_mcap=pipe), NO_FILE),
        Bomb("a logger's file", "replay a.jsonl", {"a.jsonl": device}, NO_FILE),
    ),
}
