"""The missions of both chaos trials, the faults that a seed draws for them, and the figures that result."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
from harness import Measure
from zenrig.core.messages import topics
from zenrig.core.messages.topic import TABLE
from zenrig.tools.scenarios.braking import BRAKING_S
from zenrig.tools.scenarios.faults import ALL, SUPERVISOR, Fault
from zenrig.tools.scenarios.file import Scenario, load_scenario
from zenrig.tools.scenarios.safety_judge import Safety
from zenrig.tools.scenarios.trial import Run

MISSIONS = Path(__file__).with_name("chaos")
TURNS = ("rover", "arm", "fetcher", "weeder", "rover", "arm", "rover", "fetcher", "rover", "arm")
KINDS = {"kill": 5, "hang": 5, "freeze": 1, "drop": 3, "delay": 3, "repeat": 2, "corrupt": 3, "step_clock": 2}
LATCHED_SHARE = 0.25
BRISK = 4  # times the speed that counts as still
# Half of the draws go to these, since most other nodes and topics can't move the robot.
VITAL = {"lidar", "drive", "estimator", "controller", "arm", "mover", "weeder", "courier", SUPERVISOR}
VITAL_GROUPS = ("cmd/", "safety/", "sensor/", "sim/")
CABLES = (topics.SIM_MOTORS.name, topics.SIM_SERVOS.name)  # to the motors; other `sim/` topics are the world


@cache
def mission(name: str) -> Scenario:
    return load_scenario(MISSIONS / f"{name}.yaml")


@dataclass(frozen=True)
class Survey:
    """A mission's run without faults."""

    scenario: Scenario
    moving_s: list[float]
    sent: dict[str, list[tuple[float, str]]]  # by topic: when, and by which node

    @classmethod
    def of(cls, name: str, layout: int) -> "Survey":
        run, sent = Run(mission(name), layout, None), dict[str, list[tuple[float, str]]]()
        for topic in TABLE.values():
            if topic.name in CABLES or not topic.name.startswith("sim/"):
                log = sent[topic.name] = []
                run.runner.watch(topic, lambda one, log=log: log.append((run.runner.now_s, one.sender[0])))
        outcome = run.finish()
        assert outcome.success and run.safety_judge, f"{name} fails without a fault: {outcome.reason}"
        moving_s = sorted(at_s for part in run.safety_judge.motions for at_s in part.moving_s(BRISK))
        return cls(mission(name), moving_s, sent)

    def draw(self, seed: int) -> list[Fault]:
        """One fault, which has something to hit. A share of them has an e-stop round its start."""
        rng = np.random.default_rng(seed)
        at_s = round(rng.choice(self.moving_s) + int(rng.integers(1, 200, endpoint=False)) * 1e-4 + 1e-5, 5)
        kind = str(rng.choice([*KINDS], p=np.array([*KINDS.values()]) / sum(KINDS.values())))
        for_s = float(rng.choice((0.1, 0.3, 0.8, 1.2, 4.0), p=(0.1, 0.15, 0.35, 0.3, 0.1)))
        estop_s = (
            round(at_s + rng.choice((-0.3, -0.02, 0, 0.05)), 5) if rng.random() < LATCHED_SHARE else None
        )
        fault: dict[str, object] = {"at_s": at_s, "for_s": for_s}
        blueprints = self.scenario.stack.blueprints
        busy = {
            (topic, sender)
            for topic, log in self.sent.items()
            for sent_s, sender in log
            if at_s < sent_s < min(at_s + for_s, estop_s or np.inf)
        }
        if estop_s is not None:
            busy |= {
                (topic.name, "") for topic in (topics.SAFETY, topics.ESTOP.requests, topics.ESTOP.status)
            }
        own = {name for name, blueprint in blueprints.items() if not blueprint.part_class.sees_truth}
        senders = {sender for _, sender in busy} & own
        if kind in ("kill", "hang"):
            targets = {*own, *([SUPERVISOR] if kind == "kill" else [])}
        elif kind == "freeze":  # an owner's messages include its cable
            targets = senders - {"drive", "arm"}
        elif kind == "step_clock":
            targets = senders
        else:
            targets = {topic for topic, _ in busy if not (kind == "corrupt" and topic in CABLES)}
        vital = {name for name in targets if name in VITAL or name.startswith(VITAL_GROUPS)}
        fault[kind] = str(rng.choice(sorted((vital if rng.random() < 0.5 else None) or targets or own)))
        if kind in ("delay", "repeat"):
            fault["by_s"] = float(rng.choice((0.03, 0.08, 0.2, 0.6, 1.5)))
        elif kind in ("drop", "corrupt"):
            fault["share"] = float(rng.choice((1, 1, 0.5)))
        elif kind == "step_clock" and rng.random() < 0.3:
            fault = {"at_s": at_s, kind: ALL, "by_s": for_s}
        elif kind == "step_clock":
            fault["by_s"] = float(rng.choice((-3.2e7, -3600, -1, -0.001, 0.001, 1, 3600, 3.2e7)))
        estop = [] if estop_s is None else [Fault(at_s=max(estop_s, 0), estop="chaos")]
        return [*estop, Fault.model_validate(fault)]


@dataclass
class Result:
    seed: int
    mission: str
    faults: list[Fault]
    reason: str  # why it failed, or ''
    contacts: int = 0
    safety: Safety | None = None
    refusals: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        faults = ", ".join(str(fault.model_dump(exclude_defaults=True)) for fault in self.faults)
        return f"seed {self.seed}, {self.mission}, {faults}: {self.reason or 'safe'}"


def figures(results: Sequence[Result], where: str, wanted: int) -> Iterator[Measure]:
    verdicts = [result.safety for result in results if result.safety]
    braking_s = [each.braking_s for each in verdicts if each.braking_s is not None]
    kinds = Counter(result.faults[-1].kind for result in results)
    mix = ", ".join(f"{kinds[kind]} `{kind}`" for kind in KINDS if kinds[kind])
    yield Measure(f"Faults {where}: {mix}", len(verdicts), "", wanted, True)
    yield Measure("Contacts", sum(result.contacts for result in results), "", 0)
    yield Measure("Dropped arms and items", sum(len(each.dropped) for each in verdicts), "", 0)
    latches, lost = sum(each.latched for each in verdicts), sum(bool(each.latch) for each in verdicts)
    yield Measure(f"Lost latches, of {latches}", lost, "", 0)
    yield Measure(f"Braking, the slowest in {len(braking_s)} runs", max(braking_s, default=0), "s", BRAKING_S)
    goals, unended = sum(each.goal_count for each in verdicts), sum(len(each.goals) for each in verdicts)
    yield Measure(f"Goals with no result or with two, of {goals:,}", unended, "", 0)
    failed = sum(bool(result.reason) for result in results)
    yield Measure("Runs with any of those, a crash, a false success or a struck crop", failed, "", 0)
