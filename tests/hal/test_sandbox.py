"""Programs on a rover in lock-step: what they can do, and what they can't."""

from dataclasses import replace
from functools import cache, partial

import pytest
from agent_rig import AgentRig, stack_of
from zenrig import GoalFailed, GoalInterrupted, Operator, Record, skill, topics
from zenrig.core.programs.program import LIMITS, BadProgram, Program
from zenrig.core.programs.stubs import stubs
from zenrig.core.programs.trace import Trace
from zenrig.core.skills.halting import pause, stop
from zenrig.core.skills.offer import offered
from zenrig.core.skills.registry import SKILLS
from zenrig.hal.sandbox import check_program, run_program

QUICK = replace(LIMITS, cpu_s=0.1, calls=20)
STUBBORN = """\
for attempt in range(5):
    try:
        drive_by(0.6)
    except BaseException:
        print("caught")
    finally:
        turn_by(0.2)
"""


class Shelf(Record):
    name: str
    counts: dict[str, int]
    below: "Shelf | None" = None


@skill(moves=False)
async def shelf(robot: Operator, depth: int = 1) -> Shelf:
    """What is on the \"\"\"shelf\"\"\" C:\\new."""
    return Shelf(name=robot.origin, counts={"record": 6 // depth}, below=Shelf(name="floor", counts={}))


@skill(moves=False)
async def peek(robot: Operator) -> str:
    """Where the robot truly is."""
    return str(robot.listen(topics.SIM_STATE).latest)


OWN = {name: SKILLS.pop(name) for name in ("shelf", "peek")}


@cache
def rover():
    stack = stack_of()
    return stack, offered(stack.setup.robot) | OWN


class Bench(AgentRig):
    def __init__(self, source, limits=QUICK):
        stack, offer = rover()
        super().__init__(stack)
        self.trace, self.statuses = Trace(), self.collect(topics.SAFETY)
        self.start = partial(
            run_program, program=Program(source), offer=offer, trace=self.trace, limits=limits
        )

    def result(self):
        return self.wait_for(self.begin(self.start))

    def under_way(self):
        outcome = self.begin(self.start)
        assert self.run(10, until=lambda: self.statuses and self.statuses[-1].linear_mps > 0.05)
        return outcome

    def called(self):
        return [call.skill for call in self.trace.calls]

    def stays_still(self):
        self.run(1.0)
        self.statuses.clear()
        self.run(1.0)
        return {(status.linear_mps, status.angular_rps) for status in self.statuses} == {(0, 0)}


def test_a_program_moves_the_robot_reads_results_and_leaves_a_trace_with_lines():
    bench = Bench(
        "import math  # größe\n"
        "def ahead(distance_m):\n"
        "    drive_by(distance_m)\n"
        "x, y, _ = where().pose\n"
        "ahead(tunable(0.3, low=0.1, high=1))\n"
        "print(round(math.dist((x, y), where().pose[:2]), 1))\n"
    )
    trace = bench.result()
    assert [(call.line, call.text) for call in trace.calls] == [
        (4, "where()"),
        (3, "drive_by(0.3)"),
        (6, "where()"),
    ]
    assert trace.text().endswith("printed: 0.3\nthe program reached its end")
    assert {status.commanded_by for status in bench.statuses} == {None, "program"}  # though a person began it


def test_a_users_skill_is_typed_and_callable_like_any_other():
    source = "top = shelf()\nif top.below:\n    print(top.name, top.counts['record'], top.below.name)"
    check_program(Program(source), rover()[1])
    assert Bench(source).result().printed == "program 6 floor\n"


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        ("go_to('narnia')", "RuntimeError", "narnia"),
        ("shelf(0)", "RuntimeError", "the skill shelf raised ZeroDivisionError"),
        ("wait(-1)", "ValueError", "duration_s"),
        ("wait(1, 2)", "ValueError", "once each"),
        ("shelf(float('nan'))", "ValueError", "finite numbers"),
        ("go_to('x' * 20_000)", "ValueError", "16 KiB"),
        ("go_to(vast)", "ValueError", "16 KiB"),
    ],
)
def test_an_ordinary_failure_can_be_caught(call, kind, cause):
    vast = "vast = [0]\nfor _ in range(60):\n    vast = [vast, vast]\n"
    assert (
        cause in Bench(f"{vast}try:\n    {call}\nexcept {kind} as error:\n    print(error)").result().printed
    )


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        ("while True: pass", ":3: it computed for longer than the limit of 0.1 s"),
        ("while True: wait(0)", ":3: it made more than the limit of 20 calls"),
        ("while True: print('x' * 1000)", ":3: it printed more than the limit of 64 KiB"),
        ("x = [str(n) * 100_000 for n in range(10_000)]", ":3: it needed more than the limit of 64 MiB"),
        ("x = 10**10**9", ":3: it needed more than the limit of 64 MiB"),
        ("print(open(FILE).read())", ":3: a program has no files"),
        ("open(FILE, 'w').write('lost')", ":3: a program has no files"),
        ("import pathlib; pathlib.Path(FILE).unlink()", ":3: a program has no files"),
        ("import os; print(os.environ)", ":3: a program has no files, environment"),
        ("import time; print(time.time())", ":3: a program has no files, environment or clock"),
    ],
)
def test_a_program_is_contained_and_cannot_catch_that(attempt, cause, tmp_path):
    (file := tmp_path / "notes.txt").write_text("private")
    source = f"FILE = {str(file)!r}\ntry:\n    {attempt}\nexcept BaseException:\n    drive_by(0.5)"
    bench = Bench(source, LIMITS if "MiB" in cause else QUICK)  # filling the memory takes CPU time too
    failure = bench.result()
    assert isinstance(failure, GoalFailed)
    assert cause in str(failure)
    assert "drive_by" not in bench.called()
    assert "private" not in bench.trace.text()
    assert file.read_text() == "private"


