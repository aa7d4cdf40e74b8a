"""For tests of the gates' limits and of what they report."""

import math


def over(value):
    return math.nextafter(value, math.inf)


def under(value):
    return math.nextafter(value, -math.inf)


def figures(why):
    """The rule of an intervention, what was measured, and the limit."""
    return why and (why.rule, why.measured, why.limit)


def altered(config, **changes):
    """A copy with other values. A dict alters the section of that name."""
    for name, value in changes.items():
        changes[name] = altered(getattr(config, name), **value) if isinstance(value, dict) else value
    return config.model_copy(update=changes)
