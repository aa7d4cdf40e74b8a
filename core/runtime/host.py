"""The host runs one node, step by step. Given the same steps, it gives the same outputs.

A step is the start, one message, a tick of the timers, or the result of off-loop work. The three
runners differ only in where the steps come from.
"""

import math
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager
from inspect import iscoroutine
from typing import Any, Protocol

import numpy as np
from pydantic import ValidationError

from ..config import first_problem
from ..errors import ConfigError, SchemaError, in_users_code, unknown_name
from ..messages.goal import Goal
from ..messages.topic import M, Packet, Parcel, Topic
from .blueprint import Blueprint, params_class
from .goals import GoalServer
from .jobs import Job
from .node import Part
from .ports import TRIGGERS, Input, Output, members
from .setup import Setup
from .storage import Storage
from .tasks import Sequence, Task, Tasks, Timer, Wait


class Runner(Protocol):
    """What a host needs from the world outside."""

    @property
    def storage(self) -> Storage: ...

    def subscribe(self, host: "Host", topic: Topic[Any]) -> None: ...

    def advertise(self, host: "Host", topic: Topic[Any]) -> None: ...

    def send(self, host: "Host", parcel: Parcel) -> None: ...

    def start_job(self, host: "Host", job: Job) -> None: ...

    def reject(self, host: "Host", error: SchemaError) -> None:
        """The node tried to make or send a bad message."""


class Recorder(Protocol):
    def attach(self, host: "Host") -> None: ...

    def step(self, now_s: float, kind: str) -> None: ...

    def consumed(self, parcel: Parcel) -> None: ...

    def finished(self, job: int, outcome: Packet | str) -> None: ...

    def output(self, parcel: Parcel) -> None: ...

    def commit(self) -> None: ...

    def drop_step(self) -> None: ...

    def died(self, now_s: float, how: str) -> None: ...


