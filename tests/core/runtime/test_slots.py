"""Frames in shared memory: never torn, and no reader can hold up the writer or make it leak."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rig import Rig
from zenrig import Frame, Node, every, topics
from zenrig.core.messages.message import Attachment
from zenrig.core.messages.sensors import Intrinsics
from zenrig.core.runtime.slots import SPARE_SLOTS, SlotReader, SlotWriter


def write(writer, value, size=1000):
    attachment = Attachment()
    attachment.add(np.full(size, value, np.uint32))
    return writer.write(attachment)


def read(reader, ticket):
    content = reader.read(ticket)
    return None if content is None else np.frombuffer(content, np.uint32)


actions = st.tuples(st.sampled_from(["write", "write", "read", "keep", "forget", "die"]), st.integers(0, 7))


@given(st.lists(actions, max_size=80))
def test_whatever_readers_do_their_arrays_never_change_and_the_slots_stay_few(script):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        writer, readers = SlotWriter(folder, "camera", depth=1), [SlotReader(folder) for _ in range(4)]
        tickets, kept = [write(writer, 0)], [[] for _ in readers]
        for action, choice in script:
            who, number = choice % 4, max(0, len(tickets) - 1 - choice // 2)
            if action == "write":
                tickets.append(write(writer, len(tickets), size=1000 * (1 + choice // 6)))
            elif action in ("forget", "die"):
                kept[who].clear()
                readers[who] = SlotReader(folder) if action == "die" else readers[who]
            elif (array := read(readers[who], tickets[number])) is None:
                assert number < len(tickets) - 2
            else:
                assert (array == number).all() and not array.flags.writeable
                kept[who] += [(number, array[5:])] if action == "keep" else []
            assert all((view == number).all() for views in kept for number, view in views)
            assert len(list(folder.iterdir())) <= 2 + SPARE_SLOTS


@pytest.mark.parametrize(
    "ticket", [b"", b"../../etc/passwd/1/1", b"0123456789abcdef.camera/1/1", b"\xff" * 99]
)
def test_a_ticket_to_nowhere_gives_nothing(tmp_path, ticket):
    assert SlotReader(tmp_path).read(ticket) is None


def test_a_reader_that_keeps_every_frame_holds_few_descriptors(tmp_path):
    writer, reader = SlotWriter(tmp_path, "camera", depth=1), SlotReader(tmp_path)
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    hoard = [read(reader, write(writer, number)) for number in range(500)]
    assert [array[-1] for array in hoard] == list(range(500))
    assert len(os.listdir("/dev/fd")) < before + 40  # noqa: PTH208


def test_a_node_may_reuse_its_image_buffer_in_lock_step_too():
    class Camera(Node):
        image = np.zeros((4, 4, 3), np.uint8)

        @every(0.1)
        def shoot(self):
            self.image += 1
            self.publish(
                topics.CAMERA,
                Frame(rgb=self.image, intrinsics=Intrinsics(fx_px=1, fy_px=1, cx_px=0, cy_px=0)),
            )

    rig = Rig(nodes=[], extra={"camera": Camera})
    frames = rig.collect(topics.CAMERA)
    rig.run(0.3)
    assert [frame.rgb.max() for frame in frames] == [1, 2, 3]


@pytest.mark.parametrize("memory", ["memfd", "files"])
def test_frames_cross_processes_whole_for_a_user_who_is_not_root(memory):
    program = Path(__file__).parents[2] / "support" / "frame_trial.py"
    result = subprocess.run(
        [sys.executable, "-P", program, memory], capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0 and "whole" in result.stdout, result.stderr
