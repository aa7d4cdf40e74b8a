"""What `zenrig do` and `zenrig chat` may send to a robot, and what their `--json` prints."""

from typing import TYPE_CHECKING, Any

from ..core.agent.interruption import MAX_CHARACTERS, interruption
from ..core.errors import ConfigError
from ..core.messages.agent import Answer

if TYPE_CHECKING:
    from ..core.messages.conversation import End


def checked(text: str) -> str:
    if len(text) > MAX_CHARACTERS and not interruption(text):
        raise ConfigError(f"the sentence has {len(text)} characters, and the limit is {MAX_CHARACTERS}")
    return text.encode(errors="replace").decode()


def robot_document(answer: Answer) -> dict[str, Any]:
    trace = answer.trace and answer.trace.model_dump(
        mode="json", exclude={"version", "stamp_s", "sender", "before", "after"}
    )
    return _verdict(answer) | {"tier": trace and trace["tier"], "trace": trace}


def agent_document(end: "End", tools: list[str]) -> dict[str, Any]:
    return _verdict(end) | {"tools": tools, "files": [file.model_dump(mode="json") for file in end.files]}


def _verdict(answer: "Answer | End") -> dict[str, Any]:
    return {"success": answer.ok, "outcome": answer.outcome, "reason": answer.text}
