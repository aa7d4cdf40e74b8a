"""The mapper: it tracks, keeps keyframes, closes loops and draws. It has no clock and does no I/O."""

import math
from typing import NamedTuple

import numpy as np

from ..geometry import ORIGIN, Pose2, wrap_angle
from ..messages.sensors import LaserScan
from ..nav.dead_reckoning import DeadReckoning, Mark
from ..nav.grid import Grid
from ..nav.localizer import GIVEN_SIGMA_M, GIVEN_SIGMA_RAD, LOST_SCANS, Estimate, Localizer, State
from ..nav.pose_filter import Belief, near
from ..world import Landmarks, Site
from .closures import LoopCloser
from .drawing import Drawing
from .keyframes import START, SUBMAP_KEYFRAMES, Keyframes
from .pose_graph import Edge
from .refinement import link_pairs
from .submap import rotated
from .sweep import Sweep
from .tracker import GOOD_SHARE, MIN_SURFELS, Tracker

KEYFRAME_M, KEYFRAME_RAD, ALL_ROUND_KEYFRAME_RAD = 0.5, 0.45, 2.3
FAMILIAR_SHARE = 0.6  # a scan of which less matches shows something new
TWIN_M = 0.35  # where a keyframe lies within this already, no other is made
EXPOSURE_M, EXPOSURE_S = 0.2, 1.0  # between the scans that are drawn
SPARSE_STRIDE = 0.4  # metres plus radians between scans; beyond it, a misfit is no sign of being carried
LOCAL_POSES = 40
POSES_PER_CALL, CELLS_PER_CALL = 4000, 4e6  # of the optimiser's and the drawing's work
FINISH_KEYFRAMES, FINISH_CALLS = (
    400,
    6,
)  # a call of `finish` pairs so many, or works as long as so many others
MAX_STEPS, FINAL_STEPS = 12, 4


class Anchor(NamedTuple):
    keyframe: int
    keyframe_from_thing: Pose2


