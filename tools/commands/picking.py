"""zenrig pick, place, push and home."""

from ...core.errors import ConfigError
from ...core.messages.picking import Put
from ...core.skills.registry import find_skill
from ...core.vision.naming import name_of
from ..terminal import Json, PoseText, StackName, printable, report
from .orders import parse_target, perform


def pick(*thing: PoseText, name: StackName = None, json: Json = False) -> None:
    """Take hold of a thing and lift it. Ctrl-C stops the arm.

    Parameters
    ----------
    thing
        Words such as `red cube`, an id from `zenrig skill observe`, or X,Y in metres.
    """
    picked = perform(name, find_skill("pick").bind(_which(thing)))
    tries = f", at attempt {picked.attempts}" if picked.attempts > 1 else ""
    summary = f"Holding the {name_of(picked.thing)}, {picked.width_m * 1000:.0f} mm wide{tries}."
    report(json, {"success": True, **picked.model_dump()}, printable(summary))


def place(*where: PoseText, name: StackName = None, json: Json = False) -> None:
    """Put down what the arm holds.

    Parameters
    ----------
    where
        A thing to put it on or in, such as `blue cube` or `tray`; or X,Y in metres.
    """
    words = where[1:] if where[:1] in (("on",), ("in",), ("at",)) else where
    _report(json, "Placed", perform(name, find_skill("place").bind(_which(words))))


def push(*thing: PoseText, to: PoseText, name: StackName = None, json: Json = False) -> None:
    """Slide a thing over the table with closed fingers.

    Parameters
    ----------
    thing
        Words such as `red cube`, an id, or X,Y in metres.
    to
        X,Y in metres, a mat to push it onto, or a thing to push it up to.
    """
    _report(json, "Pushed", perform(name, find_skill("push").bind(_which(thing), _which((to,)))))


def home(*, name: StackName = None, json: Json = False) -> None:
    """Move the arm to its home posture, out of the cameras' view."""
    perform(name, find_skill("home").bind())
    report(json, {"success": True}, "At home.")


def _which(words: tuple[str, ...]) -> str | tuple[float, ...]:
    if not (text := " ".join(words).strip()):
        raise ConfigError("say which thing or where: words such as `red cube`, an id, or X,Y")
    return parse_target(text)


def _report(json: bool, verb: str, put: Put) -> None:
    x_m, y_m, _ = put.thing.block.centre_m
    summary = (
        f"{verb} the {name_of(put.thing)}: it is at {x_m:.3f}, {y_m:.3f}, {put.miss_m * 1000:.0f} mm off."
    )
    report(json, {"success": True, **put.model_dump()}, printable(summary))
