"""A model's reply while it streams in, and the words in it that are meant for a person."""

from typing import Any

from pydantic_core import from_json

from .replies import MAX_CHARACTERS
from .tools import ENDINGS

MAX_CALLS = 100  # that are counted

_CALL_OPENINGS = ("```json", "```", "<tool_call>")


class Draft:
    """One thread may `add` while another reads."""

    def __init__(self) -> None:
        self.key = ""  # never shown, nor any ending that may become it
        self.finish_reason: str | None = None
        self._text: list[str] = []
        self._arguments: list[str] = []
        self._calls: list[tuple[Any, Any]] = []  # index and id
        self._name, self._usage = "", None

    def add(self, chunk: Any) -> None:
        """Take one `chat.completion.chunk`. One of another shape raises."""
        self._usage = chunk.get("usage") or self._usage
        for choice in (chunk.get("choices") or ())[:1]:
            delta = choice.get("delta") or {}
            self._text.append("" + (delta.get("content") or ""))
            for call in delta.get("tool_calls") or ():
                self._add_call(call)
            self.finish_reason = choice.get("finish_reason") or self.finish_reason

    def body(self) -> dict[str, Any]:
        """As it would have come in one piece. Of the calls, only the first is kept."""
        call = {"function": {"name": self._name, "arguments": "".join(self._arguments)}}
        message = {"content": "".join(self._text), "tool_calls": [call] * len(self._calls)}
        return {"choices": [{"message": message, "finish_reason": self.finish_reason}], "usage": self._usage}

    def words(self) -> str:
        """Its prose so far, or the argument of a call that ends the task."""
        if self._name in ENDINGS:
            said = _first_text(_unfinished("".join(self._arguments)))
        else:
            said = _from_text("".join(self._text).rpartition("</think>")[2].lstrip()[:MAX_CHARACTERS])
        if key := self.key:
            said = said.replace(key, "[key]")
            begun = next((size for size in range(len(key), 0, -1) if said.endswith(key[:size])), 0)
            said = said[: len(said) - begun]
        return said.strip().encode(errors="replace").decode()

    def _add_call(self, call: Any) -> None:
        """Some servers number every call 0, or none, and tell them apart by their ids."""
        index, id = call.get("index"), call.get("id")
        known = [one for one in self._calls if one[0] == index and id in (None, "", one[1])]
        if not known and len(self._calls) < MAX_CALLS:
            self._calls.append((index, id))
        if (known[-1] if known else (index, id)) == self._calls[0]:
            function = call.get("function") or {}
            self._name = self._name or "" + (function.get("name") or "")
            self._arguments.append("" + (function.get("arguments") or ""))


def _from_text(text: str) -> str:
    """Thoughts are not shown, and of a call in JSON only what an ending says."""
    if text.startswith("<think>") or any(one.startswith(text) for one in ("<think>", *_CALL_OPENINGS)):
        return ""
    inner = next((text.removeprefix(one) for one in _CALL_OPENINGS if text.startswith(one)), text).lstrip()
    if inner and not inner.startswith("{"):
        return text
    call = _unfinished(inner)
    return _first_text(call.get("arguments")) if str(call.get("name")) in ENDINGS else ""


def _unfinished(text: str) -> dict[str, Any]:
    try:
        value = from_json(text[:MAX_CHARACTERS].encode(errors="replace"), allow_partial="trailing-strings")
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _first_text(arguments: Any) -> str:
    values = arguments.values() if isinstance(arguments, dict) else ()
    return next((value for value in values if isinstance(value, str)), "")
