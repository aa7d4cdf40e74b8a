"""Who may use a device file. It needs no extra, so `zenrig doctor` can ask before any is installed."""

from contextlib import suppress
from pathlib import Path


def explain_denial(device: Path) -> tuple[str, str]:
    """The cause, and the fix."""
    group = "dialout"
    with suppress(OSError, KeyError):
        group = device.group()
    if group == "root":
        return f"only root may use {device}", "give it the group dialout and the mode 0660 with a udev rule"
    return f"no permission for {device}", f"run `sudo usermod -aG {group} $USER`, and log in again"
