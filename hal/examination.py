"""What a driver finds when `zenrig doctor` asks."""

from typing import NamedTuple


class Check(NamedTuple):
    subject: str  # such as "servo 3"
    finding: str  # such as "12.1 V, 31 °C"
    fix: str = ""  # what to do about it; empty when all is well
