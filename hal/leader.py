"""The interface of a leader: a copy of the arm that a person moves by hand."""

from ..core.messages.teleop import LeaderState
from .polled import Polled


class Leader(Polled[LeaderState]):
    """It is only read, once a period."""

    section = "leader"
    reading = LeaderState
