"""What is on the table, kept from frame to frame and from camera to camera."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from ..messages.perception import Thing
from ..space import Block
from .boxes import Sighting, axes, rested
from .view import View
from .webcam import as_stacked, bears

MAX_THINGS = 128
FORGET_S = 60.0  # after it went missing
RECENT_S = 2.5  # for so long a camera's word counts
SAME_LEVEL_M = 0.012
MOVED_M = 0.002

_CORNERS = np.array(((-1, -1), (-1, 1), (1, 1), (1, -1)), float)
_FACE = np.array([(x, y) for x in (-0.6, 0, 0.6) for y in (-0.6, 0, 0.6)])


@dataclass(eq=False)
class _Track:
    id: int
    box: Sighting
    born_s: float
    seen_s: float
    seen_by: dict[str, float] = field(default_factory=dict)  # the cameras whose last frame showed it
    fixes: dict[str, tuple[Sighting, float, float]] = field(default_factory=dict)  # box, sigma, time
    missing_s: float | None = None
    released_s: float | None = None  # set from when it is let go until it is seen whole


class WorldModel:
    def __init__(self, table_z_m: float = 0.0, first_id: int = 1) -> None:
        self._table_z_m, self._next_id = table_z_m, first_id
        self._tracks: list[_Track] = []
        self._held: _Track | None = None
        self._last_held: int | None = None

    @property
    def held(self) -> Sighting | None:
        return self._held.box if self._held else None

    def things(self) -> tuple[Thing, ...]:
        return tuple(
            Thing(
                id=track.id,
                label=track.box.label,
                colour=track.box.colour,
                block=track.box.block(),
                state="held" if track is self._held else _state(track),
                seen_s=track.seen_s,
                confidence=track.box.confidence,
                height_assumed=track.box.height_assumed,
            )
            for track in self._tracks
        )

    def clear(self) -> None:
        """The arm's base has moved, so only what is held is still known."""
        self._tracks, self._last_held = [self._held] if self._held else [], None

    def hold(self, id: int | None, released: Block | None, now_s: float) -> None:
        """The held thing is ignored. Once let go, it is expected at `released`, or else where it was."""
        track, self._held = self._held, next((track for track in self._tracks if track.id == id), None)
        if track is None and released:  # the hand may be reported empty before the place is told
            track = next((track for track in self._tracks if track.id == self._last_held), None)
        if track is self._held:
            return
        self._last_held = None if released or track is None else track.id
        if track:
            track.seen_by, track.fixes, track.missing_s, track.released_s = {}, {}, None, now_s
            if released:
                (x_m, y_m, _), (length_m, width_m, _) = released.centre_m, released.size_m
                track.box = replace(
                    track.box,
                    x_m=x_m,
                    y_m=y_m,
                    yaw_rad=released.yaw_rad,
                    length_m=length_m,
                    width_m=width_m,
                    top_m=released.top_m,
                    bottom_m=released.bottom_m,
                )
            else:
                self._take_over_twin(track)

    def update(
        self, camera: str, stamp_s: float, view: View, sightings: Sequence[Sighting], sigma_m: float = 0.001
    ) -> None:
        """Take in one frame. `sigma_m` says how well this camera places things."""
        tracks = [
            track
            for track in self._tracks
            if track is not self._held and (track.released_s is None or track.released_s <= stamp_s)
        ]
        slack_m = 0.004 + 2 * sigma_m
        present = [track.box for track in tracks if track.missing_s is None]
        sightings = [as_stacked(seen, present, view.eye_m) for seen in sightings]
        matches, strangers = _match(tracks, sightings, slack_m)
        if not view.has_depth:  # the slivers that show under a stack say nothing of size or place
            buried = {track.id for track in tracks if any(bears(track.box, box) for box in present)}
            matches = {id: seen for id, seen in matches.items() if id not in buried}
            tracks = [track for track in tracks if track.id not in buried]
        vacated = [
            track
            for track in tracks
            if track.id not in matches and view.look_at(track.box.top_points_m(_FACE))[0].mean() > 0.6
        ]
        for sighting in strangers:
            if track := self._adopt(sighting, tracks, vacated, matches, stamp_s):
                matches[track.id] = sighting
        for track in self._tracks:
            track.seen_by = {n: s for n, s in track.seen_by.items() if n != camera and stamp_s - s < RECENT_S}
            if track.id in matches:
                track.seen_by[camera], track.seen_s, track.missing_s = stamp_s, stamp_s, None
                if sighting := matches[track.id]:
                    _revise(track, sighting, camera, stamp_s, sigma_m, slack_m)
        gone = [track for track in vacated if not track.seen_by and track.missing_s is None]
        for track in gone:
            track.missing_s = stamp_s
        for track in gone:  # only now, or one of them could pass for another's twin
            self._take_over_twin(track)
        self._forget(stamp_s)
        standing = [track for track in self._tracks if track is not self._held and track.missing_s is None]
        for track in sorted(standing, key=lambda track: track.box.top_m):
            if matches.get(track.id):
                track.box = rested(track.box, [other.box for other in standing], self._table_z_m)

    def _adopt(
        self,
        sighting: Sighting,
        tracks: list[_Track],
        vacated: list[_Track],
        matches: dict[int, Sighting | None],
        stamp_s: float,
    ) -> _Track | None:
        """A look-alike of something that has left its place is that thing. Anything else is new."""
        if sighting.by_arm or (sighting.shape == "mat" and not sighting.whole and sighting.area_m2 < 0.001):
            return None
        left = [
            track
            for track in tracks
            if track.id not in matches
            and (track in vacated or track.missing_s is not None or track.released_s is not None)
            and _alike(track.box, sighting)
        ]
        if left:
            track = min(left, key=lambda track: _distance_m(track.box, sighting))
            track.box, track.fixes = _moved(track.box, sighting), {}
            return track
        self._tracks.append(_Track(self._next_id, sighting, stamp_s, stamp_s))
        self._next_id += 1
        return self._tracks[-1]

    def _take_over_twin(self, track: _Track) -> None:
        """A thing that slipped or was pushed while its old place was hidden was first taken for a new one."""
        for twin in self._tracks:
            free = twin is not track and twin is not self._held and twin.missing_s is None
            if free and twin.born_s > track.seen_s and _alike(track.box, twin.box):
                self._tracks.remove(twin)
                box = _moved(track.box, twin.box)
                self._tracks[self._tracks.index(track)] = replace(
                    twin, id=track.id, born_s=track.born_s, box=box
                )
                return

    def _forget(self, now_s: float) -> None:
        """Scraps that were never seen whole go as soon as they are missed."""
        self._tracks = [
            track
            for track in self._tracks
            if track is self._held
            or track.missing_s is None
            or (track.box.whole and now_s - track.missing_s < FORGET_S)
        ]
        while len(self._tracks) > MAX_THINGS:
            spare = (track for track in self._tracks if track is not self._held)
            self._tracks.remove(min(spare, key=lambda track: (track.missing_s is None, track.seen_s)))


