import subprocess
import sys

import pytest

PROGRAM = """
import atexit, pathlib, sys, threading, time
from zenrig.core.runtime import bus, leaving

atexit.register(print, "tidied")
bus.CLOSE_DEADLINE_S = 0
one, other = (bus.Bus(pathlib.Path(sys.argv[1]), "trial", name) for name in ("one", "other"))
one.subscribe("news/*", 1)
one.close()
other.close()
{ending}
"""
STUCK = "(stuck := threading.Thread(target=time.sleep, args=(999,), daemon=True)).start()"


@pytest.mark.parametrize(
    "ending",
    ["sys.exit(3)", f"{STUCK}; leaving.PATIENCE_S = 999; leaving.wait_for(stuck, 0); leaving.leave(3)"],
    ids=["a program waits", "a command does not"],
)
def test_a_bus_that_closes_too_late_costs_neither_the_exit_status_nor_the_output(ending, tmp_path_factory):
    command = [sys.executable, "-P", "-c", PROGRAM.format(ending=ending), tmp_path_factory.mktemp("bus")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (3, "tidied\n", "")
