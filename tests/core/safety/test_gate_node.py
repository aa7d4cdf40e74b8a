"""The latch, stop and status of a gate node that has no actuator, on a disk that is slow or fails."""

from dataclasses import dataclass, replace

import pytest
from built_in import setup_of
from figures import altered
from rig import Probe, Rig
from zenrig.core.errors import GoalFailed
from zenrig.core.messages import topics
from zenrig.core.messages.goal import Done
from zenrig.core.messages.interlock import ArmReport
from zenrig.core.messages.motion import DeviceReport, EStop, Halt, HaltRequest, Reset
from zenrig.core.messages.topic import Parcel
from zenrig.core.runtime.blueprint import Blueprint
from zenrig.core.runtime.gate_node import GateNode, StoredLatch
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.runtime.storage import ScratchStorage
from zenrig.core.safety import rules

SIMULATED = setup_of("rover")
REAL = replace(SIMULATED, robot=altered(SIMULATED.robot, lidar={"driver": "ld06"}))
OLD_ESTOP = rules.ESTOP(detail="yesterday")
PERSONS_RESET = Reset(origin="person")


@dataclass
class Notes:
    latch: object = None
    latch_known: bool = False
    commanded_by: object = None
    halt: object = None
    voids: int = 0

    def set_latch(self, latch, now_s):
        self.latch, self.voids = latch, self.voids + 1

    def set_halt(self, halt, now_s):
        self.halt = halt


class Disk(ScratchStorage):
    def __init__(self, latch=None, halt=None, takes_s=0.0):
        super().__init__()
        self.takes_s, self.full, self.writes = takes_s, False, 0
        if latch:
            text = latch if isinstance(latch, str) else StoredLatch(version=1, latch=latch).model_dump_json()
            self.values["gate.latch", True] = text
        if halt:
            self.values["gate.halt", False] = halt if isinstance(halt, str) else halt.model_dump_json()

    def save(self, key, text, durable):
        self.writes += 1
        if self.full:
            raise OSError("no space")
        super().save(key, text, durable)

    @property
    def latch(self):
        return StoredLatch.model_validate_json(self.values["gate.latch", True]).latch


class Bench(Rig):
    def __init__(self, disk=None, restarted=False, setup=SIMULATED):
        self.guard, self.disk = guard, disk = Notes(), disk or Disk()

        class Gate(GateNode):
            def start(self):
                self.keep(guard)

            def act(self):
                self.report(guard.latch, 0.0, 0.0)

            async def off_loop(self, work, returns=None, takes_s=0.0):
                return await super().off_loop(work, returns, disk.takes_s)

        LockStep.__init__(self, setup, {"gate": Blueprint(Gate), "probe": Blueprint(Probe)})
        if restarted:
            self._unstarted.remove(self.hosts["gate"])
            self.kill("gate")
            self.launch("gate")
        self.storage, self.statuses, self.log = disk, self.collect(topics.SAFETY), self.collect(topics.LOG)
        self.run(0.0)

    def within(self, action, after_s=0.0):
        """Call `action` with the node, as one of its steps."""
        self.run(after_s)
        host = self.hosts["gate"]

        async def step():
            action(host.node)

        host.act(self.now_s, step)
        self.run(0.0)

    def logged(self, text):
        return any(text in line.text for line in self.log)


@pytest.mark.parametrize(
    ("stored", "rule"),
    [
        (None, None),
        (OLD_ESTOP, "estop"),
        ("{", "latch_unreadable"),
        ('{"version": 2, "latch": null}', "latch_unreadable"),
    ],
)
def test_no_status_is_published_until_the_stored_latch_is_in_force(stored, rule):
    bench = Bench(Disk(stored, takes_s=1.0))
    bench.within(lambda node: node.act(), 0.5)
    assert not bench.guard.latch_known and not bench.statuses
    bench.run(4.0)
    (status,) = bench.statuses
    assert bench.guard.voids == bool(stored)
    assert (bench.guard.latch_known, status.latch and status.latch.rule, bench.disk.writes) == (True, rule, 0)


@pytest.mark.parametrize(("reason", "cause"), [("", "e-stop"), ("a cat", "e-stop: a cat")])
def test_an_estop_acts_at_once_and_returns_when_it_is_stored(reason, cause):
    bench = Bench(Disk(OLD_ESTOP, takes_s=1.0))
    outcome = bench.begin(topics.ESTOP, EStop(reason=reason))
    bench.run(1.9)
    assert bench.statuses[0].stamp_s == 0 and not outcome
    bench.run(0.2)
    assert outcome == [Done()] and bench.disk.latch.cause == f"a program asked for an {cause}"
    bench.run(5.0)
    assert bench.disk.writes == 1


