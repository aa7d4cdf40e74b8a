"""The pool of forked workers."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from live_stack import eventually, is_gone
from zenrig.core.errors import ConfigError
from zenrig.tools.workers import Lost, spread

STUCK = """
import os, sys, time
from zenrig.tools.workers import spread
list(spread(lambda _: (os.write(1, b"."), time.sleep(600)), range(4), 2))
"""


def test_results_keep_their_order_when_the_first_item_ends_last(tmp_path):
    def work(number):
        if number == 0:
            eventually((tmp_path / "3").exists)
        (tmp_path / str(number)).touch()
        return number, os.getpid()

    numbers, pids = zip(*spread(work, range(4), 2), strict=True)
    assert numbers == (0, 1, 2, 3) and len({*pids, os.getpid()}) == 3


def test_no_worker_reads_the_terminal():
    read, write = os.pipe()
    saved = os.dup(0)
    os.write(write, b"typed")
    os.dup2(read, 0)
    try:
        assert list(spread(lambda _: os.read(0, 5), [0], 2)) == [b""]
    finally:
        os.dup2(saved, 0)
        for each in (read, write, saved):
            os.close(each)


def test_a_dead_worker_loses_only_its_own_item():
    def work(number):
        return os.kill(os.getpid(), signal.SIGKILL) if number in (1, 2) else number

    results = list(spread(work, range(5), 2))
    assert [results[0], *results[3:]] == [0, 3, 4]
    assert all(isinstance(lost, Lost) and "signal 9" in lost.cause for lost in results[1:3])


@pytest.mark.parametrize(("raised", "seen"), [(ConfigError, ConfigError), (KeyError, RuntimeError)])
def test_an_error_comes_in_its_turn_and_leaves_no_process(raised, seen):
    def work(number):
        if number == 1:
            raise raised("no good")
        return number

    before, results = psutil.Process().children(), spread(work, range(9), 3)
    assert next(results) == 0
    with pytest.raises(seen, match="no good"):
        next(results)
    assert psutil.Process().children() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_or_scratch_file_outlives_the_caller(number, tmp_path):
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + STUCK
    quiet, environment = subprocess.DEVNULL, os.environ | {"TMPDIR": str(tmp_path)}
    command = [sys.executable, "-P", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=quiet, env=environment) as caller:
        assert caller.stdout.read(2) == b".."
        workers = psutil.Process(caller.pid).children()[1:]
        caller.send_signal(number)
    eventually(lambda: all(map(is_gone, workers)) and not any(Path(tmp_path).iterdir()))
