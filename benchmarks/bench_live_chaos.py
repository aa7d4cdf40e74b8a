"""Seeded faults in a new live stack each. `python benchmarks/bench_live_chaos.py SEED...` repeats some.

Signals are real. Faults of messages, and loops that hang, are patched into the nodes before they are forked.
"""

import math
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from chaos_faults import BRISK, TURNS, VITAL, Result, Survey, figures, mission
from harness import Measure
from live_run import ready_status, wait_for
from threadpoolctl import threadpool_limits
from zenrig.core.errors import GoalFailed
from zenrig.core.messages import topics
from zenrig.core.messages.topic import Topic
from zenrig.core.runtime.goals import CLIENT_SILENCE_S, SERVER_SILENCE_S
from zenrig.core.runtime.home import RunFolder
from zenrig.core.runtime.host import Host
from zenrig.core.runtime.live import Live
from zenrig.core.runtime.stack import Stack
from zenrig.core.runtime.supervisor import Supervisor
from zenrig.core.skills.base import estop
from zenrig.core.skills.client import Connection, join_bus
from zenrig.core.skills.registry import Operator
from zenrig.tools.scenarios.faults import ALL, SUPERVISOR, Fault
from zenrig.tools.scenarios.safety_judge import SafetyJudge
from zenrig.tools.scenarios.tampering import TAMPERING, Tamperer
from zenrig.tools.scenarios.trial import JUDGES, RECOVER_S, SETTLE_S, draw_layout
from zenrig.tools.workers import Lost, spread

SEEDS = range(int(os.environ.get("ZENRIG_SEEDS", 100)))
LAYOUT_SEEDS = 25
LEAD_S = 0.3  # the earliest that an e-stop comes before its fault
TRUTH_S = 0.1  # for the judge, on its own thread, to have seen the end of a step
FORK = multiprocessing.get_context("fork")

_survey = cache(Survey.of)


def run(data: Path) -> Iterator[Measure]:
    results = []
    for result in trials(SEEDS, jobs=(os.cpu_count() or 1) + 1):
        results.append(result)
        if result.reason:
            print(f"{result}\n  python benchmarks/bench_live_chaos.py {result.seed}", flush=True)
    yield from figures(results, "live", 100)


def trials(seeds: Iterable[int], jobs: int = 1) -> Iterator[Result]:
    with threadpool_limits(1):
        draws = [(seed, TURNS[seed % len(TURNS)], _draw(seed)) for seed in seeds]
        yield from spread(lambda draw: trial(*draw), draws, jobs)


def trial(seed: int, name: str, faults: list[Fault]) -> Result:
    """In a process of its own, since one that has opened a Zenoh session can't fork a stack.

    A live mission may be over before the drawn moment. The next try then has the fault earlier.
    """

    def play(share: float) -> Result | None:
        with ExitStack() as undo:
            return _LiveTrial(seed, name, faults, undo).play(share * min(fault.at_s for fault in faults))

    for share in (1.0, 0.5, 0.0):
        (result,) = spread(play, [share], jobs=2)
        if result:
            return Result(seed, name, faults, result.cause) if isinstance(result, Lost) else result
    return Result(seed, name, faults, "the robot did not move")


