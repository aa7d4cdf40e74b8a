"""Where nodes keep what they remember across restarts."""

from contextlib import suppress
from pathlib import Path
from typing import Protocol

from ..files import set_room_aside, write_atomically

ROOM_BYTES = 2**15  # a durable value of this size, such as a latch, is saved on a full disk too


class Storage(Protocol):
    scratch: Path | None  # a live stack's own folder

    def save(self, key: str, text: str, durable: bool) -> None: ...

    def load(self, key: str, durable: bool) -> str | None: ...


class FileStorage:
    """Durable values lie in the robot's own folder; the others go when the stack stops."""

    def __init__(self, durable: Path, scratch: Path) -> None:
        self._folders = {True: durable, False: scratch}
        self.scratch: Path | None = scratch

    def save(self, key: str, text: str, durable: bool) -> None:
        self._folders[durable].mkdir(parents=True, exist_ok=True)
        write_atomically(self._folders[durable] / f"{key}.json", text.encode(), durable=durable)

    def load(self, key: str, durable: bool) -> str | None:
        path = self._folders[durable] / f"{key}.json"
        if durable:
            with suppress(OSError):  # then `save` will tell of it
                path.parent.mkdir(parents=True, exist_ok=True)
                set_room_aside(path, ROOM_BYTES)
        try:
            return path.read_text(encoding="utf-8-sig")  # a person may have mended it
        except FileNotFoundError:
            return None


class ScratchStorage:
    """For scenarios and replays, which must never touch a real robot's state."""

    scratch: Path | None = None

    def __init__(self) -> None:
        self.values: dict[tuple[str, bool], str] = {}

    def save(self, key: str, text: str, durable: bool) -> None:
        self.values[key, durable] = text

    def load(self, key: str, durable: bool) -> str | None:
        return self.values.get((key, durable))
