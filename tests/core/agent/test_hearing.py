import numpy as np
import pytest
from zenrig.core.agent.hearing import FRAME, RATE_HZ, Listener, speakable
from zenrig.core.agent.interruption import interruption


def sound(*parts, noise=0.001):
    """Seconds of quiet and of a tone, in turn."""
    pieces = [0.2 * (n % 2) * np.sin(0.1 * np.arange(int(s * RATE_HZ))) for n, s in enumerate(parts)]
    samples = np.concatenate(pieces)
    samples += np.random.default_rng(0).normal(0, noise, len(samples))
    return samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)


def heard(frames, partial, final=None, echo=False):
    """Each utterance with its time. The transcriber gives `final` once the speech has ended."""
    listener = Listener(lambda samples: final if final and samples[-FRAME:].std() < 0.05 else partial)
    return [
        (text, n * FRAME / RATE_HZ)
        for n, frame in enumerate(frames)
        for text in listener.feed(frame, echo=echo)
    ]


@pytest.mark.parametrize("frames", [sound(6, noise=0), sound(6), sound(6, noise=0.1), sound(1, 0.03, 2)])
def test_silence_a_fan_and_a_click_are_never_transcribed(frames):
    assert heard(frames, "go to the kitchen") == []


def test_what_whisper_makes_of_a_cough_is_no_order():
    assert heard(sound(1, 0.5, 1), " Thank you.") == []


def test_only_the_whole_sentence_becomes_an_order():
    [(text, at_s)] = heard(sound(1, 2, 1), "Go to the kitchen", "Go to the kitchen door.")
    assert (text, at_s > 3) == ("Go to the kitchen door.", True)


def test_a_stop_acts_while_the_person_still_speaks_and_nothing_follows_it():
    [(text, at_s)] = heard(sound(1, 2, 1), "Stop", "Shop in the kitchen.")
    assert (text, at_s < 1.5) == ("stop", True)


def test_the_robot_does_not_obey_its_own_voice_but_hears_stop_over_it():
    assert heard(sound(1, 2, 1), "Go to the kitchen.", echo=True) == []
    assert [text for text, _ in heard(sound(1, 2, 1), "Try go to the stop kitchen", echo=True)] == ["stop"]


def test_a_sentence_whose_start_was_lost_is_no_order():
    assert heard(sound(1, *(0.5, 0.2) * 35, 0, 1), "go to the kitchen") == []


def test_the_robot_never_says_what_would_interrupt_it():
    spoken = speakable("I am stopped: the lidar is silent. Say 'stop' or wait. It was a cancel.")
    assert "lidar" in spoken
    assert interruption(spoken) is None
