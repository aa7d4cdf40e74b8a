"""espeak-ng's speech through the energy gate, Whisper and the grammar. It needs the extra `voice`.

`python benchmarks/bench_voice.py [MODEL...]` prints what was heard.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from zenrig.core.agent.grammar import understand
from zenrig.core.agent.hearing import FRAME, RATE_HZ, Listener
from zenrig.core.agent.situation import Plan
from zenrig.tools.commands.chat import WHISPER
from zenrig.tools.voice import Whisper, wav_frames

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support"))
from situations import ARM, FETCHER, ROVER

SAID = (
    (ROVER, "go to the kitchen"),
    (ROVER, "could you please drive to the living room"),
    (ROVER, "go to the bus stop"),
    (ROVER, "move forward fifty centimetres and then turn left"),
    (ROVER, "where are you"),
    (ROVER, "do not go to the bedroom"),
    (ROVER, "stop"),
    (ROVER, "no no, stop"),
    (ARM, "put the red cube in the tray"),
    (ARM, "pick up the blue block"),
    (ARM, "open the gripper"),
    (FETCHER, "bring the red cube from the kitchen to the desk"),
)


def spoken(text: str) -> np.ndarray:
    """With a second of faint noise before and after."""
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        subprocess.run(
            ["espeak-ng", "-v", "en-us", "-s", "150", "-w", file.name], input=text.encode(), check=True
        )
        frames = np.pad(wav_frames(Path(file.name)), ((RATE_HZ // FRAME,) * 2, (0, 0)))
    return frames + np.random.default_rng(0).normal(0, 0.002, frames.shape).astype(np.float32)


def trial(model: str) -> None:
    whisper, right, wrong_plans, began_s = Whisper(model), 0, 0, time.process_time()
    for situation, text in SAID:
        listener = Listener(whisper)
        heard = [each for frame in spoken(text) for each in listener.feed(frame, behind=True)]
        meanings = [understand(each, situation) for each in heard]
        is_right = meanings == [understand(text, situation)]
        right += is_right
        wrong_plans += not is_right and any(isinstance(meaning, Plan) for meaning in meanings)
        print(f"  {'ok   ' if is_right else 'WRONG'} {text!r}: {heard}")
    each_s = (time.process_time() - began_s) / len(SAID)
    print(f"{model}: {right} of {len(SAID)} understood, {wrong_plans} wrong plans, {each_s:.2f} CPU s each")


if __name__ == "__main__":
    for name in sys.argv[1:] or (WHISPER,):
        trial(name)