class Slam:
    """Feed `odometry` first, then the scans of that time, all stamped by one steady clock.

    `start` is map_from_base at the first scan. `prior` is a map to extend, on which the start is known to
    about `start_sigma_m`. Its frame and resolution are kept, and what the scans show overrules its cells.
    """

    def __init__(
        self,
        start: Pose2 = ORIGIN,
        prior: Grid | None = None,
        resolution_m: float = 0.05,
        start_sigma_m: float = GIVEN_SIGMA_M,
    ) -> None:
        self.odometry = DeadReckoning()
        self.state: State = "searching"
        self.revision = 0  # grows whenever grid() may have changed
        self.links: list[Edge] = []  # all the matches of new keyframes to old ones
        self._start_sigmas = (start_sigma_m, GIVEN_SIGMA_RAD) if prior else (1e-3, 1e-3)
        self._keyframes = Keyframes(Pose2(*map(float, start)), prior)
        self._graph, self._closer = self._keyframes.graph, LoopCloser(self._keyframes)
        self._drawing = Drawing(prior, resolution_m)
        self._tracker = Tracker()
        self._recent = [START]  # the keyframes in the tracker's submap, which has the frame of the first
        self._unpaired: list[int] = []
        self._entered = self._exposed = Mark(0.0)
        self._misfits = self._steps_due = self._unsettled_links = 0
        self._watched = False  # nothing is drawn before someone asks for the grid
        self._finder: Localizer | None = None

    @property
    def closures(self) -> int:
        """How many long loops have been closed."""
        return len(self._closer.closures)

    @property
    def is_cut_off(self) -> bool:
        """Whether scans were left out of the grid, which would have grown too large."""
        return self._drawing.occupancy.is_cut_off

    def add_scan(self, time_s: float, scan: LaserScan) -> None:
        if (mark := self.odometry.at(time_s)) is None:
            return
        motion = self.odometry.motion_during(
            mark, scan, lambda tried: self._tracker.share(Sweep(scan, tried), mark)
        )
        sweep = Sweep(scan, motion)
        if self.state == "searching":
            self.state, self._tracker.belief = "tracking", Belief.around(ORIGIN, *self._start_sigmas, mark)
            self._add_keyframe(sweep)
        elif self.state == "lost":
            self._find_again(sweep, mark)
        else:
            self._track(sweep, mark)
        self._optimise(POSES_PER_CALL)
        if self._watched:
            self._draw(CELLS_PER_CALL)

    def estimate(self, mark: Mark | None = None) -> Estimate | None:
        """The pose at a mark of the odometry trail, by default the newest; None before the first."""
        if not self.odometry.trail:
            return None
        mark, belief = mark or self.odometry.trail[-1], self._tracker.belief
        pose = self.locate(self.anchor_robot(mark))
        if self.state != "tracking":
            return Estimate(mark.time_s, pose, self.state, 100.0, math.pi)
        return Estimate(mark.time_s, pose, self.state, *belief.sigmas_at(mark))

    def finish(self) -> bool:
        """Refine the map, for under a second. Returns whether all is done, as it is at once for a small map.

        Mapping may go on afterwards.
        """
        budget_poses = FINISH_CALLS * POSES_PER_CALL
        if self._unsettled_links:
            self._steps_due = max(self._steps_due, 1)
        self._optimise(budget_poses)
        if self._unpaired and not self._steps_due:
            link_pairs(self._keyframes, self._unpaired[-FINISH_KEYFRAMES:])
            del self._unpaired[-FINISH_KEYFRAMES:]
            self._steps_due = 0 if self._unpaired else FINAL_STEPS
            self._optimise(budget_poses // 2)
        if self._watched:
            self._draw(2 * FINISH_CALLS * CELLS_PER_CALL)
        return not (self._unpaired or self._steps_due or (self._watched and self._drawing.is_behind))

    def grid(self) -> Grid:
        """Cropped to what is known. After a closure, far parts take some calls of `add_scan` to follow."""
        self._draw(CELLS_PER_CALL if self._watched else math.inf)
        self._watched = True
        return self._drawing.occupancy.grid()

    def anchor(self, map_from_thing: Pose2) -> Anchor:
        """Tie a place to the nearest keyframe, so that it moves when loops close."""
        nearest = int(self._keyframes.distances_m(map_from_thing).argmin())
        return Anchor(nearest, self._graph.pose(nearest).inverse() @ map_from_thing)

    def anchor_robot(self, mark: Mark | None) -> Anchor:
        """The robot's pose at a mark near the last scan's, tied to the keyframe that it was tracked from."""
        belief = self._tracker.belief
        moved = mark.seen_from(belief.mark) if mark and self.state != "searching" else ORIGIN
        return Anchor(self._recent[0], belief.pose @ moved)

    def locate(self, anchor: Anchor) -> Pose2:
        return self._graph.pose(anchor.keyframe) @ anchor.keyframe_from_thing

    def trajectory(self) -> np.ndarray:
        """The keyframes' poses, shape (n, 3)."""
        return self._graph.poses[~self._graph.held]

    def closure_ends(self) -> np.ndarray:
        """The positions of the old and the new keyframe of each closure, shape (n, 2, 2)."""
        ends = np.array([edge[:2] for edge in self._closer.closures], int).reshape(-1, 2)
        return self._graph.poses[ends, :2]

    def _track(self, sweep: Sweep, mark: Mark) -> None:
        tracker = self._tracker
        if not tracker.follow(sweep, mark):
            self.odometry.forget_stretch()
            sparse = not self._misfits and mark.stride_from(tracker.belief.mark) >= SPARSE_STRIDE
            if not tracker.recover(sweep, mark):
                if not sparse:
                    self._misfits += 1
                    self.state = "lost" if self._misfits >= LOST_SCANS else self.state
                    return
                tracker.venture(sweep, mark)
        self._misfits, match = 0, tracker.match
        if match.share > 0.4:
            self.odometry.learn(mark, self._pose(), position_known=match.support > 3)
        # A lidar that sees all round finds little new by turning.
        turn_rad = max(KEYFRAME_RAD, ALL_ROUND_KEYFRAME_RAD - math.tau * sweep.blind_share)
        familiar = match.share > FAMILIAR_SHARE or len(sweep.measured) < MIN_SURFELS
        reach = 1.0 if familiar else 0.4
        if not near(mark.pose, self._entered.pose, reach * KEYFRAME_M, reach * turn_rad):
            twins = self._twins(0.7 * turn_rad)
            if len(twins) >= (1 if familiar else 3):
                self._return_to(twins[0], self._pose(), sweep)
            else:
                self._add_keyframe(sweep)
        elapsed_s = abs(mark.time_s - self._exposed.time_s)
        if elapsed_s >= EXPOSURE_S or mark.stride_from(self._exposed) >= EXPOSURE_M:
            self._expose(sweep)

    def _pose(self) -> Pose2:
        return self._graph.pose(self._recent[0]) @ self._tracker.belief.pose

    def _twins(self, turn_rad: float) -> list[int]:
        """The keyframes that were taken from about here, among those whose poses agree with the robot's."""
        known = [*self._recent, *self._closer.familiar]
        return [
            index
            for index, (x_m, y_m, yaw_rad) in zip(
                known, self._graph.seen_from(self._pose(), known).tolist(), strict=True
            )
            if math.hypot(x_m, y_m) < TWIN_M
            and abs(wrap_angle(yaw_rad)) < turn_rad
            and not self._graph.held[index]
        ]

    def _add_keyframe(self, sweep: Sweep) -> None:
        keyframes, belief = self._keyframes, self._tracker.belief
        index = keyframes.add(sweep, self._recent[0], belief)
        if self._recent != [START] and not self.odometry.knows_scale:
            keyframes.note_reckoned(self._tracker.reckoned_part(), self.odometry.wheel_scale)
        joined = keyframes.are_joined(index, self._recent[0])
        self._recent = [index, *self._recent[: SUBMAP_KEYFRAMES - 1]] if joined else [index]
        keyframes.drop_movers(self._recent)
        self._unpaired.append(index)
        self._tie(self._closer.close(self._recent))
        self._enter(Belief.around(ORIGIN, 1e-3, 1e-3, belief.mark), sweep)
        self._expose(sweep)

    def _tie(self, edges: list[Edge]) -> None:
        graph = self._graph
        self._unsettled_links += len(edges)
        self.links += edges
        for edge in edges:
            self._keyframes.link(edge)
        misses = [(graph.implied(edge), graph.pose(edge.b)) for edge in edges]
        if not all(near(*miss, 0.2, 0.04) for miss in misses) or self._unsettled_links > 20 + graph.size // 8:
            self._steps_due = MAX_STEPS
        elif not all(near(*miss, 0.04, 0.01) for miss in misses):
            graph.improve(max(graph.size - LOCAL_POSES, 1))
            self._note_moves()

    def _return_to(self, keyframe: int, pose: Pose2, sweep: Sweep) -> None:
        """Track against an old part of the map, to which nothing need be added."""
        belief, frame = self._tracker.belief, self._graph.pose(keyframe)
        covariance = rotated(belief.covariance, self._graph.pose(self._recent[0]).yaw_rad - frame.yaw_rad)
        self._recent, self._closer.familiar = self._keyframes.around(keyframe), []
        self._enter(Belief(frame.inverse() @ pose, covariance, belief.mark).widened(0.02, 0.005), sweep)

    def _enter(self, belief: Belief, sweep: Sweep) -> None:
        self._entered = belief.mark
        self._tracker.enter(self._keyframes.submap(self._recent), belief, sweep)

    def _expose(self, sweep: Sweep) -> None:
        belief = self._tracker.belief
        self._drawing.add(self._recent[0], sweep.scan, sweep.motion, belief.pose)
        self._exposed, self.revision = belief.mark, self.revision + 1

    def _find_again(self, sweep: Sweep, mark: Mark) -> None:
        """The robot is where it was, if it was only blinded, or anywhere on the map so far."""
        tracker = self._tracker
        if not tracker.follow(sweep, mark, GOOD_SHARE):
            if not self._finder:
                self._finder = Localizer(Site(self.grid(), Landmarks()), np.random.default_rng(0))
                self._finder.odometry = self.odometry
                return
            self._finder.add_scan(mark.time_s, sweep.scan)
            found = self._finder.estimate(mark)
            if not (found and found.state == "tracking"):
                return
            self._keyframes.unfold_prior(found.pose, 5.0)
            tracker.belief = Belief.around(ORIGIN, 0.1, 0.03, mark)
            self._return_to(self.anchor(found.pose).keyframe, found.pose, sweep)
        self.state, self._finder, self._misfits = "tracking", None, 0

    def _optimise(self, budget_poses: int) -> None:
        if not self._steps_due:
            return
        self._keyframes.rescale(self.odometry.wheel_scale, final=self.odometry.knows_scale)
        for _ in range(max(budget_poses // self._graph.size, 1)):
            self._steps_due = 0 if self._graph.improve() else self._steps_due - 1
            if not self._steps_due:
                break
        self._unsettled_links = 0
        self._note_moves()

    def _note_moves(self) -> None:
        self.odometry.forget_stretch()
        self._drawing.note_moves(self._graph.poses, self._pose())
        self.revision += 1

    def _draw(self, budget_cells: float) -> None:
        if self._drawing.is_behind:
            self._drawing.catch_up(self._graph.poses, budget_cells)
            self.revision += self._drawing.is_behind
