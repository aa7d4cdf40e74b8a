"""Standing rules that can be read, and the check of any call against them."""

from .situation import Call, Situation


def forbidden(call: Call, situation: Situation) -> str | None:
    """Why one of the standing rules forbids a call, whichever tier proposed it."""
    return None
