"""What a hosted agent takes as one message."""

from collections.abc import Sequence

from ..inputs import larger_than
from ..messages.conversation import MAX_FILE_BYTES, MAX_FILES, MAX_TEXT, MAX_THREAD


def message_problem(text: str, thread: str, attachments: Sequence[tuple[str, int]]) -> str:
    """Why it is refused, or "". Each attachment is a name and a size in bytes."""
    if not text:
        return "the message is empty"
    if len(text) > MAX_TEXT:
        return f"the message is longer than the limit of {MAX_TEXT:,} characters; attach it as a file"
    if not (0 < len(thread) <= MAX_THREAD and thread.isprintable()):
        return f"a thread's name is 1 to {MAX_THREAD} printable characters"
    if len(attachments) > MAX_FILES:
        return f"more than the limit of {MAX_FILES} attached files"
    large = [name for name, size_bytes in attachments if size_bytes > MAX_FILE_BYTES]
    return f"{large[0]:.100}: {larger_than(MAX_FILE_BYTES)}" if large else ""
