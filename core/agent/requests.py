"""When a request to a model is made again, and what it is taken to have cost."""

from .prompt import Prompt
from .replies import Completion

ATTEMPTS: dict[str | None, int] = {"retry": 4, "timeout": 2}  # of one request, by its last error
BACKOFF_S = 0.5


def retry_wait_s(failed: Completion, attempts: int) -> float | None:
    """None: give up."""
    if attempts >= ATTEMPTS.get(failed.remedy, 1):
        return None
    return BACKOFF_S * 2**attempts if failed.retry_after_s is None else failed.retry_after_s


def billed_tokens(prompt: Prompt, reply: Completion) -> tuple[int, int]:
    """In and out. They are guessed where the endpoint reports none."""
    billed = not reply.error or reply.remedy == "timeout"
    return reply.tokens or ((prompt.tokens, len(reply.text + reply.arguments) // 4) if billed else (0, 0))
