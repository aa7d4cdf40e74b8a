"""Large attachments in shared memory, so that only a header crosses Zenoh.

A slot is a memory-mapped file that begins with the number of the message that it holds. The writer
fills it under an exclusive lock, and a reader keeps a shared lock for as long as its arrays live. Neither
ever waits for a lock, and the kernel frees those of a dead process.
"""

import fcntl
import mmap
import os
import re
import secrets
import struct
import weakref
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..files import try_lock
from ..messages.message import Attachment

MIN_SHARED_BYTES = 2**16  # a smaller attachment is quicker to send than to share
SPARE_SLOTS = 4  # for those that readers hold
MAX_LEASES = 3  # a reader that keeps more messages gets copies
MAX_MAPPINGS = 32

_NUMBER = struct.Struct("<Q")
_DATA_AT = 64
_TICKET = re.compile(rb"([0-9a-f]{16}\.[\w-]{1,64})/(\d{1,18})/(\d{1,10})")


class _Mapping:
    def __init__(self, path: Path, descriptor: int, protection: int) -> None:
        self.path, self.descriptor = path, descriptor
        weakref.finalize(self, os.close, descriptor)
        self.memory = np.frombuffer(mmap.mmap(descriptor, 0, prot=protection), np.uint8)

    def unlock(self) -> None:
        fcntl.flock(self.descriptor, fcntl.LOCK_UN)


class SlotWriter:
    """One publisher's slots. The newest `depth` + 1 are left alone, since their tickets may be queued."""

    def __init__(self, folder: Path, peer: str, depth: int) -> None:
        self._folder, self._peer, self._protected = folder, peer, depth + 1
        self._slots: list[_Mapping] = []  # the oldest first
        self._number = 0

    def write(self, attachment: Attachment) -> bytes:
        """Copy the arrays into a slot, and give the ticket with which readers find them."""
        slot = self._free_slot(_DATA_AT + attachment.size)
        self._number += 1
        _NUMBER.pack_into(slot.memory.data, 0, 0)  # if this process dies now, the slot holds no message
        attachment.write_into(slot.memory[_DATA_AT:])
        _NUMBER.pack_into(slot.memory.data, 0, self._number)
        slot.unlock()
        self._slots.append(slot)
        return b"%b/%d/%d" % (slot.path.stem.encode(), self._number, attachment.size)

    def _free_slot(self, size: int) -> _Mapping:
        for slot in self._slots[: -self._protected]:
            if len(slot.memory) >= size and try_lock(slot.descriptor, fcntl.LOCK_EX):
                self._slots.remove(slot)
                return slot
        if len(self._slots) >= self._protected + SPARE_SLOTS:
            # It is too small, or a frozen reader holds it. Its memory goes when that reader lets go.
            self._slots.pop(0).path.unlink(missing_ok=True)
        return self._create(size + size // 8)

    def _create(self, size: int) -> _Mapping:
        path = self._folder / f"{secrets.token_hex(8)}.{self._peer}.slot"
        if _peers_can_open_descriptors():  # never written to disk, and not held to the size of /dev/shm
            descriptor = os.memfd_create("zenrig-slot")
            path.symlink_to(f"/proc/{os.getpid()}/fd/{descriptor}")
        else:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        os.ftruncate(descriptor, size)
        slot = _Mapping(path, descriptor, mmap.PROT_READ | mmap.PROT_WRITE)
        slot.memory[_NUMBER.size : _NUMBER.size + 16] = np.frombuffer(path.stem[:16].encode(), np.uint8)
        return slot


class SlotReader:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._mappings: dict[bytes, _Mapping] = {}
        self._leases: dict[_Mapping, weakref.ref[np.ndarray]] = {}

    def read(self, ticket: bytes) -> memoryview | bytes | None:
        """The bytes, which never change while anything refers to them. None: they are gone."""
        for slot in [slot for slot, user in self._leases.items() if user() is None]:
            del self._leases[slot]
            slot.unlock()
        parts = _TICKET.fullmatch(ticket)
        slot = parts and self._open(parts[1])
        if not parts or not slot or not try_lock(slot.descriptor, fcntl.LOCK_SH):
            return None
        intact = _NUMBER.unpack_from(slot.memory.data)[0] == int(parts[2]) > 0
        view = slot.memory[_DATA_AT : _DATA_AT + int(parts[3])]
        if intact and slot not in self._leases and len(self._leases) < MAX_LEASES:
            self._leases[slot] = weakref.ref(view)
            return view.data
        copy = view.tobytes() if intact else None
        if slot not in self._leases:
            slot.unlock()
        return copy

    def _open(self, name: bytes) -> _Mapping | None:
        if name not in self._mappings:
            # A new slot means that others may have been retired, or that their writer has died.
            known = [(key, slot) for key, slot in self._mappings.items() if slot.path.exists()]
            self._mappings = dict(known[-MAX_MAPPINGS:])
            path = self._folder / f"{name.decode()}.slot"
            with suppress(OSError, ValueError):
                slot = _Mapping(path, os.open(path, os.O_RDONLY | os.O_NONBLOCK), mmap.PROT_READ)
                # The link names a descriptor, and the writer may since have used its number for another file.
                if slot.memory[_NUMBER.size : _NUMBER.size + 16].tobytes() == name[:16]:
                    self._mappings[name] = slot
        return self._mappings.get(name)


def _peers_can_open_descriptors() -> bool:
    """Linux lets a user's processes do that, unless this one has changed its user since it started."""
    return hasattr(os, "memfd_create") and Path("/proc/self/fd").stat().st_uid == os.getuid()


def remove_slots(folder: Path, peer: str) -> None:
    """Those that a peer has now, or had before it was killed."""
    for path in folder.glob(f"*.{peer}.slot"):
        path.unlink(missing_ok=True)