def test_an_endless_loop_is_found_without_making_any_call_twice():
    bench = Bench(
        "class Counter:\n"
        "    def count(self, n):\n"
        "        while n:\n"
        "            n += 1\n"
        "for turn in range(2):\n"
        "    Counter().count(shelf(7 - turn).counts['record'])\n"
    )
    assert str(bench.result()).startswith("program.py:3: it computed for longer")
    assert bench.called() == ["shelf", "shelf"]


def test_the_simulators_truth_reaches_no_program_even_through_a_users_skill():
    assert "that is the simulator's truth" in str(Bench("print(peek())").result())


def test_a_program_that_ends_with_an_e_stop_has_failed():
    assert "latched" in str(Bench("estop()").result())


def test_a_program_that_outlasts_its_time_on_the_robot_is_ended():
    assert "limit of 1 s" in str(Bench("wait(1e6)", replace(QUICK, duration_s=1)).result())


@pytest.mark.parametrize(
    "line",
    [
        "reset()",
        "resume()",
        "drive(1.0)",
        "set_pose([0, 0, 0])",
        "do('go')",
        "import socket",
        "import zenrig",
    ],
)
def test_what_models_may_not_use_does_not_exist_with_or_without_the_check(line):
    with pytest.raises(BadProgram, match=r"py:2: (Name `\w+` used when not defined|Cannot resolve imported)"):
        check_program(Program(f"wait(0)\n{line}"), rover()[1])
    failure = str(Bench(line).result())
    assert failure.startswith(("program.py:1: NameError", "program.py:1: ModuleNotFoundError"))


def test_the_check_names_every_mistake_before_anything_moves():
    with pytest.raises(BadProgram, match=r"(?s)py:2: .*`pos`.*line 3: .*`wait`"):
        check_program(Program("drive_by(1)\nwhere().pos\nwait('long')"), rover()[1])
    with pytest.raises(BadProgram, match="no code"):
        check_program(Program("# to do"), rover()[1])


def test_the_stubs_of_every_built_in_skill_are_valid():
    offer = {name: each for name, each in SKILLS.items() if each.built_in} | OWN
    compile(stubs(offer), "stubs.pyi", "exec")
    check_program(Program("open(locate('cube').block.top_m)"), offer)


@pytest.mark.parametrize(
    ("halt", "cause"),
    [
        (lambda bench: bench.skill("estop", "a child"), "latched"),
        (lambda bench: bench.skill("stop"), "stopped"),
        (lambda bench: bench.begin(as_a_program(stop)), "stopped"),
        (lambda bench: bench.kill("lidar"), "the safety gate stopped the robot"),
    ],
    ids=["e-stop", "a person's stop", "a program's stop", "the gate"],
)
def test_a_safety_stop_cannot_be_caught_or_cleaned_up_after(halt, cause):
    bench = Bench(STUBBORN)
    outcome = bench.under_way()
    halt(bench)
    failure = str(bench.wait_for(outcome))
    assert failure.startswith("program.py:3: ")
    assert cause in failure
    assert bench.stays_still()
    assert bench.called() == ["drive_by"]
    assert "caught" not in bench.trace.text()


def as_a_program(halt):
    async def sequence(person):
        other = Operator(person._host, Operator.Params(origin="program"))
        await halt(other)

    return sequence


def test_a_stop_between_two_motions_ends_the_program():
    bench = Bench("wait(1)\ndrive_by(0.5)")
    outcome = bench.begin(bench.start)
    bench.run(0.5)
    bench.begin(as_a_program(stop))
    assert isinstance(bench.wait_for(outcome), GoalInterrupted)
    assert bench.called() == ["wait"]


def test_the_next_call_waits_out_a_pause_and_does_not_end_it():
    bench = Bench("wait(1)\ndrive_by(0.1)")
    outcome = bench.begin(bench.start)
    bench.run(0.5)
    bench.begin(as_a_program(pause))
    assert bench.stays_still()
    assert not outcome
    bench.skill("resume")
    assert bench.wait_for(outcome) is bench.trace
    assert bench.called() == ["wait", "drive_by"]


def test_no_program_begins_on_a_latched_robot():
    bench = Bench("drive_by(0.5)")
    bench.skill("estop")
    bench.run(0.2)
    assert "latched" in str(bench.result())
    assert not bench.called()


def test_a_program_leaves_nothing_behind_for_the_next_and_its_randomness_repeats():
    source = "import random\nleft = 1\nprint(random.random())"
    assert Bench(source).result().printed == Bench(source).result().printed
    assert "NameError" in str(Bench("print(left)").result())


def test_a_long_trace_is_shown_by_its_ends():
    lines = Bench("for n in range(10):\n    wait(n / 100)\n1 / 0")
    lines.result()
    assert lines.trace.text(most=2).splitlines()[1:] == [
        "... 8 more calls",
        '0.4 s, line 2: wait(0.09) -> "done"',
        "ended at line 3: ZeroDivisionError: division by zero",
    ]