def _state(track: _Track) -> Literal["seen", "hidden", "missing"]:
    return "missing" if track.missing_s is not None else "seen" if track.seen_by else "hidden"


def _distance_m(a: Sighting, b: Sighting) -> float:
    return math.dist((a.x_m, a.y_m, a.top_m), (b.x_m, b.y_m, b.top_m))


def _alike(known: Sighting, seen: Sighting) -> bool:
    fits = seen.area_m2 < 1.7 * known.area_m2 and (not seen.whole or known.area_m2 < 1.7 * seen.area_m2)
    return known.colour == seen.colour and fits


def _moved(known: Sighting, seen: Sighting) -> Sighting:
    if known.whole and not seen.whole:
        return replace(
            known, x_m=seen.x_m, y_m=seen.y_m, top_m=seen.top_m, bottom_m=seen.top_m - known.height_m
        )
    return replace(seen, named=seen.named or known.named)


def _is_part(seen: Sighting, known: Sighting) -> bool:
    """The arm and a tray's contents can cut it into scraps that look whole."""
    if known.shape not in ("tray", "mat") or seen.area_m2 > 0.8 * known.area_m2:
        return False
    if known.shape == "mat":
        return seen.shape == "mat"
    low = seen.top_m < known.top_m + SAME_LEVEL_M / 2
    return seen.shape in ("object", "tray", "mat") or (low and seen.label not in ("cube", "cylinder"))


