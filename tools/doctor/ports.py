"""Serial ports and cameras, as the system lists them. None is opened, since that resets some boards."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...hal.access import explain_denial
from ..verdicts import Verdict

NUMBERED = ("ttyUSB", "ttyACM")  # in the order in which they were plugged in
PORT_PATTERNS = ("ttyUSB*", "ttyACM*", "ttyAMA*", "ttyTHS*", "cu.usb*", "cu.wch*")


@dataclass(frozen=True)
class Computer:
    root: Path = Path("/")  # under which dev, proc and sys lie

    def list_devices(self) -> Iterator[Verdict]:
        ports = self._ports()
        for port in ports:
            yield _listed("port", port, self._stable_name(port, "serial") or "it has no name under by-id")
        cameras = sorted((self.root / "dev").glob("video*"))
        for camera in cameras:
            name = _text(self.root / "sys/class/video4linux" / camera.name / "name")
            yield _listed("camera", camera, ", ".join(filter(None, (name, self._stable_name(camera, "v4l")))))
        for kind, found in (("serial ports", ports), ("cameras under /dev", cameras)):
            if not found:
                yield Verdict("ok", "computer", kind, "there are none")

    def check_ports(self, ports: Mapping[str, Path]) -> Iterator[Verdict]:
        """`ports` is by device. A device must not be opened if one of its checks has failed."""
        for device, port in ports.items():
            sharers = [other for other in ports if other != device and _target(ports[other]) == _target(port)]
            if sharers:
                fix = "give each its own `port`; `zenrig doctor` with no robot lists them"
                yield Verdict("failed", device, "port", f"{port} is the {sharers[0]}'s port too", fix)
            elif obstacle := self._absence(port) or _refusal(port) or self._occupation(port):
                yield Verdict("failed", device, "port", *obstacle)
            else:
                yield Verdict("ok", device, "port", f"{port} is there, permitted and free")
            yield from (Verdict("warning", device, "port", *risk) for risk in self._risks(port))

    def _ports(self) -> list[Path]:
        return sorted(path for pattern in PORT_PATTERNS for path in (self.root / "dev").glob(pattern))

    def _stable_name(self, device: Path, kind: str) -> str:
        links = sorted((self.root / "dev" / kind / "by-id").glob("*"))
        return next((str(link) for link in links if _target(link) == _target(device)), "")

    def _absence(self, port: Path) -> tuple[str, str] | None:
        if os.access(port, os.F_OK):
            return None
        others = ", ".join(self._stable_name(other, "serial") or str(other) for other in self._ports())
        advice = f", or set `port` to one of {others}" if others else ""
        return f"{port} is not there", f"plug the device in, with a cable that carries data{advice}"

    def _occupation(self, port: Path) -> tuple[str, str] | None:
        """Without root, only this user's programs can be seen."""
        if (target := str(_target(port))).startswith("/dev/pts/"):
            return None  # whatever is at its other end holds it too
        for process, name in self._programs().items():
            with suppress(OSError):
                if process.name != str(os.getpid()) and target in map(_link, (process / "fd").iterdir()):
                    return f"{port} is in use by {name}, process {process.name}", "end that program"
        return None

    def _risks(self, port: Path) -> Iterator[tuple[str, str]]:
        name, programs = _target(port).name, self._programs().values()
        if port.name.startswith(NUMBERED) and (stable := self._stable_name(port, "serial")):
            yield f"{port} may be another device after a replug or a reboot", f"set `port` to {stable}"
        if name.startswith(NUMBERED) and "ModemManager" in programs:
            finding = "ModemManager runs, and sends modem commands to each new USB port"
            yield finding, "run `sudo systemctl disable --now ModemManager`"
        if "brltty" in programs and (name.startswith("ttyUSB") or self._absence(port)):
            finding = "brltty runs, and may take a CH340 or CP210x adapter for a braille display"
            yield finding, "unless you use such a display, run `sudo apt remove brltty`"
        if name in re.findall(r"\bconsole=(\w+)", _text(self.root / "proc/cmdline")):
            finding = f"{port} is the system's serial console"
            yield finding, "take it out of the kernel's command line; on a Pi, with `sudo raspi-config`"

    def _programs(self) -> dict[Path, str]:
        return {process: _text(process / "comm") for process in sorted((self.root / "proc").glob("[0-9]*"))}


def _listed(kind: str, path: Path, finding: str) -> Verdict:
    if refusal := _refusal(path):
        return Verdict("warning", kind, str(path), f"{finding}; {refusal[0]}", refusal[1])
    return Verdict("ok", kind, str(path), finding)


def _refusal(path: Path) -> tuple[str, str] | None:
    return None if os.access(path, os.R_OK | os.W_OK) else explain_denial(path)


def _target(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _link(path: Path) -> str:
    with suppress(OSError):
        return str(path.readlink())
    return ""


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace").strip()
    return ""
