"""Orders for the gripper, and what it will hold at each step."""

import re

from .grammar_driving import ARM
from .grammar_names import PRONOUN, Reading, Steps, ask, kind_of, things_called

_JAWS = r"(?: (?:the |your )?(?:gripper|grippers|hand|jaws?|claw|fingers|grip))"
_HELD = rf"{PRONOUN}|what(?:ever)? you are holding"

steps = Steps()


@steps(rf"(?:open|open up|release|unclench){_JAWS}?(?: fully| wide| up)?", r"gripper open")
def _open(reading: Reading, _match: re.Match[str]) -> None:
    reading.add("open", ARM)
    reading.held = None


@steps(rf"(?:close|shut|clench|squeeze){_JAWS}?", r"gripper close")
def _close(reading: Reading, _match: re.Match[str]) -> None:
    reading.add("close", ARM)


@steps(r"let go(?: of (?P<thing>.+))?", r"let (?P<thing>.+) go", r"release (?P<thing>.+)")
def _let_go(reading: Reading, match: re.Match[str]) -> None:
    reading.need("open", ARM)
    if match["thing"]:
        must_hold(reading, match["thing"])
    _open(reading, match)


def is_held(reading: Reading, phrase: str) -> bool:
    if reading.held is None:
        return False
    if re.fullmatch(_HELD, phrase):
        return True
    things = reading.situation.things
    held = things_called(str(reading.held), things)
    if held and (named := things_called(phrase, things)):
        return held[0] in named
    return {*kind_of(phrase).split()} - {"one"} <= {*kind_of(str(reading.held)).split()}


def must_hold(reading: Reading, phrase: str) -> None:
    if not is_held(reading, phrase):
        _unless_busy(reading, f"I am holding {f'the {reading.held}' if reading.held else 'nothing'}.")


def must_be_empty(reading: Reading) -> None:
    if reading.held is not None:
        what = "something" if reading.held == "something" else f"the {reading.held}"
        _unless_busy(reading, f"My gripper would still hold {what}. Say where to put it first.")


def _unless_busy(reading: Reading, objection: str) -> None:
    """What is held now says nothing about a task that has to wait its turn."""
    if not reading.situation.doing or reading.situation.looked:
        ask(objection)
    reading.unseen.append("")
