"""What an utterance means, in everyday English and with no model."""

from .interruption import interruption
from .situation import Call, Interrupt, Meaning, Plan, Situation

MAX_CHARACTERS = 500


def understand(text: str, situation: Situation) -> Meaning | None:
    """None: a matter for habits or a model."""
    if kind := interruption(text):
        return Interrupt(kind)
    for name in (*situation.landmarks.rooms, *situation.landmarks.places):
        if text == f"go to the {name}":
            return Plan((Call("go_to", {"target": name}),))
    return None
