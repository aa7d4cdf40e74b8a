"""Sightings and odometry, joined into the bed of plants under and ahead of the robot."""

import math
from typing import NamedTuple

import numpy as np

from ..geometry import ORIGIN, Pose2
from ..messages.message import sender_life
from ..messages.sensors import Odometry
from ..messages.weeding import MAX_VIEWS, Bed, Sighting, Sightings, Standing
from ..nav.dead_reckoning import DeadReckoning, Mark
from ..space import Placement
from .registration import Registration
from .row import Row
from .tracks import AGREEING, Look, Track, distinct

MAX_SIGHTINGS = 150  # in one frame
MAX_TRACKS = 800
MAX_RANGE_M = 5.0
MAX_BLIND_M = 0.15  # of travel between two frames, beyond which the places of known plants are in doubt
SAME_M, SAME_SHARE = 0.008, 0.25  # two looks of a plant lie this near, plus this share of its radius
EDGE_M = 0.006  # how well outlines agree
VIEW_STEP_M = 0.05
STILL_MPS, STILL_RPS = 0.002, 0.005


class _Frame(NamedTuple):
    mark: Mark
    ground_from_base: Pose2


class BedTracker:
    """It keeps what lies ahead of `rear_m`, an x of the base's frame."""

    def __init__(self, mount: Placement, rear_m: float) -> None:
        self._base_from_arm, self._rear_m = Pose2(*mount.xyz_m[:2], mount.rpy_rad[2]), rear_m
        self._mount_z_m = mount.xyz_m[2]
        self.odometry, self.registration, self._row = DeadReckoning(), Registration(), Row(ORIGIN)
        self._wheels: Odometry | None = None
        self._moved_s = -math.inf
        self._frame: _Frame | None = None
        self._still_frames = self._next_id = 0
        self._tracks: list[Track] = []
        self._views: list[Look] = []

    def add_wheels(self, time_s: float, wheels: Odometry) -> str | None:
        """Returns what was wrong with the sample, if anything."""
        if self._wheels and sender_life(self._wheels) != sender_life(wheels):
            self.odometry.restart_wheels()
        if abs(wheels.linear_mps) > STILL_MPS or abs(wheels.angular_rps) > STILL_RPS:
            self._moved_s = time_s
        self._wheels = wheels
        return self.odometry.add_wheels(time_s, wheels.pose)

    def add_frame(self, seen: Sightings) -> Bed | str:
        """The bed with this frame in it, or why the frame is left out."""
        mark, last, wheels = self.odometry.at(seen.stamp_s), self._frame, self._wheels
        if not (mark and wheels):
            return "there is no odometry for its time"
        if last and seen.stamp_s <= last.mark.time_s:
            return "it is no newer than the one before"
        if len(seen.plants) > MAX_SIGHTINGS:
            return f"it shows {len(seen.plants)} plants, and the limit is {MAX_SIGHTINGS}"
        points_m = [seen.view_m, *(((*s.point_m,), *s.outline_m) for s in seen.plants)]
        if any(max(map(abs, point_m)) > MAX_RANGE_M for group in points_m for point_m in group):
            return f"it shows ground more than {MAX_RANGE_M:g} m away"
        before = last.ground_from_base if last else ORIGIN
        self._predict(last.mark if last else mark, mark)
        whole = [self._placed(sighting, ORIGIN) for sighting in seen.plants if not sighting.cut]
        places_m = np.array([(look.middle_m, look.point_m[:2]) for look in whole]).reshape(-1, 2, 2)
        ground_from_base = self._register(before, places_m)
        self._frame = _Frame(mark, ground_from_base)
        self._update(ground_from_base, places_m, seen)
        newest = self.odometry.trail[-1]
        since = self.registration.corrected(newest.seen_from(mark), newest.time_s - mark.time_s)
        return Bed(
            stamp_s=seen.stamp_s,
            plants=self._standing(ground_from_base),
            ground_from_odometry=ground_from_base @ since @ wheels.pose.inverse(),
            odometry=wheels.sender,
            views_m=[view.outline_m.round(4).tolist() for view in self._views],  # pyright: ignore[reportArgumentType]
        )

    def _standing(self, ground_from_base: Pose2) -> tuple[Standing, ...]:
        """A weed where a crop is due may be that crop: a late one, or one that is overgrown."""
        plants = [track.standing for track in distinct(self._tracks)]
        if self._row.is_left(ground_from_base):
            self._row = Row(ground_from_base)
        self._row.see(plants, ground_from_base)
        due = self._row.lacks_crop_at(np.array([plant.point_m[:2] for plant in plants]).reshape(-1, 2))
        return tuple(
            plant.model_copy(update={"label": "unsure"}) if is_due and plant.label == "weed" else plant
            for plant, is_due in zip(plants, due, strict=True)
        )

    def _predict(self, last: Mark, mark: Mark) -> None:
        still = self._moved_s < last.time_s
        unsure_m = mark.travel_m - last.travel_m if mark.doubt_m == last.doubt_m else math.inf
        if (not still and unsure_m > MAX_BLIND_M) or len(self._tracks) > MAX_TRACKS:
            self._tracks, self._views = [], []  # their ground counts as unseen again
        self._still_frames = self._still_frames + 1 if still else 0
        self.registration.predict(mark.seen_from(last), mark.time_s - last.time_s, still=still)

    def _register(self, before: Pose2, places_m: np.ndarray) -> Pose2:
        """The base's pose. A slip moves all plants alike, so their common shift is taken out to pair them."""
        tracks = [track for track in self._tracks if not track.cut]
        guessed_m = (before @ self.registration.step).apply(places_m)
        rough = _pairs(guessed_m, tracks, 2.0)
        if len(rough) >= 3:
            shifts_m = [track.shape.middle_m - guessed_m[index, 0] for index, track in rough.items()]
            guessed_m = guessed_m + np.median(shifts_m, axis=0)
        pairs = _pairs(guessed_m, tracks, 1.0)
        self.registration.correct({t.id: (places_m[index, 0], t.shape.sigma_m) for index, t in pairs.items()})
        return before @ self.registration.step

    def _update(self, ground_from_base: Pose2, places_m: np.ndarray, seen: Sightings) -> None:
        view_m = (ground_from_base @ self._base_from_arm).apply(np.array(seen.view_m))
        view = Look("unsure", (*view_m.mean(axis=0).tolist(), 0.0), view_m)
        looks = [self._placed(sighting, ground_from_base) for sighting in seen.plants if not sighting.cut]
        pieces = [self._placed(sighting, ground_from_base) for sighting in seen.plants if sighting.cut]
        in_view = {t.id for t in self._tracks if t.shape.is_among([view], -EDGE_M / 2)}
        found = self._add_looks(looks, ground_from_base.apply(places_m), in_view)
        self._add_pieces(pieces, in_view)
        landmarks = {track.id: (places_m[index, 0], track.shape.sigma_m) for index, track in enumerate(found)}
        self.registration.renew(landmarks, in_view | set(landmarks))

        views = self._views  # the last is the newest, and gives way to the next until it has moved a step
        if len(views) > 1 and np.abs(views[-1].outline_m - views[-2].outline_m).max() < VIEW_STEP_M:
            views.pop()
        views.append(view)
        base_from_ground = ground_from_base.inverse()

        def matters(outline_m: np.ndarray) -> bool:
            front_m, left_m = base_from_ground.apply(outline_m).max(axis=0).tolist()
            return front_m > self._rear_m and math.hypot(front_m, left_m) < 2 * MAX_RANGE_M

        self._tracks = [track for track in self._tracks if matters(track.shape.outline_m)]
        self._views = [view for view in views if matters(view.outline_m)][-MAX_VIEWS:]

    def _add_looks(self, looks: list[Look], points_m: np.ndarray, in_view: set[int]) -> list[Track]:
        """Each look's track. A robot that stands sees the same again, which soon proves nothing more."""
        tracks = [track for track in self._tracks if not track.cut]
        pairs, counts = _pairs(points_m, tracks, 1.0), self._still_frames <= AGREEING
        for index, look in enumerate(looks):
            track = pairs[index] = pairs.get(index) or self._new_track(late=self._was_in_view(look))
            if counts or not track.looks or (look.label == "crop" and not track.votes["crop"]):
                track.add(look)
        paired = {track.id for track in pairs.values()}
        for track in tracks:
            if track.id in in_view and track.id not in paired and (counts or len(track.looks) < AGREEING):
                track.miss()
        self._tracks = [track for track in self._tracks if not track.is_phantom]
        return [pairs[index] for index in range(len(looks))]

    def _add_pieces(self, pieces: list[Look], in_view: set[int]) -> None:
        """A piece stands in for its plant until more of that is seen."""
        self._tracks = [track for track in self._tracks if not (track.cut and track.id in in_view)]
        for piece in pieces:
            if not self._is_known(piece):
                self._tracks = [t for t in self._tracks if not (t.cut and t.shape.is_among([piece], 0.002))]
                self._new_track(cut=True).add(piece)

    def _is_known(self, piece: Look) -> bool:
        """A plant that is leaving the view has been seen better before."""
        shapes = [track.shape for track in self._tracks]
        passes = piece.label != "crop" or any(shape.covers(*piece.middle_m, EDGE_M) for shape in shapes)
        return (passes and self._was_in_view(piece)) or piece.is_among(shapes, EDGE_M)

    def _was_in_view(self, look: Look) -> bool:
        return any(look.is_among([view], -EDGE_M / 2) for view in reversed(self._views))

    def _placed(self, sighting: Sighting, ground_from_base: Pose2) -> Look:
        ground_from_arm = ground_from_base @ self._base_from_arm
        points_m = ground_from_arm.apply(np.array((sighting.point_m[:2], *sighting.outline_m)))
        x_m, y_m = points_m[0].tolist()
        return Look(sighting.plant.label, (x_m, y_m, sighting.point_m[2] + self._mount_z_m), points_m[1:])

    def _new_track(self, *, cut: bool = False, late: bool = False) -> Track:
        self._tracks.append(track := Track(self._next_id, cut, late))
        self._next_id += 1
        return track


def _pairs(anchors_m: np.ndarray, tracks: list[Track], widened: float) -> dict[int, Track]:
    """The track of each look that has one, nearest first. A look is its middle and its strike point.

    In a clump the outlines change between frames while the stems stay. On a crop it is the other way round.
    """
    known_m = np.array([(t.shape.middle_m, t.standing.point_m[:2]) for t in tracks]).reshape(-1, 2, 2)
    reach_m = np.array([(SAME_M + SAME_SHARE * t.shape.radius_m, SAME_M) for t in tracks]).reshape(-1, 2)
    gaps_m = np.linalg.norm(anchors_m[:, None] - known_m, axis=3)
    near = (gaps_m < widened * reach_m).any(axis=2)
    costs_m = (gaps_m[..., 0] + SAME_M / 2).clip(max=gaps_m[..., 1])
    pairs: dict[int, Track] = {}
    taken = set()
    for _, (look, track) in sorted(zip(costs_m[near].tolist(), np.argwhere(near).tolist(), strict=True)):
        if look not in pairs and track not in taken:
            pairs[look] = tracks[track]
            taken.add(track)
    return pairs