def test_a_latch_that_cannot_be_stored_holds_and_is_written_each_second_until_it_is():
    bench = Bench()
    bench.disk.full = True
    with pytest.raises(GoalFailed, match=r"in force.*no space"):
        bench.call(topics.ESTOP, EStop())
    bench.run(1.95)
    assert (bench.guard.latch.rule, bench.disk.writes, bench.logged("could not be stored")) == (
        "estop",
        2,
        True,
    )
    bench.disk.full = False
    bench.run(0.1)
    assert bench.disk.latch == bench.guard.latch
    bench.run(3.0)
    assert bench.disk.writes == 3


def test_an_estop_waits_three_seconds_for_the_disk():
    bench = Bench()
    bench.disk.takes_s = 9.0
    with pytest.raises(GoalFailed, match="did not answer in 3 s"):
        bench.call(topics.ESTOP, EStop())


def test_only_a_person_resets_and_hears_if_that_was_not_stored():
    bench = Bench(Disk(OLD_ESTOP))
    with pytest.raises(GoalFailed, match="only a person"):
        bench.call(topics.RESET, Reset())
    assert bench.guard.latch == OLD_ESTOP
    bench.call(topics.RESET, PERSONS_RESET)
    assert bench.guard.latch is bench.disk.latch is bench.statuses[-1].latch is None and bench.logged("reset")
    bench.disk.full = True
    with pytest.raises(GoalFailed, match="may bring it back"):
        bench.call(topics.RESET, PERSONS_RESET)


def test_a_reset_clears_no_latch_that_its_sender_cannot_have_known():
    with pytest.raises(GoalFailed, match="not been read"):
        Bench(Disk(OLD_ESTOP, takes_s=9.0)).call(topics.RESET, PERSONS_RESET)
    bench = Bench(Disk(takes_s=0.5))
    outcome = bench.begin(topics.RESET, PERSONS_RESET)
    bench.call(topics.ESTOP, EStop())
    assert "latched after" in str(outcome[0]) and bench.disk.latch


@pytest.mark.parametrize(
    ("stamp_s", "latched_s", "clears"),
    [(0.1, 0.1, True), (0.1, 0.2, False), (0.1, 0.25, False), (0.1, 99.0, True), (0.0, 0.2, True)],
)
def test_a_reset_that_was_held_up_clears_no_latch_that_came_meanwhile(stamp_s, latched_s, clears):
    """A latch that is dated ahead is from before a reboot. A request without a stamp counts as new."""
    bench = Bench(Disk(altered(OLD_ESTOP, at_s=latched_s)))
    bench.run(0.25)
    asked = topics.RESET.requests.schema(id="late", request=PERSONS_RESET, stamp_s=stamp_s)
    bench.deliver(Parcel(topics.RESET.requests, asked))
    bench.run(0.1)
    assert (bench.guard.latch is None) == clears


@pytest.mark.parametrize(("given_s", "clears"), [(0.1, False), (0.2, True)])
def test_a_repeated_reset_counts_from_when_it_was_given(given_s, clears):
    bench = Bench(Disk(altered(OLD_ESTOP, at_s=0.2)))
    bench.run(0.25)
    bench.begin(topics.RESET, Reset(origin="person", given_s=given_s))
    bench.run(0.1)
    assert (bench.guard.latch is None) == clears


def test_two_early_resets_both_succeed_and_an_estop_after_them_is_stored_last():
    bench = Bench(Disk(OLD_ESTOP, takes_s=0.5))
    outcomes = [bench.begin(topics.RESET, PERSONS_RESET) for _ in range(2)]
    bench.run(0.6)
    bench.call(topics.ESTOP, EStop())
    assert outcomes == [[Done()]] * 2 and bench.disk.latch == bench.guard.latch is not None


def test_a_model_can_only_ask_for_a_reset():
    with pytest.raises(GoalFailed, match="not latched"):
        Bench().call(topics.ASK_RESET, Done())
    bench = Bench(Disk(OLD_ESTOP))
    bench.call(topics.ASK_RESET, Done())
    assert bench.guard.latch and bench.logged("(yesterday); check the robot")


def test_a_stop_waits_for_nothing_but_its_end_waits_for_the_stored_latch():
    bench = Bench(Disk(OLD_ESTOP, takes_s=1.0))
    halt = bench.call(topics.HALT, HaltRequest(action="stop"))
    assert (bench.now_s, halt.action) == (0, "stop")
    with pytest.raises(GoalFailed, match="latched: yesterday"):
        bench.call(topics.HALT, HaltRequest(action="resume"))
    assert bench.guard.halt == halt


def test_each_word_is_shown_and_stored_once():
    bench = Bench()
    for action in ("pause", "resume"):
        halt = bench.call(topics.HALT, HaltRequest(action=action))
        bench.run(0.5)
        assert (
            bench.statuses[-1].halt == halt == Halt.model_validate_json(bench.disk.values["gate.halt", False])
        )
    assert bench.disk.writes == 2
    bench.disk.full = True
    bench.call(topics.HALT, HaltRequest(action="stop"))
    bench.run(0.1)
    assert bench.logged("would lose the stop")


