"""How quickly the command line refuses oversized files, and how the readers' cost grows below the limits."""

import gc
import json
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from bombs import BOMBS, SCAN, WALLS, refuse, ros_map
from harness import Measure
from made_recordings import stored, write_log
from zenrig import Chain
from zenrig.core.messages import topics
from zenrig.core.runtime.logfile import read_log_file
from zenrig.core.world_file import load_world
from zenrig.tools.compile import compile_kernels
from zenrig.tools.logs.sensor_log import read_log
from zenrig.tools.weeds.coco import load_json, read_coco

MAX_GROWTH = 20  # for ten times the input; a quadratic reader gives 100


def run(data: Path) -> Iterator[Measure]:
    compile_kernels()  # as installing does
    wrong = 0
    for kind, bombs in BOMBS.items():
        results = {}
        for bomb in bombs:
            with tempfile.TemporaryDirectory() as folder:
                results[bomb.what] = result = refuse(bomb, Path(folder))
            if not result.named_the_cause:
                print(f"{kind}, {bomb.what}: {result}", file=sys.stderr)
                wrong += 1
        slowest = max(results, key=lambda what: results[what].seconds)
        largest = max(results, key=lambda what: results[what].megabytes)
        yield Measure(
            f"{kind}: the slowest of {len(bombs)} refusals ({slowest})", results[slowest].seconds, "s", 2
        )
        yield Measure(f"{kind}: the most memory ({largest})", results[largest].megabytes, "MB", 500)
    total = sum(map(len, BOMBS.values()))
    yield Measure(f"Of {total} files, those without exit status 2 and the cause", wrong, "files", 0)
    for what, (prepare, usual) in GROWING.items():
        (usual_s, usual_bytes), (large_s, large_bytes) = (
            _cost(prepare, size) for size in (usual, 10 * usual)
        )
        growth = f"From {usual:,} to {10 * usual:,} {what}"
        yield Measure(f"{growth}: time", large_s / usual_s, "times", MAX_GROWTH)
        yield Measure(f"{growth}: memory", large_bytes / usual_bytes, "times", MAX_GROWTH)


def _cost(prepare: Callable[[Path, int], Callable[[], object]], size: int) -> tuple[float, int]:
    """The least CPU seconds of three reads, and the peak of what Python and NumPy allocate in one."""
    with tempfile.TemporaryDirectory() as folder:
        read, seconds = prepare(Path(folder), size), []
        # As the command line does. A full collection, which only a large read sets off, would otherwise
        # charge it for a walk over all that this process holds.
        gc.collect()
        gc.freeze()
        for _ in range(3):
            began_s = time.process_time()
            read()
            seconds.append(time.process_time() - began_s)
        tracemalloc.start()
        read()
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        gc.unfreeze()
    return min(seconds), peak_bytes


def _world(folder: Path, boxes: int) -> Callable[[], object]:
    lines = (f"  - {{centre: [{n % 90 + 5}, {n // 90 + 5}], size_m: [0.3, 0.2]}}\n" for n in range(boxes))
    (folder / "world.yaml").write_text(
        f"resolution_m: 0.2\n{WALLS.replace('4', '100')}boxes:\n{''.join(lines)}"
    )
    return lambda: load_world(folder / "world.yaml")


def _map(folder: Path, cells: int) -> Callable[[], object]:
    rng = np.random.default_rng(0)
    cv2.imwrite(str(folder / "a.png"), np.uint8(254) * (rng.random((2000, cells // 2000)) > 0.01))
    (folder / "world.yaml").write_text(ros_map("a.png")["world.yaml"])
    return lambda: load_world(folder / "world.yaml")


def _urdf(folder: Path, links: int) -> Callable[[], object]:
    parts = ['<robot name="a"><link name="0"/><joint name="j" type="continuous"><parent link="0"/>']
    parts.append('<child link="1"/></joint><link name="1"/>')
    for n in range(2, links):
        parts.append(f'<link name="{n}"/><joint name="{n}" type="fixed">')
        parts.append(f'<parent link="{n - 1}"/><child link="{n}"/></joint>')
    (folder / "arm.urdf").write_text("".join(parts) + "</robot>")
    return lambda: Chain.from_urdf(folder / "arm.urdf")


def _coco(folder: Path, plants: int) -> Callable[[], object]:
    images = [{"id": n, "file_name": f"{n}.png", "width": 640, "height": 480} for n in range(plants // 10)]
    ring = [n + 0.5 for n in range(40)]
    marks = [{"image_id": n // 10, "category_id": 1, "segmentation": [ring]} for n in range(plants)]
    content = {"images": images, "categories": [{"id": 1, "name": "weed"}], "annotations": marks}
    (path := folder / "labels.json").write_text(json.dumps(content))
    return lambda: read_coco(path, load_json(path), folder, [folder / each["file_name"] for each in images])


def _carmen(folder: Path, scans: int) -> Callable[[], object]:
    (folder / "a.log").write_bytes(SCAN * scans)
    return lambda: sum(1 for _ in read_log(folder / "a.log"))


def _journal(folder: Path, messages: int) -> Callable[[], object]:
    payload = b'{"x": "%b"}' % (b"1" * 200)
    write_log(folder / "a.mcap", [stored(n / 50, topics.ODOMETRY, payload) for n in range(messages)])
    return lambda: sum(1 for _ in read_log_file(folder / "a.mcap"))


GROWING = {
    "boxes in a world": (_world, 300),
    "cells in a map": (_map, 2_000_000),
    "links in a URDF": (_urdf, 100),
    "plants in a COCO file": (_coco, 1000),
    "scans in a CARMEN log": (_carmen, 500),
    "messages in a journal": (_journal, 10_000),
}
