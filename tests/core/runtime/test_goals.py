import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import Rig
from zenrig import Goal, GoalFailed, Node, Record, serve, topics
from zenrig.core.messages.motion import EStop, Reset
from zenrig.core.runtime.lockstep import NodeCrashed


class Nap(Record):
    duration_s: float


NAP = Goal("test/nap", Nap, Nap)


class Sleeper(Node):
    def start(self):
        self.begun, self.ended_s = 0, []

    @serve(NAP)
    async def nap(self, request, progress):
        self.begun += 1
        if request.duration_s < 0:
            raise GoalFailed("time runs forwards")
        progress("dozing")
        try:
            await self.sleep(1 / (1 / request.duration_s))
        finally:
            self.ended_s.append(self.now_s)
        return request


@pytest.fixture
def rig():
    return Rig(nodes=[], extra={"sleeper": Sleeper})


def test_a_goal_gives_progress_and_then_its_result(rig):
    statuses = rig.collect(NAP.status)
    assert rig.call(NAP, Nap(duration_s=8)) == Nap(duration_s=8)
    assert rig.now_s == 8 and statuses[0].text == "dozing"


def test_a_failure_names_its_reason(rig):
    with pytest.raises(GoalFailed, match="time runs forwards"):
        rig.call(NAP, Nap(duration_s=-1))


def test_a_server_that_raises_answers_before_it_dies(rig):
    statuses = rig.collect(NAP.status)
    with pytest.raises(NodeCrashed):
        rig.call(NAP, Nap(duration_s=0))
    assert statuses[-1].state == "failed" and "ZeroDivisionError" in statuses[-1].text


def test_a_newer_goal_replaces_the_older(rig):
    older = rig.begin(NAP, Nap(duration_s=10))
    rig.run(1)
    rig.call(NAP, Nap(duration_s=1))
    assert "replaced" in str(older[0]) and rig.hosts["sleeper"].node.ended_s == [1, 2]


def test_a_goal_fails_when_its_server_dies(rig):
    rig.at(1.0, lambda: rig.kill("sleeper"))
    with pytest.raises(GoalFailed, match="does not answer"):
        rig.call(NAP, Nap(duration_s=100), timeout_s=7)


def test_a_restarted_server_does_not_begin_the_goal_again(rig):
    rig.at(1.0, lambda: (rig.kill("sleeper"), rig.launch("sleeper")))
    with pytest.raises(GoalFailed, match="sleeper node restarted"):
        rig.call(NAP, Nap(duration_s=100), timeout_s=1.3)
    assert rig.hosts["sleeper"].node.begun == 0


@pytest.mark.parametrize(("end", "by_s"), [("cancel", 2.0), ("die", 3.0)])
def test_the_work_ends_with_its_client(rig, end, by_s):
    rig.begin(NAP, Nap(duration_s=100))
    rig.run(2)
    probe = rig.hosts["probe"]
    rig.kill("probe") if end == "die" else probe.act(rig.now_s, probe.tasks.running[0].cancel)
    rig.run(5)
    assert 2 <= rig.hosts["sleeper"].node.ended_s[0] <= by_s


def test_a_request_that_comes_late_never_runs(rig):
    rig.interceptors["probe"] = lambda parcel: rig.at(rig.now_s + 2, lambda: rig.deliver(parcel))
    with pytest.raises(GoalFailed, match="does not answer"):
        rig.call(NAP, Nap(duration_s=1))
    assert rig.hosts["sleeper"].node.begun == 0


@settings(max_examples=30)
@given(st.integers(0, 2**32))
def test_loss_repeats_and_reordering_give_one_run_and_one_result(seed):
    rig, rng = Rig(nodes=[], extra={"sleeper": Sleeper}), np.random.default_rng(seed)

    def mangle(parcel):
        for _ in range(rng.choice([0, 1, 1, 2, 3])):
            rig.at(rig.now_s + rng.uniform(0, 0.2), lambda: rig.deliver(parcel))

    rig.interceptors |= {"probe": mangle, "sleeper": mangle}
    outcome = rig.begin(NAP, Nap(duration_s=1))
    rig.run(10)
    assert len(outcome) == 1 and rig.hosts["sleeper"].node.begun == 1


def test_an_id_that_is_used_again_runs_again(rig):
    for _ in range(2):
        rig.publish(NAP.requests, NAP.requests.schema(id="button", request=Nap(duration_s=0.1)))
        rig.run(3)
    assert rig.hosts["sleeper"].node.begun == 2


def test_a_repeated_estop_latches_again_right_after_a_reset():
    rig = Rig(nodes=["simulator", "lidar", "drive"])
    statuses = rig.collect(topics.SAFETY)
    for _ in range(2):
        rig.call(topics.RESET, Reset(origin="person"))
        rig.publish(topics.ESTOP.requests, topics.ESTOP.requests.schema(id="button", request=EStop()))
        rig.run(0.1)
        assert statuses[-1].latch


def test_a_server_that_forgets_its_result_fails_the_goal():
    class Forgetful(Node):
        @serve(NAP)
        async def nap(self, request, progress):
            await self.sleep(1)

    with pytest.raises(GoalFailed, match="duration_s"):
        Rig(nodes=[], extra={"forgetful": Forgetful}).call(NAP, Nap(duration_s=1))
