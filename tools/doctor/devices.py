"""A robot's devices: opened and read for a moment or, if a stack has them, heard on its bus."""

from collections.abc import Awaitable, Iterator
from typing import Any, TypeVar

from ...core.config import Document
from ...core.errors import JobError
from ...core.robot import Robot
from ...core.runtime.home import RunFolder
from ...core.skills.client import Connection
from ...core.skills.registry import Operator
from ...hal.driver import Driver
from ...hal.examination import Check
from ...hal.streaming import FILE_ENDED
from ..conformance import readings
from ..conformance.bench import Bench, cable_of
from ..verdicts import Failed, Verdict, failure, judge

T = TypeVar("T")

JOIN_S = 0.3  # for a new subscriber's first messages
EXAMINE_S = 4.0


class _Examination:
    """A driver is examined after its next `open` or `read`, so that no two of its calls overlap."""

    def __init__(self, driver: Driver[Any]) -> None:
        self.findings: list[Check] | None = None
        self._driver = driver
        if type(driver).examine is Driver.examine:
            self.findings = []
        else:
            driver._in_time = self._call_and_examine

    async def _call_and_examine(self, doing: str, limit_s: float, call: Awaitable[T]) -> T:
        driver = self._driver
        del driver._in_time
        try:
            result = await driver._in_time(doing, limit_s, call)
        except JobError:
            driver._in_time = self._call_and_examine
            raise
        try:
            self.findings = await driver.off_loop(driver.examine, list[Check], takes_s=0.1)
        except JobError as error:
            self.findings = [Check("examination", *failure(str(error), "check its cable and power").args)]
        return result


def check_devices(robot_file: Document, devices: list[str]) -> Iterator[Verdict]:
    """All at once, so that it takes as long as the slowest."""
    with Bench(robot_file, devices, gated=False) as bench:
        bench.start()
        readings.wait_for_readings(bench, *devices)
        began_s = bench.now_s
        if any(bench.samples.values()):
            bench.run(readings.WINDOW_S)
        verdicts = {device: [*_judge(bench, device, began_s)] for device in devices}
        # One that opens but can't be read, such as an arm with a hot servo, is examined when it next opens.
        examinations = {it: _Examination(bench.driver(it)) for it in devices if bench.driver(it).has_opened}
        bench.run(EXAMINE_S, lambda: all(it.findings is not None for it in examinations.values()))
        for device, examination in examinations.items():
            if examination.findings is None:
                why = FILE_ENDED if bench.file_has_ended(device) else "no answer came in time"
                verdicts[device].append(Verdict("skipped", device, "examination", why))
            told = {it.finding for it in verdicts[device] if it.state == "failed"}
            for check in examination.findings or ():
                if check.finding not in told:
                    verdicts[device].append(Verdict("failed" if check.fix else "ok", device, *check))
        hung = bench.shut(*{*bench.owners.values()})
    for device in devices:
        yield from verdicts[device]
        if bench.owners[device] in hung:
            yield Verdict("failed", device, "close", "closing it hangs", "unplug it and plug it in again")


def _judge(bench: Bench, device: str, began_s: float) -> Iterator[Verdict]:
    opened = judge(device, "open", readings.opens, bench, device)
    yield (
        opened if opened.state == "ok" or bench.driver(device).essential else opened._replace(state="warning")
    )
    if opened.state == "ok" and bench.file_has_ended(device):
        yield Verdict("skipped", device, "rate", FILE_ENDED)
    elif opened.state == "ok":
        window = [sample for sample in bench.samples[device] if sample.at_s > began_s]
        yield judge(device, "rate", readings.rate, device, [it.at_s for it in window], began_s, bench.now_s)
        yield judge(device, "values", readings.values, window, bench.runner.setup)


def check_stack(status: dict[str, Any], robot: Robot, devices: list[str]) -> Iterator[Verdict]:
    """It only listens, and not to cameras, whose frames would cost the stack time."""
    yield judge("stack", "nodes", _nodes, status)
    times_s: dict[str, list[float]] = {device: [] for device in devices if device in readings.TOPICS}

    async def listen(client: Operator) -> tuple[float, float]:
        inboxes = {device: client.listen(readings.TOPICS[device]) for device in times_s}
        await client.sleep(JOIN_S)
        for device, inbox in inboxes.items():
            inbox.handlers.append(lambda _, heard_s=times_s[device]: heard_s.append(client.now_s))
        began_s = client.now_s
        await client.sleep(readings.WINDOW_S)
        for inbox in inboxes.values():
            inbox.handlers.clear()
        return began_s, client.now_s

    with Connection(RunFolder(status["name"]), "program") as connection:
        window_s = connection.run(listen)
    for device in devices:
        if trouble := status["troubles"].get(cable_of(robot, device)):
            yield Verdict("failed", device, "open", *failure(trouble, "check its cable and power").args)
        elif device in times_s:
            yield judge(device, "rate", readings.rate, device, times_s[device], *window_s)
    why = f"the stack {status['name']} has them open; after `zenrig down`, this also examines each device"
    yield Verdict("skipped", "stack", "ports and devices", why)


def _nodes(status: dict[str, Any]) -> str:
    for node in status["nodes"]:
        if node["state"] != "ready":
            raise Failed(f"the {node['name']} node is {node['state']}", "`zenrig why` says how it ended")
    return f"{status['name']} runs, with {len(status['nodes'])} nodes ready"
