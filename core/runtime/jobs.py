"""Work that runs off a node's loop, and its result as bytes that a journal can hold."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ..config import first_problem
from ..errors import JobError
from ..messages.message import Attachment
from ..messages.topic import Packet


class _Working(threading.local):
    on_a_job = False


working = _Working()


@dataclass(frozen=True)
class Job:
    id: int
    work: Callable[[], Any]
    returns: Any
    takes_s: float

    def run(self) -> Packet | str:
        """The encoded result, or the text of the error."""
        attachment = Attachment()
        working.on_a_job = True
        try:
            payload = _adapter(self.returns).dump_json(self.work(), context=attachment, warnings="error")
        except ValidationError as error:
            return f"invalid {error.title}: {first_problem(error)[1]}"
        except Exception as error:
            return str(error) or type(error).__name__
        finally:
            working.on_a_job = False
        return Packet(payload, attachment.to_bytes())

    def result(self, outcome: Packet | str) -> Any:
        """Every runner hands the node a value decoded from bytes, so a replay sees just what it saw."""
        if isinstance(outcome, str):
            raise JobError(outcome)
        try:
            return _adapter(self.returns).validate_json(outcome.payload, context=outcome.attachment)
        except ValidationError as error:
            raise JobError(f"invalid result: {first_problem(error)[1]}") from None


@cache
def _adapter(returns: Any) -> TypeAdapter[Any]:
    return TypeAdapter(returns)
