"""A unit's command, run as systemd would run it, with a stand-in for systemd's socket."""

import os
import secrets
import shlex
import signal
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil
from live_stack import eventually, is_gone, zenrig_json
from zenrig import connect
from zenrig.core.runtime.home import RunFolder

FOLLOWER = Path(__file__).parents[2] / "examples" / "wall_follower"


@contextmanager
def boot(unit):
    """The process, once it has said that it is ready, and a function that gives what it says next."""
    settings = dict(
        line.split("=", 1) for line in unit.read_text().replace("%%", "%").splitlines() if "=" in line
    )
    environment = dict(word.split("=", 1) for word in shlex.split(settings["Environment"]))
    name, (program, *arguments) = f"zenrig-{secrets.token_hex(8)}", shlex.split(settings["ExecStart"])
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{name}")
        systemd.settimeout(120)
        process = psutil.Popen(
            [program.removeprefix(":"), *arguments],
            cwd=settings["WorkingDirectory"],
            env=environment | {"NOTIFY_SOCKET": f"@{name}", "HOME": os.environ["HOME"]},
            stdout=subprocess.DEVNULL,
        )
        try:
            eventually(lambda: b"READY=1" in systemd.recv(4096).split())
            yield process, lambda: systemd.recv(4096).split()
        finally:
            if process.poll() is None:
                process.terminate()
            process.wait(30)


def test_a_robot_that_starts_at_boot_waits_for_a_person_and_keeps_its_latch(tmp_path):
    unit = tmp_path / "unit"
    zenrig_json("service", FOLLOWER, "--no-console", "-o", unit)
    with boot(unit) as (process, hear), connect(origin="person") as robot:
        assert RunFolder("follower").read_status()["ready"] and b"WATCHDOG=1" in hear()
        assert "--latched" in eventually(lambda: robot.safety().latch).cause and not robot.safety().linear_mps
        robot.reset()
        eventually(lambda: robot.safety().linear_mps)
        robot.estop("a cat in the way")
        everything = [process, *process.children(recursive=True)]
        for each in everything:  # the power fails
            each.kill()
        eventually(lambda: all(map(is_gone, everything)))
    with boot(unit) as (process, hear):
        with connect() as robot:
            assert "a cat in the way" in eventually(lambda: robot.safety().latch).cause
        everything = [process, *process.children(recursive=True)]
        for each in everything:  # `systemctl stop`
            each.send_signal(signal.SIGTERM)
        eventually(lambda: b"STOPPING=1" in hear())
        assert process.wait(30) == 0
        eventually(lambda: all(map(is_gone, everything)))
