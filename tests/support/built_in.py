"""The built-in robots, each assembled once."""

from functools import cache

from zenrig.core.robot import read_robot
from zenrig.core.runtime.stack import assemble


@cache
def setup_of(robot):
    return assemble(read_robot(robot)).setup
