"""A task for a sentence that the grammar can't read: a model proposes it, and code checks it."""

from pathlib import Path

from pydantic import Field

from ...core.config import Config, Document
from ...core.errors import ConfigError, ZenrigError
from ...core.geometry import Point2
from ...core.table import COLOURS, Item
from ..learning.run import Run
from ..scenarios.success import Ending
from .asking import ask_for_code
from .stage import UNDISTURBED_M, Stage
from .task import Task
from .wording import item_in_words

MAX_ITEMS = 12
MAX_WITHIN_M = 0.1  # a model may not make its own task easy

INSTRUCTIONS = """\
You turn a sentence into a test for a robot in a simulator: what is there, and what must be true at the end.
The test must pass when the sentence was carried out, and fail when it was not, or when nothing was done.
Reply with one ```yaml block. If the keys below can't express the sentence, it is only `impossible: WHY`."""

_ITEMS = f"""\
items:                # they are laid out at random; add one that the sentence does not concern
  - {{name: red cube, colour: red}}   # colours: {", ".join(COLOURS)}
  - {{name: green mat, shape: mat, colour: green}}   # shapes: box (the default), cylinder, tray, mat
  - {{name: purple cylinder, shape: cylinder, colour: purple, size_m: [0.028, 0.028, 0.035]}}
endings:              # by item; all others must stay where they are
  red cube: {{on: green mat}}
A box is a 0.03 m cube unless it has `size_m`. Trays and mats can't move. An ending has some of:
`on: ITEM` (on top of it, or in that tray); `lifted_m: 0.03` (held that high); `pushed: true` (never lifted);
`near: ITEM` or `near: [x, y]`, with `within_m` between the middles (0.015, or up to {MAX_WITHIN_M})."""
_PLACES = "in_room: ROOM         # where the robot ends; or else `near: [x, y]`"


class Proposal(Config):
    items: tuple[Item, ...] = Field(default=(), max_length=MAX_ITEMS)
    endings: dict[str, Ending] = Field(default_factory=dict)
    in_room: str | None = None
    near: Point2 | None = None
    impossible: str = ""


def propose_task(sentence: str, stage: Stage, run: Run) -> Task:
    def flaw_of(text: str) -> str:
        try:
            if not (proposal := _read(text)).impossible:
                _task(sentence, stage, proposal)
        except ConfigError as error:
            return str(error)
        return ""

    written = ask_for_code(run, INSTRUCTIONS, [_keys(stage), f"The sentence: {sentence}"], "yaml", flaw_of)
    advice = "say it another way, or give the task with --scenario"
    if written.flaw:
        raise ZenrigError(f"the model proposed no valid task ({written.flaw}); {advice}")
    if (proposal := _read(written.code)).impossible:
        raise ZenrigError(f"the model can't make a test of it ({proposal.impossible:.300}); {advice}")
    return _task(sentence, stage, proposal)


def _read(text: str) -> Proposal:
    return Document.parse(Path("your reply"), text.encode()).validate(Proposal)


def _task(sentence: str, stage: Stage, proposal: Proposal) -> Task:
    if any(item.pose for item in proposal.items):
        raise ConfigError("items are laid out at random, so none has a `pose`")
    for name, ending in proposal.endings.items():
        if not (ending.lifted_m or ending.on or ending.near):
            raise ConfigError(f"{name} must end `lifted_m`, or `on` or `near` something else")
        if ending.within_m > MAX_WITHIN_M:
            raise ConfigError(f"`within_m` of {name} can be at most {MAX_WITHIN_M}")
    given = proposal.model_dump(mode="json", exclude_defaults=True)
    success = {key: given[key] for key in ("in_room", "near") if key in given}
    success |= {"items": given["endings"], "undisturbed_m": UNDISTURBED_M} if proposal.endings else {}
    return stage.task(
        sentence, {"success": success} | ({"items": given["items"]} if proposal.items else {}), "model"
    )


def _keys(stage: Stage) -> str:
    if stage.kind == "arm":
        return f"The robot is an arm at a table; x is forward and y left. The keys:\n{_ITEMS}"
    landmarks = stage.landmarks
    lines = [f"The robot drives, from a random start. The keys:\n{_PLACES}"]
    if stage.kind == "both":
        lines += [
            _ITEMS,
            f"Each item needs its `table`, and `on` may name one: {', '.join(landmarks.tables)}.",
        ]
        lines += [f"Without `items`, there are: {'; '.join(map(item_in_words, stage.items))}."]
    places = "; ".join(f"{name} at {list(point[:2])}" for name, point in landmarks.places.items())
    return "\n".join([*lines, f"Rooms: {', '.join(landmarks.rooms) or 'none'}. Places: {places or 'none'}."])