def _match(
    tracks: list[_Track], sightings: Sequence[Sighting], slack_m: float
) -> tuple[dict[int, Sighting | None], list[Sighting]]:
    """Each seen track's sighting, None if that only shows it to be there; and the sightings left."""
    matches: dict[int, Sighting | None] = {}
    pairs, left = [], dict(enumerate(sightings))
    for index, seen in enumerate(sightings):
        kin = [
            track
            for track in tracks
            if (track.box.colour == seen.colour or (seen.named and track.box.named == seen.named))
            and (track.box.covers(seen, slack_m) or seen.covers(track.box, slack_m))
        ]
        if wholes := [track for track in kin if track.missing_s is None and _is_part(seen, track.box)]:
            kin = [track for track in kin if track not in wholes and track.box.shape not in ("tray", "mat")]
        level = [t for t in kin if abs(t.box.top_m - seen.top_m) < SAME_LEVEL_M or seen.height_assumed]
        merged = [t for t in level if t.box.whole and t.missing_s is None and seen.covers(t.box)]
        if len(merged) > 1 and seen.area_m2 > 1.5 * max(track.box.area_m2 for track in merged):
            matches |= {track.id: None for track in merged}  # touching things of one colour
            del left[index]
            continue
        pairs += [(not seen.whole, _distance_m(track.box, seen), index, track.id) for track in level]
        if not seen.whole:
            wholes += [t for t in kin if t.missing_s is None and seen.top_m < t.box.top_m + SAME_LEVEL_M]
        pairs += [(2, _distance_m(track.box, seen), index, track.id) for track in wholes]
    for rank, _, index, id in sorted(pairs):
        if index in left and rank == 2:  # a piece of a thing whose other parts are hidden
            matches.setdefault(id, None)
            del left[index]
        elif index in left and id not in matches:
            matches[id] = left.pop(index)
    return matches, list(left.values())


def _revise(
    track: _Track, seen: Sighting, camera: str, stamp_s: float, sigma_m: float, slack_m: float
) -> None:
    known = track.box
    if seen.whole and not (seen.by_arm and seen.area_m2 < 0.8 * known.area_m2):
        track.box, track.released_s = _fused(track, seen, camera, stamp_s, sigma_m), None
    elif not known.whole:
        grown = seen.area_m2 >= known.area_m2 or not known.covers(seen)
        track.box = seen if grown else known
    elif not seen.by_arm and seen.area_m2 < 1.2 * known.area_m2:
        track.box = _dragged(known, seen, slack_m)
    if named := seen.named or known.named:
        track.box = replace(track.box, named=named, confidence=(seen if seen.named else known).confidence)


def _fused(track: _Track, seen: Sighting, camera: str, stamp_s: float, sigma_m: float) -> Sighting:
    """The best camera's box, at the weighted mean of where the cameras have lately put it."""
    if camera in track.fixes and _distance_m(track.fixes[camera][0], seen) > MOVED_M + sigma_m / 4:
        track.fixes = {}
    track.fixes[camera] = seen, sigma_m, stamp_s
    track.fixes = {
        name: (box, sigma, then_s)
        for name, (box, sigma, then_s) in track.fixes.items()
        if stamp_s - then_s < RECENT_S and _distance_m(box, seen) < 3 * (sigma + sigma_m)
    }
    fixes = list(track.fixes.values())
    total = sum(sigma**-2 for _, sigma, _ in fixes)
    return replace(
        min(fixes, key=lambda fix: fix[1])[0],
        x_m=sum(box.x_m / sigma**2 for box, sigma, _ in fixes) / total,
        y_m=sum(box.y_m / sigma**2 for box, sigma, _ in fixes) / total,
    )


def _dragged(known: Sighting, part: Sighting, slack_m: float) -> Sighting:
    """A part says nothing of where the whole is, unless it lies outside the box: the thing has then moved."""
    turn, half_m = axes(known.yaw_rad), np.array((known.length_m, known.width_m)) / 2
    # Only the middles of the part's sides are sure to be on the thing.
    middles = (_CORNERS + np.roll(_CORNERS, 1, axis=0)) / 2
    local_m = (part.top_points_m(middles)[:, :2] - (known.x_m, known.y_m)) @ turn.T
    shift_m = np.maximum(local_m.max(axis=0) - half_m, 0) + np.minimum(local_m.min(axis=0) + half_m, 0)
    if np.abs(shift_m).max() < slack_m:
        return known
    dx_m, dy_m = (shift_m @ turn).tolist()
    return replace(known, x_m=known.x_m + dx_m, y_m=known.y_m + dy_m)
