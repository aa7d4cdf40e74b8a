"""A person at the robot: their keys begin and end episodes, while every stream is watched."""

import math
from collections.abc import Callable

from ...core.demos.episode import Episode
from ...core.demos.episode_file import MAX_BYTES, MAX_DURATION_S
from ...core.errors import GoalFailed, ZenrigError
from ...core.messages import topics
from ...core.messages.arm import JointState
from ...core.messages.perception import CameraFrame, Look
from ...core.skills.registry import Operator, find_skill
from .recorder import Plan, Recorder

BEGIN, SUCCESS, FAILURE, DISCARD, QUIT = " ", "s", "f", "d", "q"
KEYS = "Space begins an episode. S ends it as a success, F as a failure, and D discards it. Q quits."
ARM = "the arm"  # no camera can have this name
POLL_S = 0.02
EVERY_FRAME_HZ = 15  # above it, a camera at 30 frames a second has too few to spare
FIRST_SAMPLE_S = 5.0
SILENT_S = 1.0  # beyond a period
FOLLOWING = ("following", "catching up", "waiting at the edge")  # as the leader's node reports it
ROOM_BYTES = 0.9 * MAX_BYTES


class Sitting:
    """`keys` gives what was typed since its last call, or None once the input has ended."""

    def __init__(
        self,
        plan: Plan,
        keys: Callable[[], str | None],
        keep: Callable[[Episode], object],
        say: Callable[[str], object],
        episodes: int | None = None,
        duration_s: float | None = None,
    ) -> None:
        self._plan, self._keys, self._keep, self._say = plan, keys, keep, say
        self._wanted, self._duration_s = episodes, duration_s
        self._open: Recorder | None = None
        self._begun = self._kept = 0
        self._heard_s = dict.fromkeys((ARM, *plan.cameras), -math.inf)
        self._powered = False
        self._following = plan.facts.source != "leader"
        self._failure: GoalFailed | None = None  # of following the leader
        self._reported = ""  # the trouble that the person knows of

    async def run(self, robot: Operator) -> None:
        """Until the person quits. If it fails, an open episode is kept as a failure."""
        self._robot = robot
        robot.listen(topics.JOINTS).handlers.append(self._hear_joints)
        robot.listen(topics.CAMERAS).handlers.append(self._hear_frame)
        tasks = [robot.spawn(self._keep_asking())]
        try:
            await robot.until(lambda: not self._silence(), FIRST_SAMPLE_S)
            if trouble := self._silence() or self._resistance():
                raise ZenrigError(trouble)
            if self._plan.facts.source == "leader":
                self._say("Hold the leader still. The arm goes to its posture, and then follows it.")
                tasks.append(robot.spawn(self._follow_leader()))
            while not self._following:
                self._watch(attended=True)
                await robot.sleep(POLL_S)
            await self._take_keys()
        except ZenrigError:
            self._end(success=False)
            raise
        finally:
            for task in tasks:
                task.cancel()

    async def _keep_asking(self) -> None:
        """Between episodes too, so that a camera's failure shows before anyone demonstrates in vain."""
        robot, rate_hz = self._robot, self._plan.facts.rate_hz
        if rate_hz > EVERY_FRAME_HZ:
            rate_hz *= 2  # a frame that is exposed just before a request is not passed on
        while True:
            for camera in self._plan.cameras:
                robot.publish(topics.LOOK, Look(camera=camera))
            await robot.sleep((math.floor(robot.now_s * rate_hz + 1e-3) + 1) / rate_hz - robot.now_s)

    async def _follow_leader(self) -> None:
        def note(text: str) -> None:
            self._following = text.startswith(FOLLOWING)

        self._robot.progress = note
        try:
            await find_skill("follow_leader").bind()(self._robot)
        except GoalFailed as failure:
            self._failure = failure

    async def _take_keys(self) -> None:
        self._say(f"Ready. {KEYS}")
        while self._kept != self._wanted:
            keys = self._keys()
            self._watch(attended=keys is not None)
            if keys is None and not self._goes_on_alone():
                return self._discard("the input has ended")
            for key in keys or "":
                if key == QUIT and not self._open:
                    return
                self._press(key)
            await self._robot.sleep(POLL_S)

    def _goes_on_alone(self) -> bool:
        """With no keys to come, only `duration_s` can end an episode."""
        if self._duration_s and not self._open and self._begun < (self._wanted or 1):
            if self._following:
                self._press(BEGIN)
            return True
        return bool(self._duration_s and self._open)

    def _press(self, key: str) -> None:
        if not self._open:
            if key == BEGIN and (self._reported or not self._following):
                self._say(f"Not now: {self._reported or 'the arm is not following the leader'}")
            elif key == BEGIN and self._kept != self._wanted:
                self._begun += 1
                self._open = Recorder(self._plan, self._robot.now_s)
                self._say(f"Recording: {self._plan.facts.instruction}")
        elif key in (SUCCESS, FAILURE):
            self._end(success=key == SUCCESS)
        elif key == DISCARD:
            self._discard("as you asked")
        elif key == QUIT:
            self._say("End the episode first, with S, F or D.")

    def _watch(self, attended: bool) -> None:
        if self._failure:
            raise self._failure
        trouble = self._silence() or self._resistance()
        if trouble and not attended:
            raise ZenrigError(trouble)
        if trouble != self._reported:
            self._say(f"Trouble: {trouble}" if trouble else "All is well again.")
            self._reported = trouble
        if not self._open:
            return
        lasted_s = self._robot.now_s - self._open.began_s
        if trouble:
            self._end(success=False)
        elif self._duration_s and lasted_s >= self._duration_s:
            self._end(success=True)
        elif lasted_s >= MAX_DURATION_S or self._open.size_bytes > ROOM_BYTES:
            self._say("The episode is as long as one can be. If it was a success, `zenrig demos mark` it.")
            self._end(success=False)

    def _end(self, success: bool) -> None:
        recorder, self._open = self._open, None
        try:
            episode = recorder and recorder.episode(success)
        except ZenrigError as error:
            self._say(f"Discarded: {error}.")
            return
        if episode:
            self._kept += 1
            self._keep(episode)

    def _discard(self, why: str) -> None:
        if self._open:
            self._open = None
            self._say(f"Discarded: {why}.")

    def _hear_joints(self, state: JointState) -> None:
        self._heard_s[ARM], self._powered = state.stamp_s, state.powered
        if self._open:
            self._open.hear_joints(state)

    def _hear_frame(self, frame: CameraFrame) -> None:
        if frame.camera in self._heard_s:
            self._heard_s[frame.camera] = frame.stamp_s
        if self._open:
            self._open.hear_frame(frame)

    def _silence(self) -> str:
        oldest_s = self._robot.now_s - SILENT_S - 1 / self._plan.facts.rate_hz
        for stream, heard_s in self._heard_s.items():
            if heard_s < oldest_s:
                what = "the arm sends no joint readings" if stream == ARM else f"{stream} sends no frames"
                return f"{what}; `zenrig status` may say why"
        return ""

    def _resistance(self) -> str:
        """Torque is never cut from here: `zenrig release` does that, once the person holds the arm."""
        if self._plan.facts.source != "hand" or not self._powered:
            return ""
        return (
            "the arm holds its pose, and must be limp to be guided; "
            "run `zenrig down`, `zenrig release ROBOT` and `zenrig up ROBOT`"
        )
