import time
from contextlib import closing

import pytest
from zenrig.hal import outbox as module
from zenrig.hal.outbox import Outbox
from zenrig.hal.store import Store


@pytest.fixture
def outbox(tmp_path):
    with closing(Store(tmp_path / "agent.sqlite", durable=False)) as store:
        (box := Outbox(store, "whatsapp")).admit(["1"])
        yield box


def drain(outbox):
    while letter := outbox.next("1"):
        outbox.remove(letter)
        yield letter.text


def test_past_the_limit_the_oldest_go_and_the_person_is_told(outbox, monkeypatch):
    monkeypatch.setattr(module, "MAX_LETTERS", 2)
    for text in "abcde":
        outbox.put(["1"], text)
    *kept, note = drain(outbox)
    assert kept == ["d", "e"] and note.startswith("3 of my messages")


def test_after_a_week_only_what_was_never_sent_counts_as_lost(outbox, monkeypatch):
    for text in "ab":
        outbox.put(["1"], text)
    outbox.sent(outbox.next("1"))
    monkeypatch.setattr(module, "now", lambda: time.time() + module.KEEP_S + 1)
    (note,) = drain(outbox)
    assert note.startswith("1 of my messages")


def test_word_of_a_failure_that_overtakes_the_send_still_counts(outbox):
    outbox.put(["1"], "a")
    outbox.postpone(letter := outbox.next("1"), 0)
    outbox.sent(letter)
    assert list(drain(outbox)) == ["a"]


def test_a_file_that_keeps_failing_lets_texts_pass(outbox, tmp_path):
    (file := tmp_path / "big.pdf").write_bytes(b"x")
    outbox.put(["1"], "", [file])
    outbox.put(["1"], "Stopped.")
    for _ in range(module.FILE_ATTEMPTS):
        outbox.postpone(outbox.next("1"), 0)
    assert list(drain(outbox)) == ["Stopped.", "big.pdf"]
