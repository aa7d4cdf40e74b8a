"""A skill made of other skills. It becomes a method of `connect()`, a scenario step and a command."""

from zenrig import Operator, skill, skills


@skill
async def visit(robot: Operator, places: list[str], pause_s: float = 1.0) -> int:
    """Go to each place in turn, pausing at each, and say how many were visited."""
    for place in places:
        await skills.go_to(robot, place)
        await robot.sleep(pause_s)
    return len(places)
