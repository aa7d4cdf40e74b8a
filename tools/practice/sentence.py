"""From a sentence to a table and a success predicate, by the agent's own grammar and with no model."""

import re
from collections.abc import Iterable
from typing import Any

from ...core.agent.grammar import understand
from ...core.agent.grammar_names import kind_of, things_called
from ...core.agent.situation import Ask, Call, Look, Plan, Refuse, Situation
from ...core.errors import ConfigError, GoalFailed
from ...core.furniture import table_named, tables_named
from ...core.messages.perception import Thing
from ...core.space import Block
from ...core.table import COLOURS, Item
from .stage import UNDISTURBED_M, Stage

LIFTED_M = 0.03
WEEDS_STRUCK = 0.9
PUSHING_ROOM_M = 0.025
BESIDE_M = 0.055  # between the middles of two things, after one was pushed up to the other
NOWHERE = (9.0, 9.0, 0.0)  # where the grammar is told that things are; no layout exists yet

SHAPES: dict[str, dict[str, Any]] = {
    "cube": {},
    "block": {"size_m": [0.05, 0.03, 0.025]},
    "cylinder": {"shape": "cylinder", "size_m": [0.028, 0.028, 0.035]},
    "tray": {"shape": "tray"},
    "mat": {"shape": "mat"},
}
_HEIGHT = re.compile(r"(?: up)?(?: by| to| at least)? (\d{1,3}(?:\.\d+)?) ?(cm|mm)(?: high| up)?\.?$")
_ON_THE_WAY = "only the end of a run is judged, so a place on the way would go unchecked"
_HARMLESS = ("observe", "locate", "home", "stow", "wait")


class Unread(ConfigError):
    """The grammar can't say what success would be. A model may."""


def read_sentence(sentence: str, stage: Stage) -> dict[str, Any]:
    """The `items` and `success` of a scenario."""
    lifted_m = LIFTED_M
    if height := _HEIGHT.search(sentence):
        lifted_m = float(height[1]) / (100 if height[2] == "cm" else 1000)
    said = sentence[: height.start()] if height else sentence
    if stage.kind == "arm":
        settings = _on_a_table(said, stage, lifted_m)
    else:
        settings = _on_a_floor(
            _plan(said, Situation(stage.offer, landmarks=stage.landmarks)), stage, lifted_m
        )
    if height and not any("lifted_m" in ending for ending in settings["success"].get("items", {}).values()):
        raise Unread(f"what {height[0].strip()!r} measures is unclear")
    return settings


def _plan(sentence: str, situation: Situation) -> list[Call]:
    meaning = understand(sentence, situation)
    if not isinstance(meaning, Plan):
        raise Unread(meaning.text if isinstance(meaning, Ask | Refuse) else "it is no order that I know")
    return [call for call in meaning.calls if call.skill not in _HARMLESS]


def _on_a_table(sentence: str, stage: Stage, lifted_m: float) -> dict[str, Any]:
    look = understand(sentence, Situation(stage.offer))
    items = _items(look.prompt.split(", ") if isinstance(look, Look) else ())
    endings: dict[str, dict[str, Any]] = {}
    held = ""
    for call in _plan(sentence, Situation(stage.offer, things=_as_seen(items.values()), looked=True)):
        given: dict[str, Any] = call.arguments
        thing, to = given.get("thing"), given.get("on") or given.get("at") or given.get("to")
        if isinstance(thing, str) and thing in endings:
            raise Unread(_ON_THE_WAY)
        if call.skill == "pick" and isinstance(thing, str):
            held, endings[thing] = thing, {"lifted_m": lifted_m}
        elif call.skill == "place" and to != list(NOWHERE[:2]):
            endings[held] = {"near" if isinstance(to, list) else "on": to}
        elif call.skill == "push" and isinstance(thing, str):
            items[thing]["room_m"] = PUSHING_ROOM_M
            if isinstance(to, list):
                endings[thing] = {"near": to, "pushed": True}
            elif items[str(to)].get("shape") == "mat":
                endings[thing] = {"on": to, "pushed": True}
            else:
                endings[thing] = {"near": to, "within_m": BESIDE_M, "pushed": True}
        else:
            raise Unread(f"where things end does not show whether {call.skill} was done")
    if not endings:
        raise Unread("it moves nothing on the table")
    distractor = _item("cylinder", _spare_colour(items, "purple"))
    success = {"items": endings, "undisturbed_m": UNDISTURBED_M}
    return {"items": [*items.values(), distractor], "success": success}


