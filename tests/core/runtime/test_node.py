import asyncio
import gc

import pytest
from rig import Rig
from zenrig import (
    ConfigError,
    Input,
    JobError,
    Message,
    Node,
    Output,
    Record,
    Topic,
    Velocity,
    every,
    on,
    topics,
)
from zenrig.core.robot import read_robot
from zenrig.core.runtime.lockstep import NodeCrashed
from zenrig.core.runtime.stack import assemble


class Number(Message):
    value: float


NUMBER = Topic("test/number", Number, latched=True, stale_s=0.5)


def run(node, duration_s=1.0, seed=0):
    rig = Rig(nodes=[], extra={"node": node}, seed=seed)
    heard = rig.collect(NUMBER)
    rig.run(duration_s)
    return rig, heard


def test_timers_keep_their_period_and_the_seed_decides_the_randomness():
    class Dice(Node):
        number = Output(NUMBER)

        @every(0.25)
        def throw(self):
            self.number.publish(Number(value=self.rng.random()))

    first, again, other = (run(Dice, seed=seed)[1] for seed in (1, 1, 2))
    assert [(m.stamp_s, m.sender) for m in first] == [(0.25 * n, ("node", 0, n)) for n in range(1, 5)]
    assert first == again != other


@pytest.mark.parametrize(("offset_s", "fresh_for_s"), [(0, 0.5), (-0.3, 0.2), (-2, None), (3600, 0.5)])
def test_an_input_goes_stale_by_capture_time_and_a_future_stamp_does_not_help(offset_s, fresh_for_s):
    class Reader(Node):
        number = Input(NUMBER)

        @every(0.01)
        def look(self):
            if self.number.fresh:
                fresh_at_s.append(self.now_s - 5)

    fresh_at_s = []
    rig, _ = run(Reader, 5.0)
    rig.publish(NUMBER, Number(value=1, stamp_s=5 + offset_s))
    rig.run(2.0)
    assert max(fresh_at_s, default=None) == pytest.approx(fresh_for_s, abs=0.011)


def test_a_late_subscriber_gets_a_latched_message():
    class Late(Node):
        async def start(self):
            await self.sleep(1)
            inbox = self.listen(NUMBER)
            got.append(await self.until(lambda: inbox.latest, 0.1))

    got = []
    rig, _ = run(Late, 0.5)
    rig.publish(NUMBER, Number(value=1))
    rig.run(1)
    assert got == [True]


def test_a_bad_output_is_counted_and_the_node_lives_on():
    class Clumsy(Node):
        number = Output(NUMBER)

        @every(0.25)
        def speak(self):
            value = float("nan") if self.now_s == 0.25 else 1.0
            self.number.publish(Velocity() if self.now_s == 0.5 else Number(value=value))

    rig, heard = run(Clumsy)
    assert len(heard) == 2
    assert "test/number: value" in rig.rejected[0] and "expected Number, got Velocity" in rig.rejected[1]


def test_off_loop_work_takes_its_declared_time_and_reports_errors():
    class Slow(Node):
        async def start(self):
            self.publish(NUMBER, await self.off_loop(lambda: Number(value=7), Number, takes_s=0.4))
            for work in (lambda: 1 / 0, object):
                with pytest.raises(JobError):
                    await self.off_loop(work)
            self.publish(NUMBER, Number(value=8))

    assert [(m.stamp_s, m.value) for m in run(Slow)[1]] == [(0.4, 7), (0.4, 8)]


def test_what_a_node_remembers_survives_its_restart():
    class Lives(Record):
        count: int

    class Cat(Node):
        async def start(self):
            lives = await self.recall("lives", Lives) or Lives(count=0)
            await self.remember("lives", Lives(count=lives.count + 1))
            self.publish(NUMBER, Number(value=lives.count + 10 * self.restarts))

    rig, heard = run(Cat)
    rig.kill("node")
    rig.launch("node")
    rig.run(1)
    assert [m.value for m in heard] == [0, 11]


def test_a_cancelled_sequence_cleans_up_at_once():
    class Patient(Node):
        async def start(self):
            task = self.spawn(self.linger())
            await self.sleep(0.3)
            task.cancel()

        async def linger(self):
            try:
                await self.sleep(100)
            finally:
                self.publish(NUMBER, Number(value=0))

    assert [m.stamp_s for m in run(Patient)[1]] == [0.3]


def test_asyncio_and_endless_echoes_are_named():
    class Foreign(Node):
        async def start(self):
            await asyncio.sleep(0)

    class Echo(Node):
        def start(self):
            self.publish(NUMBER, Number(value=0))

        @on(NUMBER)
        def repeat(self, number):
            self.publish(NUMBER, number)

    with pytest.raises(NodeCrashed, match="not asyncio"):
        run(Foreign)
    with pytest.raises(NodeCrashed, match="without end"):
        run(Echo)


def test_no_brain_can_read_the_simulators_truth():
    class Cheat(Node):
        truth = Input(topics.SIM_STATE)

    with pytest.raises(ConfigError, match="Cheat may not read sim/state"):
        run(Cheat)
    blueprints = assemble(read_robot("rover")).blueprints.values()
    parts = [part.part_class for node in blueprints for part in (node, *node.drivers.values())]
    seeing = {part.__module__ for part in parts if part.sees_truth}
    assert {module for module in seeing if not module.startswith("zenrig.hal.sim.")} == {
        "zenrig.nodes.simulator"
    }


def test_a_sequence_that_nothing_would_begin_again_never_dies_in_silence():
    class Looping(Node):
        async def start(self):
            await self.sleep(0.5)
            self.publish(NUMBER, Number(value=float("nan")))

    with pytest.raises(NodeCrashed, match="finite"):
        run(Looping)


def test_an_error_in_a_condition_is_raised_at_its_await():
    class Careless(Node):
        async def start(self):
            with pytest.raises(ZeroDivisionError):
                await self.until(lambda: 0 / (self.now_s < 0.5), timeout_s=0.5)
            self.publish(NUMBER, Number(value=1))

    assert len(run(Careless)[1]) == 1


def test_a_killed_node_sends_nothing_when_python_collects_its_sequences():
    class LastWord(Node):
        number = Output(NUMBER)

        async def start(self):
            try:
                await self.sleep(60)
            finally:
                self.number.publish(Number(value=1))

    rig, heard = run(LastWord)
    rig.kill("node")
    gc.collect()
    rig.run(1.0)
    assert not heard
