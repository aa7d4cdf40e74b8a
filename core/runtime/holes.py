"""Which time each segment of a journal covers, and which times the disk cap has dropped."""

import math
import struct
from bisect import bisect_left
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mcap.opcode import Opcode

from ..errors import ConfigError
from ..inputs import open_input
from .logfile import MCAP_MAGIC, read_log_file
from .recording import journals, segment_number

_FOOTER = struct.Struct(f"<QI{len(MCAP_MAGIC)}s")  # where the summary's offsets are, a checksum, the magic
_OFFSET = struct.Struct("<9xBQ8x")  # a kind of record, and where those lie
_STATISTICS = struct.Struct("<9xQ18xQQ")  # the number of messages, and their first and last time


class Span(NamedTuple):
    from_s: float
    to_s: float


def span_of(segment: Path) -> Span:
    """From the file's summary. A killed node's last segment has none, and is read. Empty: (inf, -inf)."""
    with suppress(OSError, struct.error, ValueError), open_input(segment) as file:
        end = file.seek(-_FOOTER.size, 2)
        start, _, magic = _FOOTER.unpack(file.read())
        if magic == MCAP_MAGIC and 0 < end - start < 4096:
            file.seek(start)
            offsets = dict(_OFFSET.iter_unpack(file.read((end - start) // _OFFSET.size * _OFFSET.size)))
            file.seek(offsets.get(Opcode.STATISTICS, -1))
            count, first_ns, last_ns = _STATISTICS.unpack(file.read(_STATISTICS.size))
            if count:
                return Span(first_ns / 1e9, last_ns / 1e9)
    from_s, to_s = math.inf, -math.inf
    with suppress(ConfigError):
        for stored in read_log_file(segment):
            from_s, to_s = min(from_s, stored.time_s), max(to_s, stored.time_s)
    return Span(from_s, to_s)


def first_reaching(segments: list[Path], time_s: float) -> int:
    """The place of the first of a journal's segments that ends at or after this time, or else of its last."""
    return bisect_left(segments, time_s, hi=max(len(segments) - 1, 0), key=lambda path: span_of(path).to_s)


def holes(folder: Path, first_lives: Mapping[str, int] | None = None) -> list[Span]:
    """The times at which some node's journal is missing. One at the start begins at -inf.

    `first_lives` is the manifest's.
    """
    missing, newest = [], dict[str, tuple[int, Path]]()
    for (node, incarnation), segments in journals(folder).items():
        for segment in segments:
            life, before = newest.get(node, (-1, None))
            expected = segment_number(before) + 1 if before and life == incarnation else 0
            late = not before and incarnation > (first_lives or {}).get(node, 0)
            if late or segment_number(segment) != expected:
                missing.append(Span(span_of(before).to_s if before else -math.inf, span_of(segment).from_s))
            newest[node] = incarnation, segment
    merged: list[Span] = []
    for span in sorted(span for span in missing if span.from_s < span.to_s < math.inf):
        if merged and span.from_s <= merged[-1].to_s:
            merged[-1] = Span(merged[-1].from_s, max(merged[-1].to_s, span.to_s))
        else:
            merged.append(span)
    return merged