def _on_a_floor(calls: list[Call], stage: Stage, lifted_m: float) -> dict[str, Any]:
    items = {item.name: item.model_dump(mode="json", exclude_defaults=True) for item in stage.items}
    landmarks, success, endings, held = stage.landmarks, {}, {}, ""
    for call in calls:
        given: dict[str, Any] = call.arguments
        if success:
            raise Unread(_ON_THE_WAY)
        if call.skill == "weed_row" and given.get("length_m") is None:
            success = {"weeds_struck": WEEDS_STRUCK}
        elif call.skill == "weed_row":
            raise Unread("only a whole bed is judged, so a length would go unchecked")
        elif call.skill == "go_to":
            target = given["target"]
            if not isinstance(target, str) and len(target) > 2:
                raise Unread("only where the robot ends is judged, so a heading would go unchecked")
            if isinstance(target, str) and target in landmarks.rooms:
                success = {"in_room": target}
            else:
                success = {
                    "near": list((landmarks.places[target] if isinstance(target, str) else target)[:2])
                }
        elif call.skill in ("take", "fetch"):
            held = _laid_out(given["thing"], given.get("source"), given.get("to"), items, stage)
            if held in endings:
                raise Unread(_ON_THE_WAY)
            endings[held] = {"lifted_m": lifted_m}
        elif call.skill != "put" or "to" not in given:
            raise Unread(f"where things end does not show whether {call.skill} was done")
        if call.skill in ("put", "fetch"):
            endings[held] = {"on": table_named(landmarks, given["to"])}
    if not (success or endings):
        raise Unread("it moves nothing")
    if not endings:
        return {"success": success}
    return {
        "items": [*items.values()],
        "success": success | {"items": endings, "undisturbed_m": UNDISTURBED_M},
    }


def _laid_out(words: str, source: str | None, to: str | None, items: dict[str, Any], stage: Stage) -> str:
    """The name of the world's item, or of a new one. It begins on a table that the sentence allows."""
    found = things_called(words, _as_seen(items.values()))
    if len(found) > 1:
        raise Unread(f"{words!r} could be any of several things in the world")
    item = [*items.values()][found[0].id] if found else _items([words], items).popitem()[1]
    try:
        tables = tables_named(stage.landmarks, source) if source else [*stage.landmarks.tables]
        tables = [table for table in tables if not to or table != table_named(stage.landmarks, to)]
    except GoalFailed as failure:
        raise Unread(str(failure)) from None
    if not tables:
        raise Unread(f"the {words} would begin where it is to end")
    if item.get("table") not in tables:
        item = {key: value for key, value in item.items() if key != "pose"} | {"table": tables[0]}
    items[item["name"]] = item
    return item["name"]


def _items(phrases: Iterable[str], others: dict[str, Any] | None = None) -> dict[str, dict[str, Any]]:
    """An item for each phrase such as "red cube", "tray" or "blue one"."""
    items, shape, colourless = {}, "cube", []
    for phrase in phrases:
        words = kind_of(phrase).replace("violet", "purple").split()
        colour = words.pop(0) if words and words[0] in COLOURS else None
        if len(words) != 1 or not (words[0] in SHAPES or (colour and words[0] in ("one", "thing", "object"))):
            raise Unread(
                f"the simulator has no {phrase!r}; it has {', '.join(SHAPES)} in {', '.join(COLOURS)}"
            )
        shape = words[0] if words[0] in SHAPES else shape
        if colour:
            items[f"{colour} {shape}"] = _item(shape, colour)
        else:
            colourless.append(shape)
    for shape in colourless:
        if not any(name.endswith(f" {shape}") for name in items):
            item = _item(shape, _spare_colour(items | (others or {}), "yellow" if shape == "tray" else "red"))
            items[item["name"]] = item
    return items


def _item(shape: str, colour: str) -> dict[str, Any]:
    return {"name": f"{colour} {shape}", "colour": colour, **SHAPES[shape]}


def _spare_colour(items: dict[str, Any], liked: str) -> str:
    used = {item["colour"] for item in items.values()}
    if not (spare := [colour for colour in (liked, *COLOURS) if colour not in used]):
        raise Unread("it names too many things")
    return spare[0]


def _as_seen(items: Iterable[dict[str, Any]]) -> tuple[Thing, ...]:
    def label(item: Item) -> str:
        return item.shape if item.shape != "box" else "cube" if len(set(item.size_m)) == 1 else "block"

    block = Block(centre_m=NOWHERE, size_m=(0.03, 0.03, 0.03))
    return tuple(
        Thing(id=index, label=label(item), colour=item.colour, block=block, state="seen", seen_s=0)
        for index, item in enumerate(map(Item.model_validate, items))
    )
