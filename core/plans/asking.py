"""The sentence that schedules a patrol with no model, such as "patrol the hall at 22:00 on weekdays"."""

import re
from typing import Any

from pydantic import ValidationError

from ..agent.interruption import MAX_CHARACTERS
from .timing import Timing

_AT = r"at (?P<at{0}>(?:[0-9]|noon|midnight).*?)"
_ASKED = re.compile(
    r"(?:please |(?:can|could) you )?patrol (?P<places>.+?),? "
    rf"(?:{_AT.format(1)} )?(?:(?:on|every|each) (?P<every>.+?)|(?P<daily>daily))(?: {_AT.format(2)})?"
    r"(?:,? (?:and|then|and then) "
    r"(?:(?:message|tell|send|text|show) me what you (?:saw|see)|report(?: back)?))?"
    r"(?:,? please)?[.!?]?"
)


def patrol_in(text: str) -> dict[str, Any] | None:
    """The event as `events.yaml` has it. None unless every word is accounted for."""
    if len(text) > MAX_CHARACTERS or not (asked := _ASKED.fullmatch(" ".join(text.lower().split()))):
        return None
    if asked["at1"] and asked["at2"]:
        return None
    at = asked["at1"] or asked["at2"]
    timing = {"every": asked["every"] or "day"} | ({"at": at} if at else {})
    try:
        Timing.model_validate(timing)
    except ValidationError:
        return None
    places = re.split(r",? and |, ", asked["places"])
    return timing | {"patrol": [place.removeprefix("the ") for place in places]}
