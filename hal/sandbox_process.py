"""The script that drives pydantic-monty: one line of JSON in, and the program's next turn out.

It is a process of its own because Monty's client hangs in a fork of any process that has used it, and
scenario workers and nodes are forks. It imports nothing of zenrig, so that it starts quickly.
"""

import ast
import json
import re
import sys
from collections.abc import Generator
from contextlib import closing, suppress
from typing import Any

import pydantic_monty as monty

Data = dict[str, Any]

PRELUDE = "def tunable(value, *, low, high):\n    return value\n"
PROGRAM_FILE = "<python-input-1>"  # Monty's name for what is fed after the prelude
SILENCE_S = 60.0  # of wall time for one turn; the limit on CPU time comes long before
MAX_ERROR = 2000
MAX_DEPTH = 20  # of a call's arguments
POLICY: monty.OSPolicy = {"datetime": "call_host", "sleep": "call_host", "random_start": {"seed": 0}}
# A marked program calls this before each statement. A call to the host is slow, so it tells only of a
# line's first turn, and of a sample of the turns of loops that thins out.
MARKER = """\
_marked, _loop_turns = set(), [0, 0]
def _mark_line(line, in_a_loop):
    _loop_turns[0] += in_a_loop
    if _loop_turns[0] > _loop_turns[1] or line not in _marked:
        _marked.add(line)
        _loop_turns[1] = _loop_turns[0] * 1.05
        _tell_line(line)
"""
IMPORTS = ("import", "import_stubs")  # with no mount and no handler, they find nothing


def main() -> None:
    clock = "cpu" if sys.platform == "linux" else "wall"
    pool = monty.Monty(max_processes=1, request_timeout=SILENCE_S, execution_clock=clock)
    with pool, open(sys.stdout.fileno(), "w", buffering=1, closefd=False) as replies:
        turns = None
        for line in sys.stdin:
            request = json.loads(line)
            if "source" in request:
                if turns:
                    turns.close()
                turns, request = _turns(pool, request), None
            if turns:
                replies.write(json.dumps(turns.send(request)) + "\n")
        if turns:
            turns.close()


def _turns(pool: monty.Monty, job: Data) -> Generator[Data, Any, None]:
    limits = job["limits"]
    printed, told = monty.CollectString(limits["printed_bytes"]), 0

    def turn(**fields: Any) -> Data:
        nonlocal told
        news, told = printed.output[told:], len(printed.output)
        return fields | {"printed": news}

    answers: list[Data] = []
    try:
        with _checkout(pool, job) as session, closing(_calls(session, job, printed)) as calls:
            reached = next(calls)
            while "skill" in reached:
                answers.append((yield turn(**reached)))
                reached = calls.send(answers[-1])
    except monty.MontyError as error:
        reached = _failure(error, limits)
        if isinstance(error, monty.MontyRuntimeError) and not reached["line"]:
            reached["line"] = _stuck_at(pool, job, answers)
    yield turn(**reached)


def _checkout(pool: monty.Monty, job: Data, marks: int = 0) -> monty.MontySession:
    limits = job["limits"]
    return pool.checkout(
        limits={
            "max_feed_duration_secs": limits["cpu_s"],
            "max_memory": limits["memory_bytes"],
            "max_recursion_depth": limits["depth"],
            # This also ends a loop of calls that are not passed on.
            "max_suspensions": 2 * limits["calls"] + 100 + marks,
        },
        type_check=bool(job["stubs"]),
        type_check_stubs=job["stubs"] or None,
        type_check_format="concise",
        os_policy=POLICY,
    )


def _stuck_at(pool: monty.Monty, job: Data, answers: list[Data]) -> int | None:
    """Monty gives no line for its limits on computing and printing, so a marked copy runs into them again.

    It gets the same answers, and no call reaches the robot.
    """
    line, left = None, answers[::-1]
    with suppress(monty.MontyError, SyntaxError, RecursionError, MemoryError, IndexError):
        source = ast.unparse(_mark(ast.parse(job["source"])))
        copy = job | {"source": source, "stubs": "", "skills": [*job["skills"], "_tell_line"]}
        printed = monty.CollectString(job["limits"]["printed_bytes"])
        with (
            _checkout(pool, copy, marks=source.count("\n") + 1000) as session,
            closing(_calls(session, copy, printed, PRELUDE + MARKER)) as calls,
        ):
            reached = next(calls)
            while "skill" in reached:
                if reached["skill"] == "_tell_line":
                    line = reached["args"][0]
                    reached = calls.send({"return_value": None})
                else:
                    reached = calls.send(left.pop())
    return None if left else line


