"""Calibrates an arm's cameras, keeps the results, and publishes those in use."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from ..core.arm.planning import NoPlan, plan
from ..core.calibration.camera import calibrate_camera, verify_by_poses
from ..core.calibration.finding import find_target
from ..core.calibration.ledger import Entry, Ledger, check_finding
from ..core.calibration.quality import PoorSet, describe
from ..core.calibration.targets import usual_target
from ..core.calibration.tour import POSES, Tour
from ..core.errors import ConfigError, GoalFailed, JobError, unknown_name
from ..core.messages import topics
from ..core.messages.arm import Held, JointState, Move, Step
from ..core.messages.calibration import (
    Amend,
    Calibrate,
    Finding,
    Findings,
    Sample,
    Sampled,
    TakeSample,
    Target,
    TargetWanted,
)
from ..core.messages.message import Origin
from ..core.messages.perception import Calibration, CameraCalibration, CameraFrame, Look
from ..core.runtime.arm_job import ArmJobNode
from ..core.runtime.goals import Progress
from ..core.runtime.ports import Output, serve
from ..core.runtime.setup import Setup

STILL_RAD, STILL_S = 0.002, 0.1  # a little over one tick of a 12-bit encoder
PATIENCE_S = 3.0


class Calibrator(ArmJobNode):
    """It listens to the arm and the cameras only from its first goal on, and so costs nothing until then."""

    calibration = Output(topics.CALIBRATION)
    wanted = Output(topics.TARGET_WANTED)
    looks = Output(topics.LOOK)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        if not setup.robot.arm:
            raise ConfigError("the calibrator node needs the robot's `arm` section")

    async def start(self) -> None:
        self.ledgers, self.busy = {"current": Ledger(), "previous": Ledger()}, True
        self.wanted.publish(TargetWanted())
        for name in self.ledgers:
            try:
                self.ledgers[name] = await self.recall(name, Ledger, durable=True) or Ledger()
            except JobError as error:
                self.warn(f"the {name} calibration can't be read, and is not used: {error}")
        for name in sorted(self.ledgers["current"].entries.keys() - self._in_use()):
            self.warn(
                f"{name} changed in the robot file, so its calibration is set aside; calibrate it again"
            )
        self._announce()

    @serve(topics.CALIBRATE)
    async def calibrate(self, request: Calibrate, progress: Progress) -> Findings:
        return await self.job(partial(self._calibrate, request, progress), request.origin)

    async def _calibrate(self, request: Calibrate, progress: Progress) -> Findings:
        every = list(self.robot.cameras) if request.camera is None else []
        findings: dict[str, Finding] = {}
        for name in every or [self._camera(request.camera)]:
            try:
                camera, samples = await self._tour(name, request, progress)
                solve = partial(verify_by_poses if request.verify else calibrate_camera, camera, samples)
                findings[name] = await self.off_loop(solve, Finding)
            except (PoorSet, JobError) as refusal:
                done = f" Done before it: {', '.join(findings)}." if findings else ""
                raise GoalFailed(f"{name}: {refusal}. Its calibration is unchanged.{done}") from None
            if not request.verify:
                await self._keep(name, findings[name])
        return Findings(cameras=findings)

    @serve(topics.TAKE_SAMPLE)
    async def take_sample(self, request: TakeSample, _progress: Progress) -> Sampled:
        name = self._camera(request.camera)
        try:
            return await self._sample(name, self._ask_for_target(name, request.target, request.on_table))
        finally:
            self.wanted.publish(TargetWanted())

    @serve(topics.AMEND_CALIBRATION)
    async def amend(self, request: Amend, _progress: Progress) -> Findings:
        await self.until(lambda: not self.busy)
        if request.action == "keep" and request.finding:
            await self._keep(self._camera(request.camera), request.finding)
        elif request.action == "restore":
            name = self._camera(request.camera)
            current, previous = self._entry("current", name), self._entry("previous", name)
            if previous.camera != self.robot.cameras[name] if previous else not current:
                raise GoalFailed(f"{name} has no earlier calibration that fits its entry in the robot file")
            await self._store(name, current=previous, previous=current)
        return Findings(cameras=self._in_use())

    async def _tour(self, name: str, request: Calibrate, progress: Progress) -> tuple[Sampled, list[Sample]]:
        model, target = self.arm_model, self._ask_for_target(name, request.target)
        try:
            camera = await self._sample(name, target)
            tour = Tour(model, camera, target)
            if tour.card:  # this clamps the card; open fingers would also hide it
                await self.call(topics.MOVE, Move(steps=(Step(grip=True),), origin=request.origin))
            while True:
                progress(f"{name}: the target was seen in {len(tour.samples)} of {POSES} poses")
                choices = tour.choices(np.array(self._joints().q_rad), self.rng)
                if (q := await self._go_to_first(choices, tour.card, request.origin)) is None:
                    break
                tour.add(q, (await self._sample(name, target)).sample)
            await self._go_to_first([np.array(model.spec.home_rad)], tour.card, request.origin)
        finally:
            self.wanted.publish(TargetWanted())
        if not tour.samples:
            where = "on the table before the arm" if camera.on_wrist else "on the hand"
            advice = f"put it {where}, check the camera's place in the robot file, or try --manual"
            raise PoorSet(f"no {target.kind} target was seen; {advice}")
        return camera, tour.samples

    async def _go_to_first(
        self, postures: Iterable[np.ndarray], held: Held | None, origin: Origin
    ) -> np.ndarray | None:
        """The first that has a free path. A motion that still fails was stopped, and ends the goal."""
        for q in postures:
            state, world = self._joints(), self.listen(topics.THINGS).latest
            steps = (Step(q_rad=q.tolist(), held=held),)
            try:
                plan(
                    self.arm_model, state.q_rad, state.width_m, steps, world.things if world else (), self.rng
                )
            except NoPlan:
                await self.sleep(0.001)  # so that no step is long
                continue
            await self.call(topics.MOVE, Move(steps=steps, origin=origin))
            return q
        return None

    def _ask_for_target(self, name: str, target: Target | None, on_table: bool = False) -> Target:
        on_wrist = self.robot.cameras[name].on == "tool"
        target = target or usual_target(on_wrist)
        self.wanted.publish(TargetWanted(target=target, on="table" if on_wrist or on_table else "tool"))
        return target

    async def _sample(self, name: str, target: Target) -> Sampled:
        """The joints must read the same before and after the frame, so its exact time is of no matter."""
        joints, chain = self.listen(topics.JOINTS), self.arm_model.chain
        self.listen(topics.THINGS)  # it has then arrived by the time of the first motion
        await self.until(lambda: joints.fresh and not self.busy, PATIENCE_S)
        deadline_s = self.now_s + PATIENCE_S
        while self.now_s < deadline_s:
            before = np.array(self._joints().q_rad)
            await self.sleep(STILL_S)
            if np.abs(self._joints().q_rad - before).max() < STILL_RAD:
                frame = await self._look(name)
                if np.abs((q := np.array(self._joints().q_rad)) - before).max() < STILL_RAD:
                    break
        else:
            raise GoalFailed(f"the arm did not stand still for {PATIENCE_S:g} s")
        spec, view = self.robot.cameras[name], find_target(frame.rgb, target)
        known = finding.calibration if (finding := self._in_use().get(name)) else CameraCalibration()
        nominal = tuple(map(tuple, spec.mount_from_optical().tolist()))
        return Sampled(
            camera=name,
            on_wrist=spec.on == "tool",
            sample=view and Sample(view=view, base_from_tool=chain.fk(q), jacobian=chain.jacobian(q)),
            base_from_tool=chain.fk(q),
            intrinsics=known.intrinsics or frame.intrinsics,
            has_depth=frame.depth_m is not None,
            size_px=(frame.rgb.shape[1], frame.rgb.shape[0]),
            calibration=known.model_copy(update={"mount_from_optical": known.mount_from_optical or nominal}),
            table_z_m=self.arm_model.spec.table_z_m,
        )

    async def _look(self, name: str) -> CameraFrame:
        frames, asked_s = self.listen(topics.CAMERAS), self.now_s

        def arrived() -> CameraFrame | None:
            return (
                frame
                if (frame := frames.fresh) and frame.camera == name and frame.stamp_s > asked_s
                else None
            )

        while self.now_s < asked_s + PATIENCE_S:
            self.looks.publish(Look(camera=name))
            if await self.until(arrived, 0.5) and (frame := arrived()):
                return frame
        raise GoalFailed(f"the camera {name} gave no frame in {PATIENCE_S:g} s; see `zenrig status`")

    def _joints(self) -> JointState:
        state = self.listen(topics.JOINTS).fresh
        if not state or len(state.q_rad) != len(self.arm_model.spec.home_rad):
            raise GoalFailed("the arm does not report its joints; see `zenrig status`")
        return state

    def _camera(self, name: str | None) -> str:
        cameras = self.robot.cameras
        if name is None and len(cameras) != 1:
            raise GoalFailed(
                f"name a camera: {', '.join(cameras)}" if cameras else "the robot file has no `cameras`"
            )
        if name is not None and name not in cameras:
            raise GoalFailed(unknown_name("camera", name, cameras))
        return name or next(iter(cameras))

    async def _keep(self, name: str, finding: Finding) -> None:
        check_finding(finding, self.robot.cameras[name])
        await self.until(lambda: not self.busy)
        entry = Entry(camera=self.robot.cameras[name], finding=finding)
        await self._store(
            name, previous=self._entry("current", name) or self._entry("previous", name), current=entry
        )
        self.info(f"{name} is calibrated; {describe(finding.quality)}")

    async def _store(self, camera: str, **entries: Entry | None) -> None:
        """The files are written in the order given. A goal that is cancelled meanwhile does not stop that."""
        failures: list[JobError] = []

        async def write() -> None:
            try:
                for name, entry in entries.items():
                    await self.remember(
                        name, ledger := self.ledgers[name].with_entry(camera, entry), durable=True
                    )
                    self.ledgers[name] = ledger
            except JobError as error:
                failures.append(error)
            self._announce()

        self.busy = True
        self.spawn(write())
        await self.until(lambda: not self.busy)
        if failures:
            raise GoalFailed(f"the calibration can't be stored: {failures[0]}")

    def _entry(self, ledger: str, camera: str) -> Entry | None:
        return self.ledgers[ledger].entries.get(camera)

    def _in_use(self) -> dict[str, Finding]:
        return self.ledgers["current"].valid_for(self.robot.cameras)

    def _announce(self) -> None:
        self.busy = False
        self.calibration.publish(
            Calibration(cameras={name: f.calibration for name, f in self._in_use().items()})
        )
