"""What nodes say to people."""

from typing import Literal

from .message import Message, Text


class LogLine(Message):
    level: Literal["info", "warning"]
    text: Text