def _mark(node: ast.AST, loop_line: int | None = None) -> ast.AST:
    """A statement in a loop counts as the line of the innermost loop, whichever one a sample hits."""
    for field, parts in ast.iter_fields(node):
        if field not in ("body", "orelse", "finalbody", "handlers", "cases"):
            continue
        inner = node.lineno if isinstance(node, ast.For | ast.While) and field == "body" else loop_line
        marked = []
        for part in parts:
            if isinstance(part, ast.stmt) and not isinstance(node, ast.ClassDef):
                marked += ast.parse(f"_mark_line({inner or part.lineno}, {int(bool(inner))})").body
            marked.append(_mark(part, inner))
        setattr(node, field, marked)
    return node


def _calls(
    session: monty.MontySession, job: Data, printed: monty.CollectString, prelude: str = PRELUDE
) -> Generator[Data, Any, None]:
    source, skills = job["source"].encode(), {name: _stand_in(name) for name in job["skills"]}
    session.feed_run(prelude, inputs=skills, skip_type_check=True)  # as inputs, they also hide `open`
    state = session.feed_start(job["source"], print_callback=printed)
    while not isinstance(state, monty.MontyComplete):
        known = state.position.filename == PROGRAM_FILE
        line = source.count(b"\n", 0, state.position.start) + 1 if known else None
        if not isinstance(state, monty.FunctionSnapshot):
            state = state.resume_auto()
        elif state.is_os_function and state.function_name not in IMPORTS:
            cause = f"a program has no files, environment or clock, and it asked for {state.function_name}"
            yield {"error": cause, "line": line}
        elif state.is_os_function or state.function_name not in skills:
            state = state.resume_auto()
        elif (given := _arguments(state, job["limits"]["argument_bytes"])) is None:
            size = f"{job['limits']['argument_bytes'] // 1024} KiB and {MAX_DEPTH} levels"
            cause = f"{state.function_name} takes finite numbers, text, lists and dicts, of at most {size}"
            state = state.resume({"exc_type": "ValueError", "message": cause})
        else:
            answer = yield {"skill": state.function_name, "line": line, **given}
            failed = "exc_type" in answer
            state = state.resume(answer if failed else {"return_value": _value(answer["return_value"])})
    yield {}


def _stand_in(name: str) -> Any:
    """Monty needs only its name, and suspends the program at each call."""

    def skill() -> None: ...

    skill.__name__ = skill.__qualname__ = name
    return skill


def _arguments(call: monty.FunctionSnapshot, most: int) -> Data | None:
    """Piece by piece, since a small value that holds its parts many times can have an enormous text."""
    text, encoder = "", json.JSONEncoder(ensure_ascii=False, allow_nan=False)
    try:
        for piece in encoder.iterencode({"args": call.args, "kwargs": call.kwargs}):
            if len(text := text + piece) > most:
                return None
        return given if _depth(given := json.loads(text)) <= MAX_DEPTH else None
    except (TypeError, ValueError, RecursionError):
        return None


def _depth(value: Any) -> int:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + max(map(_depth, parts), default=0)


def _value(data: Any) -> Any:
    if isinstance(data, list):
        return tuple(map(_value, data))
    if not isinstance(data, dict):
        return data
    fields = {key: _value(value) for key, value in data["fields"].items()}
    return (
        monty.MontyNamedTuple(data["record"], tuple(fields), fields.values()) if "record" in data else fields
    )


def _failure(error: monty.MontyError, limits: Data) -> Data:
    text, line = str(error), None
    if isinstance(error, monty.MontyTypingError):
        found = re.findall(r"^main\.py:(\d+):\d+: \w+\[[\w-]+\] (.*)", error.display(), re.MULTILINE)
        if found:
            line = int(found[0][0])
            text = "\n".join((found[0][1], *(f"line {at}: {cause}" for at, cause in found[1:8])))
    elif isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError):
        line = next((frame.line for frame in error.traceback()[::-1] if frame.filename == PROGRAM_FILE), None)
    # The figures in Monty's own words differ from run to run.
    if text.startswith("TimeoutError: feed time limit") or getattr(error, "timed_out", False):
        text, line = f"it computed for longer than the limit of {limits['cpu_s']:g} s", None
    elif text.startswith("MemoryError") and text.endswith(f"> {limits['printed_bytes']} bytes"):
        text = f"it printed more than the limit of {limits['printed_bytes'] // 2**10} KiB"
    elif text.startswith("MemoryError"):
        text = f"it needed more than the limit of {limits['memory_bytes'] // 2**20} MiB of memory"
    return {"error": text[:MAX_ERROR], "line": line}


if __name__ == "__main__":
    with suppress(BrokenPipeError):  # its owner has died
        main()