STOP, RESUMED = (Halt(action=action, origin="person", at_s=-1.0) for action in ("stop", "resume"))


@pytest.mark.parametrize(
    ("stored", "restarted", "meanwhile", "then"),
    [
        (STOP, False, None, None),
        (STOP, True, None, ("stop", "person")),
        (None, True, None, None),
        ("{", True, None, ("stop", "program")),
        (STOP, True, "pause", ("stop", "person")),
        (RESUMED, True, "pause", ("pause", "model")),
        (None, True, "pause", ("pause", "model")),
    ],
)
def test_a_halt_outlives_a_restart_of_the_node_and_no_newer_word_weakens_it(
    stored, restarted, meanwhile, then
):
    bench = Bench(Disk(halt=stored, takes_s=0.1), restarted)
    said = meanwhile and bench.call(topics.HALT, HaltRequest(action=meanwhile, origin="model"))
    bench.run(0.5)
    halt = bench.guard.halt
    assert stored == STOP or not said or halt == said
    assert (halt and (halt.action, halt.origin), bench.statuses[-1].halt) == (then, halt)


def test_the_status_comes_on_each_change_and_otherwise_at_its_period():
    bench, stop = Bench(), rules.OBSTACLE_STOP()
    for after_s, why in (
        (0.175, None),
        (0.005, None),
        (0.01, stop),
        (0.01, rules.OBSTACLE_STOP(0.1)),
        (0.01, rules.OBSTACLE_SLOW()),
    ):
        bench.within(lambda node, why=why: node.report(why, 0.1, 0.2), after_s)
    assert [status.stamp_s for status in bench.statuses] == pytest.approx([0, 0.18, 0.19, 0.21])
    assert [stop.at_s for stop in bench.statuses[-1].recent_stops] == [0.19]
    assert [line.text.partition(";")[0] for line in bench.log] == ["stopped: an obstacle is in the way"]
    assert not any(status.latch for status in bench.statuses)


def test_slowing_is_not_logged():
    bench = Bench()
    bench.within(lambda node: node.report(rules.OBSTACLE_SLOW(), 0.1, 0.0))
    assert not bench.log


def test_a_report_without_news_waits_out_its_whole_period():
    bench = Bench()
    reports = bench.collect(topics.ARM_REPORT)
    for after_s in (0.0, 0.075):
        bench.within(lambda node: node.tell(topics.ARM_REPORT, ArmReport(stop=None)), after_s)
    assert len(reports) == 1


def test_the_other_gates_stop_and_latch_are_shown():
    bench = Bench()
    bench.within(lambda node: node.report(None, 0, 0, rules.PAUSED()))
    assert bench.statuses[-1].intervention == rules.PAUSED()
    bench.within(lambda node: node.report(OLD_ESTOP, 0, 0, rules.PAUSED()))
    assert bench.statuses[-1].intervention == bench.statuses[-1].latch == OLD_ESTOP
    bench.guard.latch = rules.NEAR_MISS()
    bench.within(lambda node: node.report(rules.RETREAT(), 0, 0))
    assert bench.statuses[-1].latch == rules.NEAR_MISS()


@pytest.mark.parametrize(("setup", "explained"), [(REAL, True), (SIMULATED, False)])
def test_a_real_drivers_trouble_explains_a_stop(setup, explained):
    bench = Bench(setup=setup)
    bench.publish(topics.DEVICES, DeviceReport(device="lidar", cause="unplugged"))
    bench.within(lambda node: node.report(rules.LIDAR_MISSING(), 0, 0))
    assert ("unplugged" in bench.statuses[-1].intervention.cause) == explained


def test_the_other_gate_is_told_news_at_once_and_nothing_before_the_latch_is_known():
    bench = Bench(Disk(takes_s=1.0))
    reports = bench.collect(topics.ARM_REPORT)

    def tell(after_s, stop=None, **fields):
        bench.within(lambda node: node.tell(topics.ARM_REPORT, ArmReport(stop=stop, **fields)), after_s)

    tell(0.4)
    bench.guard.latch = OLD_ESTOP
    tell(0.1)
    bench.guard.latch = None
    for after_s, stop in (
        (0.5, None),
        (0.07, None),
        (0.01, None),
        (0.01, rules.STOPPED(1)),
        (0.01, rules.STOPPED(2)),
    ):
        tell(after_s, stop)
    tell(0.01, rules.STOPPED(2), claim_s=1.0)
    assert [report.stamp_s for report in reports] == pytest.approx([0.5, 1.0, 1.08, 1.09, 1.11])


def test_an_owner_must_say_how_it_acts():
    with pytest.raises(NotImplementedError):
        GateNode.act(Bench().hosts["gate"].node)
