"""A task in words, the same for the person who checks it and for the models that work on it."""

from collections.abc import Iterator

from ...core.table import Item
from ..scenarios.success import Ending
from .task import Task

_AUTHORS = {"grammar": "read by the grammar", "model": "proposed by a model, so check it", "user": "as given"}


def task_in_words(task: Task) -> str:
    scenario = task.scenario
    settings, setup = scenario.settings, scenario.stack.setup
    lines = [f"Task: {task.sentence}", f"Robot: {setup.robot.name}"]
    if setup.robot.has_base:
        lines[-1] += f", in {setup.world.name}" + (
            ", from a random start" if settings.start == "random" else ""
        )
    if scenario.items:
        drawn = ", laid out at random" if any(item.pose is None for item in scenario.items) else ""
        lines += [f"Items{drawn}:", *(f"  {item_in_words(item)}" for item in scenario.items)]
    lines += [f"Success, by the simulator's truth ({_AUTHORS[task.author]}):"]
    return "\n".join([*lines, *(f"  {condition}" for condition in _conditions(task))])


def purpose_in_words(task: Task) -> str:
    """A task with no sentence has only its scenario's name, which tells a model too little."""
    if " " in task.sentence:
        return task.sentence
    return f"{task.sentence}, after which {'; '.join(_goals(task)) or 'its program has ended'}"


def item_in_words(item: Item) -> str:
    size = " x ".join(f"{1000 * side_m:g}" for side_m in item.size_m)
    return f"{item.name}: {item.colour} {item.shape}, {size} mm" + (
        f", on {item.table}" if item.table else ""
    )


def _goals(task: Task) -> Iterator[str]:
    success = task.scenario.settings.success
    trays = {item.name for item in task.scenario.items if item.shape == "tray"}
    for name, ending in success.items.items():
        yield f"{name} {' and '.join(_ending(ending, trays))}"
    if success.undisturbed_m:
        yield f"no other item has moved by more than {1000 * success.undisturbed_m:g} mm"
    if success.in_room:
        yield f"the robot ends in {success.in_room}"
    if success.near:
        yield f"the robot ends within {success.within_m:g} m of {list(success.near)}"
    if success.weeds_struck:
        yield f"{success.weeds_struck:.0%} of the reachable weeds are struck, and no crop"


def _conditions(task: Task) -> Iterator[str]:
    settings, success = task.scenario.settings, task.scenario.settings.success
    yield from _goals(task)
    yield f"the robot has {f'at most {success.max_contacts}' if success.max_contacts else 'no'} collisions"
    yield f"the program ends without an error, within {settings.timeout_s:g} s of simulated time"


def _ending(ending: Ending, trays: set[str]) -> Iterator[str]:
    yield (
        f"is held at least {1000 * ending.lifted_m:g} mm above where it began"
        if ending.lifted_m
        else "is let go"
    )
    if ending.on:
        yield f"rests {'in' if ending.on in trays else 'on'} {ending.on}"
    if near := ending.near:
        where = f"that of {near}" if isinstance(near, str) else list(near)
        yield f"has its middle within {1000 * ending.within_m:g} mm of {where}, seen from above"
    if ending.pushed:
        yield "has never left the table"
