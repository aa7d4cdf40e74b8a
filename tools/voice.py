"""Sound in and out for `zenrig chat`: a microphone, a file or a pipe; Whisper; a speech program."""

import contextlib
import importlib
import itertools
import queue
import shlex
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..core.agent.hearing import FRAME, RATE_HZ, Listener, speakable
from ..core.errors import ConfigError, missing_extra
from ..core.inputs import check_input

# Whisper favours the words of its prompt, and may repeat them for a noise.
VOCABULARY = "Words: robot, gripper, cube, block, cylinder, tray, mat, table, dock, patrol, red, green, blue."
MAX_WAV_BYTES = 100 * 2**20
MAX_SPOKEN_CHARACTERS = 300
ECHO_S = 0.4  # the sound card's buffer, and the room


class Whisper:
    def __init__(self, model: str) -> None:
        transformers = _extra("transformers", "torch")
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._processor = transformers.WhisperProcessor.from_pretrained(model)
            self._model = transformers.WhisperForConditionalGeneration.from_pretrained(model)
        except (OSError, ValueError) as error:
            raise ConfigError(f"{model}: can't load the model: {error}") from None
        multilingual = getattr(self._model.generation_config, "is_multilingual", False)
        self._options = {"prompt_ids": self._processor.get_prompt_ids(VOCABULARY, return_tensors="pt")}
        self._options |= {"language": "en", "task": "transcribe"} if multilingual else {}

    def __call__(self, samples: np.ndarray) -> str:
        features = self._processor(samples, sampling_rate=RATE_HZ, return_tensors="pt").input_features
        # Whisper may repeat itself without end, and nobody says more than this.
        most = 8 + 6 * len(samples) // RATE_HZ
        tokens = self._model.generate(features, max_new_tokens=most, **self._options)
        text = self._processor.batch_decode(tokens, skip_special_tokens=True)[0]
        return "" if "," in text and text.strip(" .").casefold() in VOCABULARY.casefold() else text


class Speaker:
    """Runs a program that reads its text from standard input. A new reply cuts the last one short."""

    def __init__(self, command: str | None) -> None:
        usual = next(filter(shutil.which, ("espeak-ng", "say")), "")
        try:
            self._command = shlex.split(usual if command is None else command)
        except ValueError as error:
            raise ConfigError(f"--speak: {error}") from None
        if self._command and not shutil.which(self._command[0]):
            raise ConfigError(f"--speak: there is no program {self._command[0]!r}")
        self._process: subprocess.Popen[bytes] | None = None
        self._audible_until_s = 0.0

    def say(self, reply: str) -> None:
        self.hush()
        if self._command and (text := speakable(reply[:MAX_SPOKEN_CHARACTERS])):
            self._process = process = subprocess.Popen(
                self._command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            threading.Thread(target=process.communicate, args=(f"{text}\n".encode(),), daemon=True).start()

    def hush(self) -> None:
        if self._process:
            self._process.kill()

    def finish(self) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            if self._process:
                self._process.wait(30)

    def is_audible(self) -> bool:
        """Ask this for every frame."""
        if self._process and self._process.poll() is None:
            self._audible_until_s = time.monotonic() + ECHO_S
        return time.monotonic() < self._audible_until_s


def microphone() -> Iterator[np.ndarray]:
    sounddevice = _extra("sounddevice")
    try:
        stream = sounddevice.InputStream(RATE_HZ, FRAME, channels=1, dtype="float32")
    except sounddevice.PortAudioError as error:
        raise ConfigError(f"can't open a microphone: {error}; `--audio -` takes sound from a pipe") from None

    def frames() -> Iterator[np.ndarray]:
        with stream:
            while True:
                yield stream.read(FRAME)[0][:, 0]

    return frames()


def piped() -> Iterator[np.ndarray]:
    """Signed 16-bit little-endian samples, one channel, at RATE_HZ."""
    with open(sys.stdin.fileno(), "rb", closefd=False) as pipe:
        while len(data := pipe.read(2 * FRAME)) == 2 * FRAME:
            yield np.frombuffer(data, "<i2") / np.float32(2**15)


def wav_frames(path: Path) -> np.ndarray:
    """Shape (n, FRAME)."""
    from scipy.io import wavfile
    from scipy.signal import resample_poly

    check_input(path, MAX_WAV_BYTES)
    try:
        rate_hz, data = wavfile.read(path)
        if not (8000 <= rate_hz <= 192_000 and len(data)):
            raise ValueError("it needs samples, at 8 to 192 kHz")
    except Exception as error:  # SciPy's reader raises many kinds for a damaged header
        raise ConfigError(f"{path}: can't read it as a WAV file: {error}") from None
    full_scale = 1 if data.dtype.kind == "f" else 2 ** (8 * data.itemsize - 1)
    mono = np.nan_to_num(data.reshape(len(data), -1).mean(axis=1, dtype=np.float32) / full_scale)
    samples = resample_poly(mono - mono.mean(), RATE_HZ, rate_hz).astype(np.float32)
    return np.pad(samples, (0, -len(samples) % FRAME)).reshape(-1, FRAME)


def in_real_time(frames: np.ndarray) -> Iterator[np.ndarray]:
    for due_s, frame in zip(itertools.count(time.monotonic(), FRAME / RATE_HZ), frames, strict=False):
        time.sleep(max(0.0, due_s - time.monotonic()))
        yield frame


def utterances(
    frames: Iterator[np.ndarray], transcribe: Callable[[np.ndarray], str], echo: Callable[[], bool]
) -> Iterator[str]:
    """Sound is taken in by a thread of its own, so that none is lost during a transcription."""
    waiting: queue.Queue[tuple[np.ndarray, bool] | Exception | None] = queue.Queue(60 * RATE_HZ // FRAME)

    def record() -> None:
        try:
            for frame in frames:
                waiting.put((frame, echo()))
            waiting.put(None)
        except Exception as error:
            waiting.put(error)

    threading.Thread(target=record, daemon=True).start()
    listener = Listener(transcribe)
    while (item := waiting.get()) is not None:
        if isinstance(item, Exception):
            raise ConfigError(f"the sound broke off: {item}")
        yield from listener.feed(item[0], echo=item[1], behind=not waiting.empty())
    yield from listener.finish()


def _extra(*modules: str) -> Any:
    try:
        first, *_ = map(importlib.import_module, modules)
        return first
    except ImportError:
        raise missing_extra("voice", "voice") from None
    except OSError as error:
        raise ConfigError(f"{error}; on Debian or Ubuntu, install the package libportaudio2") from None