def _draw(seed: int) -> list[Fault]:
    """As in lock-step, but one in six is the supervisor's. While that is frozen, a node dies too."""
    survey, rng = _survey(TURNS[seed % len(TURNS)], seed // LAYOUT_SEEDS), np.random.default_rng([seed, 1])
    *estops, fault = survey.draw(seed)
    at_s = fault.at_s
    if seed % 21 == 0:  # or too few seeds would hold the whole computer up
        return [*estops, Fault(at_s=at_s, step_clock=ALL, by_s=float(rng.choice((0.8, 4.0))))]
    if seed % 12 == 5:
        node = str(rng.choice(sorted(VITAL & {*survey.scenario.stack.blueprints})))
        return [*estops, Fault(at_s=at_s, kill=node, for_s=2), Fault(at_s=at_s, hang=SUPERVISOR, for_s=2)]
    if seed % 6 == 5 or fault.kill == SUPERVISOR:  # a dead stack takes no e-stop, so that comes first
        early = [Fault(at_s=max(at_s - LEAD_S, 0), estop="chaos")] if rng.random() < 0.5 else []
        return [*early, Fault(at_s=at_s, kill=SUPERVISOR, for_s=1)]
    return [*estops, Fault(at_s=at_s, kill=fault.kill) if fault.kill else fault]


class _Onlooker:
    """What a judge needs of a runner, from the bus."""

    def __init__(self, stack: Stack, folder: RunFolder) -> None:
        self.setup, (self._bus, _) = stack.setup, join_bus(folder)
        self._watchers = defaultdict[Topic[Any], list[Callable[[Any], object]]](list)
        self._topics: dict[str, Topic[Any]] = {}
        self.close = self._bus.close

    @property
    def now_s(self) -> float:
        return time.monotonic()

    def watch(self, topic: Topic[Any], watcher: Callable[[Any], object]) -> None:
        if topic not in self._watchers:
            self._topics[topic.name] = topic
            self._bus.listen(topic, 4096)
        self._watchers[topic].append(watcher)

    def run(self, duration_s: float, until: Callable[[], object] = bool) -> bool:
        end_s = self.now_s + duration_s
        while True:
            for _, name, sample in self._bus.take():
                if packet := self._bus.unpack(name, sample):
                    message = self._topics[name].decode(packet)
                    for watcher in self._watchers[self._topics[name]]:
                        watcher(message)
            if (met := bool(until())) or self.now_s >= end_s:
                return met
            time.sleep(min(0.02, max(0.0, end_s - self.now_s)))


class _LiveTrial:
    def __init__(self, seed: int, name: str, faults: list[Fault], undo: ExitStack) -> None:
        self._result, self._undo = Result(seed, name, faults, ""), undo
        self._scenario, self._fault = mission(name), faults[-1]
        setup, self._steps = draw_layout(self._scenario, seed // LAYOUT_SEEDS)
        self._stack, self._folder = Stack(setup, self._scenario.stack.blueprints), RunFolder(name)
        self._by_signal = seed % 2 == 1 or self._fault.hang == SUPERVISOR  # else a hang is in the node's loop
        self._begins_s = FORK.RawValue("d", math.inf)  # of the fault, on the monotonic clock
        self._injected: list[Fault] = []
        self._complaints: list[str] = []
        os.environ["ZENRIG_HOME"] = undo.enter_context(tempfile.TemporaryDirectory())
        self._patch_nodes(seed)

    def play(self, after_s: float) -> Result | None:
        """The faults begin as soon after that as the robot truly moves. None: it did not."""
        result, undo = self._result, self._undo
        start_first, start_second = self._fork_supervisor(), self._fork_supervisor()
        start_first()
        undo.callback(shutil.rmtree, self._folder.scratch, ignore_errors=True)
        self._onlooker = onlooker = undo.enter_context(closing(_Onlooker(self._stack, self._folder)))
        self._judge = judge = JUDGES[self._stack.setup.robot.kind](onlooker, self._scenario.settings.success)
        self._safety = safety = SafetyJudge(self._stack.setup, onlooker.watch, self._lives)
        self._robot = undo.enter_context(Connection(self._folder, "person"))
        self._robot.read(topics.SAFETY)
        steps = self._robot.begin(self._follow_steps).outcome
        onlooker.run(after_s, steps.done)
        onlooker.run(self._scenario.settings.timeout_s, lambda: steps.done() or self._is_moving())
        if steps.done() or not self._is_moving():
            return None
        self._inject()
        if not onlooker.run(self._scenario.settings.timeout_s, steps.done):
            self._complaints.append("a step timed out")
        onlooker.run(self._recovery_s())
        onlooker.run(SERVER_SILENCE_S + CLIENT_SILENCE_S, lambda: not safety.goals.unfinished(onlooker.now_s))
        if self._fault.kill != SUPERVISOR:
            self._check_nodes()
            onlooker.run(SETTLE_S, judge.is_still)
        result.contacts, result.safety = judge.contacts, safety.verdict(self._injected, onlooker.now_s)
        if self._fault.kill == SUPERVISOR:
            start_second()
            with Connection(self._folder, "person") as robot:
                if result.safety.latched and not robot.read(topics.SAFETY).latch:
                    result.safety.latch.append("the next stack had no latch")
        result.reason = "; ".join((*self._complaints, *judge.complaints(), *result.safety.complaints))
        return result

    def _fork_supervisor(self) -> Callable[[], None]:
        """Gives the call that starts its stack, and waits until that is ready."""
        attendant: Any = SimpleNamespace(companions={}, say=lambda *_: None, describe=dict, announce=id)
        word = FORK.Semaphore(0)
        process = FORK.Process(
            target=lambda: word.acquire() and Supervisor(self._stack, self._folder.name, attendant).run()
        )
        process.start()
        self._undo.callback(process.join)
        self._undo.callback(process.terminate)

        def start() -> None:
            word.release()
            wait_for(lambda: (status := ready_status()) and status["pid"] == process.pid, 0.02)

        return start

    def _patch_nodes(self, seed: int) -> None:
        fault, receive, loop, tamperers = self._fault, Host.receive, Live.run, dict[Host, Tamperer]()

        def left_s() -> float:
            elapsed_s = time.monotonic() - self._begins_s.value
            return (fault.for_s or 0) - elapsed_s if elapsed_s >= 0 else 0.0

        def tampered_receive(host: Host, now_s: float, parcel: Any) -> None:
            if left_s() <= 0:
                return receive(host, now_s, parcel)
            live: Any = host.runner
            if host not in tamperers:
                rng, reject = np.random.default_rng([seed, *host.name.encode()]), partial(live.reject, host)
                tamperers[host] = Tamperer(fault, rng, partial(_later, live), reject)
            tamperers[host](parcel, now_s, lambda arrival: receive(host, time.monotonic(), arrival))

        def faulty_loop(live: Live, host: Host, heartbeat: Callable[[], object]) -> None:
            def beat_on() -> None:
                with suppress(OSError):
                    heartbeat()

            def hang() -> None:
                wait_for(lambda: left_s() > 0)
                live.call_soon(lambda _: time.sleep(max(left_s(), 0.0)))

            if host.name == fault.hang and not (self._by_signal or host.incarnation):
                threading.Thread(target=hang, daemon=True).start()
            if fault.kill == SUPERVISOR and host.node.sees_truth and self._begins_s.value == math.inf:
                signal.signal(
                    signal.SIGTERM, signal.SIG_IGN
                )  # the world outlives the stack, until the reaper
                loop(live, host, beat_on)
            else:
                loop(live, host, heartbeat)

        Live.run = faulty_loop  # pyright: ignore
        if fault.kind in TAMPERING and fault.step_clock != ALL:
            Host.receive = tampered_receive  # pyright: ignore

    def _is_moving(self) -> bool:
        return any(part.is_moving(BRISK) for part in self._safety.motions)

    def _inject(self) -> None:
        onlooker, faults = self._onlooker, self._result.faults
        zero_s = onlooker.now_s - min(fault.at_s for fault in faults)
        status = self._folder.read_status() or {}
        pids = {node["name"]: node["pid"] for node in status["nodes"]} | {SUPERVISOR: status["pid"]}
        for fault in sorted(faults, key=lambda fault: (fault.at_s, fault.hang != SUPERVISOR)):
            onlooker.run(zero_s + fault.at_s - onlooker.now_s)
            self._injected.append(fault.model_copy(update={"at_s": onlooker.now_s}))
            if fault is self._fault:
                self._begins_s.value = onlooker.now_s
            if fault.estop:
                self._robot.begin(self._estop)
            elif fault.kill:
                os.kill(pids[fault.kill], signal.SIGKILL)
            elif fault.step_clock == ALL:
                self._suspend([*pids.values()], fault.by_s)
            elif fault.hang and self._by_signal:
                self._suspend([pids[fault.hang]], fault.for_s or 0)

    def _suspend(self, pids: list[int], for_s: float) -> None:
        def signal_all(number: int) -> None:
            for pid in reversed(pids):  # the supervisor first, which is the harder case
                with suppress(ProcessLookupError):
                    os.kill(pid, number)

        signal_all(signal.SIGSTOP)
        threading.Timer(for_s, signal_all, [signal.SIGCONT]).start()

    async def _follow_steps(self, robot: Operator) -> None:
        for step in self._steps:
            try:
                try:
                    result = await step.bind()(robot)
                except GoalFailed as refusal:
                    self._result.refusals.append(f"{step.skill}: {refusal}")
                    if self._fault.kill == SUPERVISOR and self._injected:
                        return
                    await robot.sleep(self._recovery_s())
                else:
                    await robot.sleep(TRUTH_S)
                    self._judge.check_step(step, result)
            except Exception as error:
                self._complaints.append(f"{step.skill}: {error!r}")

    async def _estop(self, robot: Operator) -> None:
        try:
            await estop(robot, "chaos")
        except GoalFailed as error:
            self._complaints.append(f"the e-stop failed: {error}")

    def _recovery_s(self) -> float:
        return max((fault.over_s + RECOVER_S - time.monotonic() for fault in self._injected), default=0.0)

    def _lives(self, life: tuple[str, int]) -> bool:
        nodes = (self._folder.read_status() or {}).get("nodes", ())
        return any((node["name"], node["restarts"]) == life for node in nodes)

    def _check_nodes(self) -> None:
        """All are back, and only a fault's own target was restarted."""
        if not self._onlooker.run(SERVER_SILENCE_S, ready_status):
            self._complaints.append("the stack did not become ready again")
        self._onlooker.run(0.25)  # for a new gate's first status
        targets = {fault.kill or fault.hang for fault in self._injected}
        for node in (self._folder.read_status() or {}).get("nodes", ()):
            if node["restarts"] > (node["name"] in targets):
                self._complaints.append(f"{node['name']} {node['last_exit']['reason']}")


def _later(live: Live, delay_s: float, action: Callable[[], object]) -> None:
    timer = threading.Timer(delay_s, live.call_soon, [lambda _: action()])
    timer.daemon = True
    timer.start()


if __name__ == "__main__":
    failed = False
    for each in trials(map(int, sys.argv[1:])):
        print(each, each.safety, *each.refusals, sep="\n  ", flush=True)
        failed |= bool(each.reason)
    sys.exit(failed)
