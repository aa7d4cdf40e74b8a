"""From sound to utterances. Silence, noise, half a sentence and the robot's own voice never become orders."""

import re
from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from .interruption import interruption

RATE_HZ, FRAME = 16_000, 480  # 30 ms
MIN_LEVEL, OVER_NOISE = 0.005, 3.0  # as the root mean square of samples within ±1
# In frames.
NOISE_WINDOW, LEAD_IN, MIN_SPEECH, END_GAP, PARTIAL_EVERY, MAX_PHRASE = 100, 10, 4, 25, 10, 660

# What Whisper writes for a cough or a hum.
_NOTHING_SAID = re.compile(
    r"\W*(?:(?:you|thank you|thanks for watching|bye|oh|uh|um|hmm+|so)\W*)*|[\[(*♪].*", re.I
)
_OUTCRY = re.compile(r"\b(?:stop|halt|wait|pause)\b", re.I)


def speakable(reply: str) -> str:
    """Without the words by which the robot would interrupt itself."""
    reply = _OUTCRY.sub("", re.sub(r"\b(?:stopped|paused)\b", "at rest", reply, flags=re.I))
    return " ".join(part for part in re.split(r"(?<=[.?!;]) ", reply) if not interruption(part))


class Listener:
    """Cuts sound into phrases by its energy, and has only those transcribed."""

    def __init__(self, transcribe: Callable[[np.ndarray], str]) -> None:
        self._transcribe = transcribe
        self._levels = deque([0.0], NOISE_WINDOW)
        self._frames: list[np.ndarray] = []
        self._begin_phrase()

    def feed(self, frame: np.ndarray, *, echo: bool = False, behind: bool = False) -> Iterator[str]:
        """Take FRAME samples, and give what is to be said to the robot.

        `echo`: the robot was speaking. `behind`: more sound is waiting, so a partial transcript would be old.
        """
        level = float(frame.std())
        loud = level > max(MIN_LEVEL, OVER_NOISE * min(self._levels))
        self._levels.append(level)
        self._frames.append(frame)
        self._loud, self._quiet = self._loud + loud, 0 if loud else self._quiet + 1
        if not self._loud:
            del self._frames[:-LEAD_IN]
            return
        self._echo |= echo
        self._unheard += loud
        if len(self._frames) > MAX_PHRASE:
            self._cut = True
            del self._frames[: MAX_PHRASE // 2]
        if self._quiet >= END_GAP:
            yield from self.finish()
        elif not behind and self._unheard and (self._unheard >= PARTIAL_EVERY or self._quiet >= MIN_SPEECH):
            self._unheard = 0
            yield from self._interrupt(self._text())

    def finish(self) -> Iterator[str]:
        """End the phrase, as a silence does."""
        text = self._text()
        yield from self._interrupt(text)
        # A word that was heard as "stop" outweighs a second opinion, but "wait" may begin "wait 5 seconds".
        halted = self._sent == "stop" or (self._sent and (interruption(text) or not _OUTCRY.search(text)))
        if text and not (halted or self._echo or self._cut):
            yield text
        self._frames.clear()
        self._begin_phrase()

    def _begin_phrase(self) -> None:
        self._loud = self._quiet = self._unheard = 0
        self._echo = self._cut = False
        self._sent = ""

    def _text(self) -> str:
        if self._loud < MIN_SPEECH:
            return ""
        frames = np.array(self._frames)
        least, most = np.percentile(frames.std(axis=1), (5, 95))
        if most < OVER_NOISE * least:  # as even as a fan
            return ""
        text = self._transcribe(frames.ravel()).strip()
        return "" if _NOTHING_SAID.fullmatch(text) else text

    def _interrupt(self, text: str) -> Iterator[str]:
        # Amid the robot's own words, the word's neighbours say nothing about its meaning.
        kind = interruption(", ".join((text, *_OUTCRY.findall(text))) if self._echo else text)
        if kind and self._sent not in (kind, "stop"):
            self._sent = kind
            yield kind
