"""zenrig do: plain words, typed by the person at the terminal."""

from pathlib import Path

from ...core.agent.interruption import interruption
from ...core.errors import ConfigError, ZenrigError
from ...core.messages.agent import INTERRUPTED, Answer
from ...core.runtime.home import running_stacks
from ..answers import checked, robot_document
from ..terminal import Json, PoseText, StackName, note, report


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
                note(f"Stopped {', '.join(_stop(name))} without the agent.")
            raise
    if stops:
        _stop(name)
        answer = Answer(outcome="done", text=INTERRUPTED["stop"])
    else:
        if bool(text) == group:
            raise ConfigError('give either a sentence, such as `zenrig do "go to the kitchen"`, or --group')
        answer = _say(name, checked(text or "tidy up"))
    report(json, robot_document(answer), answer.text)
    return 0 if answer.ok else 1


def _stop(name: str | None) -> list[str]:
    """This and the next import the skills themselves, which would double the start of `--agent`."""
    from ...core.skills.language import say
    from .orders import on_every_robot

    return on_every_robot(name, "stop", lambda robot: say(robot, "stop"))


def _say(name: str | None, text: str) -> Answer:
    from ...core.skills.language import say
    from .orders import perform

    return perform(name, lambda robot: say(robot, text))
