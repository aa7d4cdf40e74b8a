"""Long results in pages, each of which reaches the model whole."""

import json
from collections.abc import Sequence

from ...core.agent.task import MAX_RESULT
from ...core.errors import ConfigError

PAGE_BYTES = MAX_RESULT - 400  # the rest is for a note


def pages(lines: Sequence[str]) -> list[str]:
    made: list[list[str]] = []
    room = 0
    for line in lines:
        if (size := len(json.dumps(line, ensure_ascii=False).encode())) > room:  # as a result is written
            made.append([])
            room = PAGE_BYTES
        made[-1].append(line)
        room -= size
    return [*map("\n".join, made)]


def page_of(lines: Sequence[str], number: int) -> str:
    every = pages(lines) or [""]
    if number > len(every):
        raise ConfigError(f"the last page is {len(every)}")
    return every[number - 1] + (f"\n(page {number} of {len(every)})" if len(every) > 1 else "")
