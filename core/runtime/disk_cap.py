"""The disk cap: the oldest data goes first, and the time round each incident last."""

import os
import shutil
import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, NoReturn

from .events import SUFFIX, Event, read_events
from .holes import Span, span_of
from .recording import MANIFEST, journals

BEFORE_S, AFTER_S = 15.0, 10.0  # of an incident: the time that can still be replayed
LEAST_S = 3.0  # on each side, where there is no room for that
SENT_S = 2.0  # a message is consumed so long after it was sent, at most
MAX_LEAD_S = 120.0  # from a checkpoint to that time
FULL, PRUNED = 0.95, 0.9  # shares of the cap: where deleting begins, and where it ends
INCIDENTS = 0.5  # the most that they may take, so that there is always a recent past
OLD_EVENTS = 0.02  # for the notes of incidents whose messages are gone
GRAVE = ("latch", "contact", "death", "restart")


class _Segment(NamedTuple):
    path: Path
    span: Span


def keep_capped(current: Path, cap_bytes: float) -> NoReturn:
    """The life of the process that does this for a live stack. Counting takes 0.5% of a core at most."""
    os.nice(10)
    while True:
        began_s = time.process_time()
        with suppress(OSError):
            enforce_cap(current, cap_bytes)
        time.sleep(min(max(1.0, 200 * (time.process_time() - began_s)), 10.0))


def enforce_cap(current: Path, cap_bytes: float, *, alone: bool = False) -> None:
    """The cap is for `current` and, unless it is `alone`, the earlier recordings beside it."""
    beside = () if alone else (path.parent for path in current.parent.glob(f"*/{MANIFEST}"))
    folders = [*sorted(folder for folder in beside if folder != current), current]
    sizes = {folder: _sizes(folder) for folder in folders}
    total = sum(sum(each.values()) for each in sizes.values())
    if total <= FULL * cap_bytes:
        return
    recordings = [_Recording(folder, sizes[folder], folder == current) for folder in folders]
    excess = total - PRUNED * cap_bytes - _drop_old_events(recordings, OLD_EVENTS * cap_bytes)
    for recording, path in _by_worth(recordings, INCIDENTS * cap_bytes):
        if excess <= 0:
            break
        excess -= recording.delete(path)


def _sizes(folder: Path) -> dict[str, int]:
    sizes = {}
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                sizes[entry.name] = -(-entry.stat().st_size // 4096) * 4096  # in whole blocks
    return sizes


class _Recording:
    def __init__(self, folder: Path, sizes: dict[str, int], growing: bool) -> None:
        self.folder, self.sizes, self._growing = folder, sizes, growing
        self.events = [event for event in read_events(folder) if event.kind != "cleared"]
        found = journals(folder)
        # A node's newest segment may be open, and so may that of its last life until the next begins.
        newest = [*{node: paths[-1] for (node, _), paths in found.items()}.values()]
        closed = {path for paths in found.values() for path in paths} - {*(newest if growing else ())}
        self._ending = [] if growing else newest
        self.segments = sorted((_Segment(path, span_of(path)) for path in closed), key=lambda s: s.span.to_s)
        self._left = len(self.segments)
        self._ends_s = [segment.span.to_s for segment in self.segments]
        starts_s = (segment.span.from_s for segment in reversed(self.segments))
        self._earliest_s = [*accumulate(starts_s, min)][::-1]  # of each segment and all after it

    def round(self, event: Event) -> Iterator[list[Path]]:
        """Every node's segments back to its checkpoint, and those with the messages that they consumed.

        Then, in case a small cap has no room for those, only the segments of the last moments.
        An earlier run's end comes with both: without it, nothing would show that the run went on.
        """
        from_s = event.time_s - BEFORE_S
        starts_s = (segment.span.from_s for segment in self._overlapping(from_s, from_s))
        from_s = min((start_s for start_s in starts_s if start_s > from_s - MAX_LEAD_S), default=from_s)
        for span in (
            (from_s - SENT_S, event.time_s + AFTER_S),
            (event.time_s - LEAST_S, event.time_s + LEAST_S),
        ):
            near = (segment.path for segment in self._overlapping(*span))
            yield [path for path in near if path not in self._ending] + self._ending

    def delete(self, path: Path | None) -> int:
        """The bytes freed. An earlier recording goes with its last segment."""
        freed = 0
        if path:
            path.unlink(missing_ok=True)
            freed, self._left = self.sizes.pop(path.name, 0), self._left - (path.suffix != SUFFIX)
        if not self._left and not self._growing:
            shutil.rmtree(self.folder, ignore_errors=True)
            freed, self.sizes = freed + sum(self.sizes.values()), {}
        return freed

    def _overlapping(self, from_s: float, to_s: float) -> list[_Segment]:
        near = self.segments[bisect_left(self._ends_s, from_s) : bisect_right(self._earliest_s, to_s)]
        return [segment for segment in near if segment.span.from_s <= to_s]


def _drop_old_events(recordings: list[_Recording], room_bytes: float) -> int:
    freed = 0
    for recording in reversed(recordings):
        names = [name for name in recording.sizes if name.endswith(SUFFIX)]
        stems = {name.removesuffix(".mcap") for name in recording.sizes if name.endswith(".mcap")}
        stems |= {f"{stem.rpartition('.')[0]}.end" for stem in stems}
        old = [recording.folder / name for name in names if name.removesuffix(SUFFIX) not in stems]
        for path in sorted(old, key=lambda path: path.stat().st_mtime, reverse=True):
            if (room_bytes := room_bytes - recording.sizes.get(path.name, 0)) < 0:
                freed += recording.delete(path)
    return freed


def _by_worth(recordings: list[_Recording], room_bytes: float) -> Iterator[tuple[_Recording, Path | None]]:
    """All that may be deleted, in that order."""
    kept: dict[Path, _Recording] = {}
    for recording, event in _by_gravity(recordings):
        for paths in recording.round(event):
            new = [path for path in paths if path not in kept]
            if (size := sum(recording.sizes.get(path.name, 0) for path in new)) <= room_bytes:
                room_bytes -= size
                kept |= dict.fromkeys(reversed(new), recording)
                break
    for recording in recordings:
        yield recording, None
        yield from ((recording, each.path) for each in recording.segments if each.path not in kept)
    yield from ((recording, path) for path, recording in reversed(kept.items()))


def _by_gravity(recordings: list[_Recording]) -> list[tuple[_Recording, Event]]:
    """The newest first, but before them this run's first, which is often the cause of all the others."""
    ranked = []
    for grave in (True, False):
        some = [
            (each, event) for each in recordings for event in each.events if (event.kind in GRAVE) == grave
        ]
        ranked += [pair for pair in some if pair[0] is recordings[-1]][:1] + some[::-1]
    return ranked
