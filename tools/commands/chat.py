"""zenrig chat: a conversation with a robot or a hosted agent, on a full screen, in lines or by voice."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ...core.errors import ConfigError
from ...core.messages.conversation import MAIN
from ...core.runtime.home import running_stacks
from ..api.address import socket_path
from ..chat.lines import converse, typed
from ..chat.partner import Partner
from ..terminal import Json, StackName, note

WHISPER = "openai/whisper-tiny.en"  # a larger one hears "stop" later


def chat(
    *,
    agent: str | None = None,
    thread: str | None = None,
    plain: bool = False,
    voice: bool = False,
    audio: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    whisper: str = WHISPER,
    speak: str | None = None,
    name: StackName = None,
    json: Json = False,
) -> None:
    """Talk to a robot or a hosted agent, also while it moves. Esc stops; leaving cancels what you asked for.

    Parameters
    ----------
    agent
        A hosted agent. By default the running robot or, if there is none, the only agent.
    thread
        The agent's thread to begin in; by default main.
    plain
        Lines in place of the full screen, as from a pipe.
    voice
        Listen to the microphone instead, and speak the replies.
    audio
        Listen to a WAV file, or with - to 16 kHz mono 16-bit samples on standard input.
    whisper
        The model that transcribes, by its name or folder.
    speak
        The program that speaks the text on its standard input; "" for none. By default espeak-ng or say.
    """
    with _partner(agent, thread, name) as partner:
        thread = thread or MAIN
        if voice or audio:
            _listen(partner, thread, audio, whisper, speak, json)
        elif plain or json or not _has_a_screen():
            converse(partner, thread, typed(), json, cancel_at_end=sys.stdin.isatty())
        else:
            from ..chat.app import Chat

            Chat(partner, thread).run()


def _partner(agent: str | None, thread: str | None, name: str | None) -> Partner:
    hosted = agent is not None or thread is not None
    if hosted and name is not None:
        raise ConfigError("--name picks a robot, and --agent and --thread a hosted agent; give only one kind")
    if hosted or (name is None and not running_stacks() and socket_path()):
        from ..chat.hosted import AgentPartner

        partner = AgentPartner(agent)
        partner.check(MAIN if thread is None else thread, ())
        return partner
    from ..chat.robot import RobotPartner

    return RobotPartner(name)


def _has_a_screen() -> bool:
    """Textual draws on standard error."""
    streams = (sys.stdin, sys.stdout, sys.stderr)
    return all(stream.isatty() for stream in streams) and os.environ.get("TERM") != "dumb"


def _listen(
    partner: Partner, thread: str, audio: Path | None, whisper: str, speak: str | None, json: bool
) -> None:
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
        converse(partner, thread, shown(), json, aloud=speaker.say)
        speaker.finish()
    finally:
        speaker.hush()
