"""A chat line by line: for pipes, `--json`, voice and screen readers."""

import io
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, as_completed
from typing import Any

from ...core.agent.interruption import interruption
from ...core.errors import ZenrigError
from ...core.messages.conversation import Outbound
from ..terminal import note, report
from .partner import Partner

LEAVING = ("quit", "exit", "/quit")


def converse(
    partner: Partner,
    thread: str,
    utterances: Iterator[str],
    json: bool,
    *,
    aloud: Callable[[str], None] | None = None,
    cancel_at_end: bool = False,
) -> None:
    """Each utterance is sent at once, and each answer shown when it comes."""
    shown: set[Future[None]] = set()
    speaker = partner.name if partner.is_hosted else "robot"

    def show(said: str | None, answer: dict[str, Any]) -> None:
        files = [f"file: {file['path']}" for file in answer.get("files", ())]
        report(json, {"said": said, **answer}, "\n".join((f"{speaker}: {answer['reason']}", *files)))
        if aloud and not interruption(said or ""):
            aloud(answer["reason"])

    def send(text: str) -> None:
        done: Future[None] = Future()

        def finish(answered: Future[dict[str, Any]]) -> None:
            try:
                show(text, answered.result())
                done.set_result(None)
            except Exception as error:  # such as a closed pipe, which only the main thread can act on
                done.set_exception(error)

        for each in [each for each in shown if each.done()]:
            shown.remove(each)
            each.result()
        answered = partner.say(text, thread, (), lambda _: None)
        shown.add(done)
        answered.add_done_callback(finish)

    def tell(message: Outbound) -> None:
        show(None, {"reason": message.text, **message.model_dump(mode="json", include={"thread", "files"})})

    partner.listen(tell)
    for text in utterances:
        if text.casefold() in LEAVING:
            return
        try:
            send(text)
        except ZenrigError as error:
            show(text, partner.failure(str(error)))
    if not cancel_at_end:
        for each in as_completed(shown):
            each.result()


def typed() -> Iterator[str]:
    if sys.stdin.isatty():
        note("Type an order or a question; 'help' gives examples. 'stop' stops, and 'quit' or Ctrl-D leaves.")
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    return filter(None, map(str.strip, sys.stdin))
