"""The short form of the gates' trial: every branch, and a sample of the mutants."""

import subprocess
import sys
from pathlib import Path


def test_the_gates_tests_take_every_branch_and_kill_a_sample_of_mutants():
    trial = Path(__file__).parents[2] / "benchmarks" / "bench_gates.py"
    done = subprocess.run([sys.executable, trial, "--share", "0.03"], capture_output=True, text=True)
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    assert "safety/gate: " in done.stdout and "kernels/arm_slack: " in done.stdout
