"""zenrig do and zenrig chat: plain words, typed or spoken by the person at the terminal."""

import io
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from ...core.agent.interruption import MAX_CHARACTERS, interruption
from ...core.errors import ConfigError, GoalInterrupted, ZenrigError
from ...core.messages.agent import INTERRUPTED, Answer
from ...core.runtime.home import find_stack, running_stacks
from ...core.skills.client import Connection
from ...core.skills.language import say
from ..terminal import Json, PoseText, StackName, note, report
from .orders import on_every_robot, perform

WHISPER = "openai/whisper-tiny.en"  # a larger one hears "stop" later
LEAVING = ("quit", "exit", "/quit")


def do(
    *sentence: PoseText,
    group: bool = False,
    agent: str | None = None,
    thread: str | None = None,
    attach: list[Path] | None = None,
    name: StackName = None,
    json: Json = False,
) -> int:
    """Give an order or ask a question in plain words, and wait for the result. Ctrl-C cancels it.

    Parameters
    ----------
    sentence
        Such as "go to the kitchen". Without --name, "stop" stops every running robot.
    group
        Instead of a sentence: have a model group similar things on the table.
    agent
        Say it to this agent of `zenrig agents serve`.
    thread
        The conversation with that agent; by default `main`.
    attach
        A file for that agent. Repeat it for more.
    """
    text = " ".join(sentence).strip()
    stops = interruption(text) == "stop"
    if not stops:
        if option := next((word for word in sentence if word.startswith("--")), None):
            raise ConfigError(f"unknown option {option}")
        if agent is None and (thread or attach):
            raise ConfigError("--thread and --attach need --agent NAME")
        if agent is not None and (group or name):
            raise ConfigError("--agent goes with neither --group nor --name: its agent.yaml names its robot")
    if agent is not None:
        from ..api.one_turn import one_turn

        try:
            return one_turn(agent, text, thread, attach or (), json)
        except ZenrigError:
            if stops and running_stacks():
                stopped = on_every_robot(name, "stop", lambda robot: say(robot, "stop"))
                note(f"Stopped {', '.join(stopped)} without the agent.")
            raise
    if stops:
        on_every_robot(name, "stop", lambda robot: say(robot, "stop"))
        answer = Answer(outcome="done", text=INTERRUPTED["stop"])
    else:
        if bool(text) == group:
            raise ConfigError('give either a sentence, such as `zenrig do "go to the kitchen"`, or --group')
        text = _checked(text or "tidy up")
        answer = perform(name, lambda robot: say(robot, text))
    report(json, _document(answer), answer.text)
    return 0 if answer.ok else 1


def chat(
    *,
    voice: bool = False,
    audio: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    whisper: str = WHISPER,
    speak: str | None = None,
    name: StackName = None,
    json: Json = False,
) -> None:
    """Talk to the robot line by line, also while it moves. Leaving cancels what you asked for.

    Parameters
    ----------
    voice
        Listen to the microphone instead, and speak the replies.
    audio
        Listen to a WAV file, or with - to 16 kHz mono 16-bit samples on standard input.
    whisper
        The model that transcribes, by its name or folder.
    speak
        The program that speaks the text on its standard input; "" for none. By default espeak-ng or say.
    """
    folder = find_stack(name)[0]
    if not (voice or audio):
        with Connection(folder, "person") as robot:
            return converse(robot, _typed(), json, cancel_at_end=sys.stdin.isatty())
    from .. import voice as sound

    speaker, is_file = sound.Speaker(speak), audio not in (None, Path("-"))
    frames = (
        sound.microphone()
        if not audio
        else sound.in_real_time(sound.wav_frames(audio))
        if is_file
        else sound.piped()
    )
    heard = sound.utterances(frames, sound.Whisper(whisper), bool if is_file else speaker.is_audible)

    def shown() -> Iterator[str]:
        note("Listening. Ctrl-C leaves.")
        for text in heard:
            speaker.hush()
            note(f"heard: {text}")
            yield text

    try:
        with Connection(folder, "person") as robot:
            converse(robot, shown(), json, aloud=speaker.say)
        speaker.finish()
    finally:
        speaker.hush()


def converse(
    robot: Connection,
    utterances: Iterator[str],
    json: bool,
    *,
    aloud: Callable[[str], None] | None = None,
    cancel_at_end: bool = False,
) -> None:
    """Each utterance is sent at once, and each answer shown when it comes."""
    shown: set[Future[None]] = set()

    def send(text: str) -> None:
        done: Future[None] = Future()

        def show(outcome: Future[Answer]) -> None:
            try:
                error = outcome.exception()
                failure = "stopped" if isinstance(error, GoalInterrupted) else "failed"
                answer = Answer(outcome=failure, text=str(error)[:4000]) if error else outcome.result()
                report(json, {"said": text, **_document(answer)}, f"robot: {answer.text}")
                if aloud and not interruption(text):
                    aloud(answer.text)
            finally:
                done.set_result(None)

        shown.difference_update([each for each in shown if each.done()])
        shown.add(done)
        robot.begin(lambda operator: say(operator, _checked(text))).outcome.add_done_callback(show)

    for text in utterances:
        if text.casefold() in LEAVING:
            return
        send(text)
    if not cancel_at_end:
        wait(shown)


def _typed() -> Iterator[str]:
    if sys.stdin.isatty():
        note("Type an order or a question; 'help' gives examples. 'stop' stops, and 'quit' or Ctrl-D leaves.")
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    return filter(None, map(str.strip, sys.stdin))


def _checked(text: str) -> str:
    if len(text) > MAX_CHARACTERS and not interruption(text):
        raise ConfigError(f"the sentence has {len(text)} characters, and the limit is {MAX_CHARACTERS}")
    return text.encode(errors="replace").decode()


def _document(answer: Answer) -> dict[str, Any]:
    trace = answer.trace and answer.trace.model_dump(
        mode="json", exclude={"version", "stamp_s", "sender", "before", "after"}
    )
    result = {"success": answer.ok, "outcome": answer.outcome, "reason": answer.text}
    return result | {"tier": trace and trace["tier"], "trace": trace}