class Host:
    STATE = (  # what a checkpoint holds of it
        *("now_s", "due_s", "rng", "inputs", "outputs", "servers", "troubles", "counter"),
        *("_timers", "_timer_due_s"),
    )

    def __init__(
        self,
        name: str,
        blueprint: Blueprint,
        setup: Setup | None,
        runner: Runner,
        incarnation: int = 0,
        journal: Recorder | None = None,
    ) -> None:
        self.name, self.incarnation, self.runner, self.journal = name, incarnation, runner, journal
        self._setup = setup
        self.now_s = 0.0
        self.due_s = math.inf  # when the node next needs a tick
        self.rng = np.random.default_rng([setup.seed if setup else 0, incarnation, *name.encode()])
        self.tasks = Tasks()
        self.inputs: dict[str, Input[Any]] = {}
        self.outputs: dict[str, Output[Any]] = {}
        self._timers: list[Timer] = []
        self._timer_due_s = math.inf
        self._outcomes: dict[int, Packet | str | None] = {}
        self.servers: list[GoalServer] = []
        self.counter = 0  # of goals and jobs
        self._halted = False
        self.parts: list[Part] = []
        self.troubles: dict[str, str] = {}  # why a device gives no readings, by its name
        self.node = self._build(blueprint)
        if journal:
            journal.attach(self)

    @property
    def setup(self) -> Setup:
        if self._setup is None:
            raise ConfigError(
                "a client has no robot file or map; a skill learns of them through topics and goals"
            )
        return self._setup

    def start(self, now_s: float) -> None:
        if self.journal:
            self.journal.step(now_s, "start")
        self.now_s = now_s
        for timer in self._timers:
            timer.due_s = round(now_s + timer.period_s, 9)
        self._timer_due_s = min((timer.due_s for timer in self._timers), default=math.inf)
        for part in self.parts:
            if sequence := part.start():
                self.tasks.spawn(sequence)
        self._settle()

    def receive(self, now_s: float, parcel: Parcel) -> None:
        if self.journal:
            self.journal.step(now_s, "message")
            self.journal.consumed(parcel)
        self.now_s = now_s
        inbox = self.inputs[parcel.topic.name]
        if not inbox.supersedes(parcel.message):
            inbox.latest, inbox.received_s = parcel.message, now_s
            for handler in inbox.handlers[:]:
                self.handle(handler, parcel.message)
        self._settle()

    def tick(self, now_s: float) -> None:
        if self.journal:
            self.journal.step(now_s, "tick")
        self.now_s, self._timer_due_s = now_s, math.inf
        for timer in self._timers:
            if timer.due_s <= now_s:
                missed = (now_s - timer.due_s) // timer.period_s
                timer.due_s = round(timer.due_s + (missed + 1) * timer.period_s, 9)
                self.handle(timer.handler)
            if timer.due_s < self._timer_due_s:
                self._timer_due_s = timer.due_s
        self._settle()

    def awaits(self, job: Job) -> bool:
        """False once the sequence that began it is cancelled. Safe from any thread."""
        return job.id in self._outcomes

    def finish_job(self, now_s: float, id: int, outcome: Packet | str) -> None:
        if self.journal:
            self.journal.step(now_s, "job")
            self.journal.finished(id, outcome)
        self.now_s = now_s
        if id in self._outcomes:
            self._outcomes[id] = outcome
        self._settle()

    def act(self, now_s: float, action: Callable[[], Any]) -> None:
        """A step on behalf of a program outside. No journal can hold it, so it is for clients only."""
        self.now_s = now_s
        self.handle(action)
        self._settle()

    def halt(self) -> None:
        """Send nothing more. Python runs a dropped sequence's `finally` whenever it collects it."""
        self._halted = True

    @contextmanager
    def muted(self) -> Generator[None]:
        self._halted = True
        yield
        self._halted = False

    def close(self) -> None:
        """The node closes before its drivers, so it can still give them a last command."""
        with ExitStack() as closing:
            closing.callback(self.halt)
            for part in reversed(self.parts):
                closing.callback(part.close)

    def input(self, topic: Topic[M], part: Part) -> Input[M]:
        if topic.name.startswith("sim/"):
            self.check_truth(part, topic.name)
        if topic.name not in self.inputs:
            inbox = self.inputs[topic.name] = Input(topic)
            inbox.host = self
            self.runner.subscribe(self, topic)
        return self.inputs[topic.name]

    def output(self, topic: Topic[M]) -> Output[M]:
        if topic.name not in self.outputs:
            outbox = self.outputs[topic.name] = Output(topic)
            outbox.host = self
            self.runner.advertise(self, topic)
        return self.outputs[topic.name]

    def send(self, parcel: Parcel) -> None:
        if self._halted:
            return
        self.runner.send(self, parcel)
        if self.journal:
            self.journal.output(parcel)

    def check_truth(self, part: Part, what: str) -> None:
        if not part.sees_truth:
            raise ConfigError(f"{type(part).__name__} may not read {what}: that is the simulator's truth")

    def unique_id(self) -> str:
        self.counter += 1
        return f"{self.name}/{self.incarnation}/{self.counter}"

    async def run_job(self, work: Callable[[], Any], returns: Any, takes_s: float) -> Any:
        self.counter += 1
        job = Job(self.counter, work, returns, takes_s)
        self._outcomes[job.id] = None
        self.runner.start_job(self, job)
        try:
            while (outcome := self._outcomes[job.id]) is None:
                await Wait(lambda: self._outcomes[job.id] is not None, math.inf)
            return job.result(outcome)
        finally:
            del self._outcomes[job.id]

    def _build(self, blueprint: Blueprint) -> Any:
        part_class = blueprint.part_class
        part = part_class(self, params_class(part_class)() if blueprint.params is None else blueprint.params)
        self.parts.append(part)
        for name, member in members(part_class).items():
            if isinstance(member, Input):
                setattr(part, name, self.input(member.topic, part))
            elif isinstance(member, Output):
                setattr(part, name, self.output(member.topic))
            for trigger in getattr(member, TRIGGERS, ()):
                if isinstance(trigger, Goal):
                    if part.serves(trigger):
                        self.output(trigger.status)
                        self.servers.append(GoalServer(part, self, trigger, getattr(part, name)))
                elif isinstance(trigger, Topic):
                    self.input(trigger, part).handlers.append(getattr(part, name))
                else:
                    self._timers.append(Timer(trigger, getattr(part, name)))
        for name, driver in blueprint.drivers.items():
            setattr(part, name, self._build(driver))
        return part

    def handle(self, handler: Callable[..., Any], *arguments: Any) -> None:
        """A bad message ends only the handler's call that made it. Any other error ends the node.

        So does a bad message in `start` or in a spawned sequence, which nothing would begin again.
        """
        try:
            sequence = handler(*arguments)
            if sequence is not None and iscoroutine(sequence):
                self.spawn_contained(sequence)
        except (ValidationError, SchemaError) as error:
            self._reject(error)

    def spawn_contained(self, sequence: Sequence) -> Task:
        task = self.tasks.spawn(self.contain(sequence))
        task.contained = True
        return task

    async def contain(self, sequence: Sequence) -> None:
        try:
            await sequence
        except (ValidationError, SchemaError) as error:
            self._reject(error)

    def _settle(self) -> None:
        if self.tasks.running:
            self.tasks.poll(self.now_s)
        self.due_s = self._timer_due_s
        if self.tasks.running and self.tasks.deadline_s < self.due_s:
            self.due_s = self.tasks.deadline_s
        if self.journal:
            self.journal.commit()

    def _reject(self, error: ValidationError | SchemaError) -> None:
        text = str(error)
        if isinstance(error, ValidationError):
            sent = (outbox.topic for outbox in self.outputs.values())
            topic = next((each for each in sent if each.schema.__name__ == error.title), None)
            location, text = first_problem(error)
            if topic and len(location) == 1 and location[0] not in topic.schema.model_fields:
                text = unknown_name("field", str(location[0]), topic.schema.model_fields)
            text = f"{topic.name if topic else error.title}: {text}"
        place = in_users_code(error).lstrip()
        self.runner.reject(self, SchemaError(f"{text} ({place})" if place else text))
