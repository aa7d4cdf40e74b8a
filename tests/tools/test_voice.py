import sys

import numpy as np
import pytest
from scipy.io import wavfile
from zenrig.core.agent.hearing import RATE_HZ
from zenrig.core.errors import ConfigError
from zenrig.tools.voice import Speaker, utterances, wav_frames


@pytest.mark.parametrize(
    ("rate_hz", "dtype", "scale", "zero"),
    [(44_100, "int16", 2**15, 0), (8000, "uint8", 128, 128), (16_000, "float32", 1, 0)],
)
def test_a_wav_file_of_any_common_kind_reaches_the_transcriber_at_its_pitch_and_level(
    tmp_path, rate_hz, dtype, scale, zero
):
    at_s = np.arange(2 * rate_hz) / rate_hz
    tone = 0.5 * np.sin(2 * np.pi * 440 * at_s) * (at_s > 1)
    wavfile.write(tmp_path / "a.wav", rate_hz, (np.stack((tone, tone), 1) * scale + zero).astype(dtype))

    def transcribe(samples):
        pitch_hz = np.abs(np.fft.rfft(samples)).argmax() * RATE_HZ / len(samples)
        return f"{round(pitch_hz, -1):.0f} Hz at {np.percentile(samples, 99):.1f}"

    assert list(utterances(iter(wav_frames(tmp_path / "a.wav")), transcribe, bool)) == ["440 Hz at 0.5"]


@pytest.mark.parametrize("content", [b"", b"RIFF\0\0", b"go to the kitchen"])
def test_a_file_that_is_no_wav_is_bad_input(tmp_path, content):
    (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(ConfigError, match=r"a\.wav"):
        wav_frames(tmp_path / "a.wav")


def test_a_reply_reaches_the_speech_program_as_text_on_its_input(tmp_path):
    speaker = Speaker(
        f"{sys.executable} -S -c 'import sys; open(sys.argv[1], \"w\").write(input())' {tmp_path}/said"
    )
    speaker.say("I know the $HOME place; `and` -v more.")
    speaker.finish()
    assert (tmp_path / "said").read_text() == "I know the $HOME place; `and` -v more."
