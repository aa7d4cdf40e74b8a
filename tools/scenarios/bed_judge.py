"""Judges a weeder: as a base, and by what it did to the bed."""

from ...core.bed import CropBed
from ...core.messages import topics
from ...core.messages.simulation import SimArm
from ...core.runtime.lockstep import LockStep
from .bed_tally import BedTally
from .floor_judge import FloorJudge
from .progress import Progress, contact_rule
from .success import Success


class BedJudge(FloorJudge):
    def __init__(self, runner: LockStep, wanted: Success) -> None:
        super().__init__(runner, wanted)
        self.tally, self._arm_contacts = BedTally(runner.setup, self._world.scene.bed or CropBed()), 0
        runner.watch(topics.SIM_STATE, self.tally.see_base)
        runner.watch(topics.SIM_ARM, self._observe_arm)

    @property
    def contacts(self) -> int:
        return super().contacts + self._arm_contacts + int(self.tally.crops_flattened.sum())

    def complaints(self) -> list[str]:
        reasons, figures = super().complaints(), self.tally.figures()
        if figures.crops_struck:
            reasons.append(f"it struck {figures.crops_struck} of the crops")
        if figures.reachable_struck < self._wanted.weeds_struck * figures.reachable:
            reasons.append(
                f"it struck only {figures.reachable_struck} of {figures.reachable} reachable weeds"
            )
        return reasons

    def progress(self) -> Progress:
        figures = self.tally.figures()
        due = self._wanted.weeds_struck * figures.reachable
        goals = (min(figures.reachable_struck / due, 1.0),) if due else ()
        return super().progress().joined(Progress(goals, (contact_rule(figures.crops_struck, 0),)))

    def _observe_arm(self, truth: SimArm) -> None:
        self._arm_contacts = truth.contacts
        self.tally.see_arm(truth)
