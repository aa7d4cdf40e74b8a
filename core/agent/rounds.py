"""Where a patrol of a whole site goes."""

import re

from ..world import Landmarks
from .rules import room_at

_WHOLE = re.compile(
    r"(?:the |my |our )?(?:whole |entire )?(?:house|home|flat|apartment|warehouse|building|site|rooms)"
    r"|all (?:the )?rooms|every room|everywhere"
)


def whole_round(phrase: str, landmarks: Landmarks) -> list[str]:
    """Each room, and each place that lies in none. Empty if the phrase means less than the whole site."""
    names, phrase = (*landmarks.rooms, *landmarks.places), phrase.lower()
    if not _WHOLE.fullmatch(phrase) or phrase.split()[-1] in map(str.lower, names) or phrase == "home":
        return []
    return [
        *landmarks.rooms,
        *(name for name, at in landmarks.places.items() if not room_at(at[:2], landmarks)),
    ]
