"""A custom judge for cases.yaml."""

from zenrig.tools.tuning.judges import Reply


def looked_it_up(reply: Reply) -> tuple[bool, str]:
    return "lookup" in reply.tools, "it answered without looking the part up"
