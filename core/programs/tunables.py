"""The constants that a program declares with `tunable(value, low=, high=)`, read and rewritten as text."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate

from ..errors import ConfigError, unknown_name
from .program import Program

MAX_TUNABLES = 64
LARGEST = 1e12
DIGITS = 6  # significant ones, of a rewritten value
FORM = "write tunable(VALUE, low=LOW, high=HIGH) with three plain numbers"


@dataclass(frozen=True)
class Tunable:
    name: str  # of the variable or argument that it is given to; "line 7" if there is none
    value: float
    low: float
    high: float
    whole: bool  # all three are written as integers, and so is every new value
    line: int
    span: tuple[int, int]  # of the value, in the bytes of the source

    def nearest(self, value: float) -> float:
        """The value that would be written for this one."""
        rounded = round(value) if self.whole else float(f"{value:.{DIGITS}g}")
        return (int if self.whole else float)(min(max(rounded, self.low), self.high))


def tunables(program: Program | str) -> tuple[Tunable, ...]:
    """In the order of the text, each with a name of its own. Raises BadProgram."""
    program = Program(program) if isinstance(program, str) else program
    nodes = list(ast.walk(program.parse()))
    names = dict(filter(None, map(_naming, nodes)))
    calls = {node.func: node for node in nodes if isinstance(node, ast.Call)}
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == "tunable"]
    if len(uses) > MAX_TUNABLES:
        raise program.error(None, f"more than the limit of {MAX_TUNABLES} tunable constants")
    starts = [0, *accumulate(len(line) + 1 for line in program.source.encode().split(b"\n"))]
    found: dict[str, Tunable] = {}
    for use in sorted(uses, key=lambda node: (node.lineno, node.col_offset)):
        if (call := calls.get(use)) is None:
            raise program.error(use.lineno, FORM)
        value, low, high = numbers = _numbers(program, call)
        name = names.get(call, f"line {call.lineno}")
        name = f"{name} ({len(found) + 1})" if name in found else name
        written = call.args[0]
        begin = starts[written.lineno - 1] + written.col_offset
        end = starts[(written.end_lineno or 0) - 1] + (written.end_col_offset or 0)
        whole = all(isinstance(number, int) for number in numbers)
        found[name] = Tunable(name, value, low, high, whole, call.lineno, (begin, end))
    return tuple(found.values())


def with_values(source: str, values: Mapping[str, float]) -> str:
    """The source with the `nearest` values in place of the named ones. Comments and layout stay."""
    program = Program(source)
    declared, text = {each.name: each for each in tunables(program)}, program.source.encode()
    for name in values.keys() - declared.keys():
        raise ConfigError(unknown_name("tunable", name, declared))
    for each in reversed(declared.values()):
        if each.name in values:
            written = repr(each.nearest(values[each.name])).encode()
            text = text[: each.span[0]] + written + text[each.span[1] :]
    return text.decode()


def _naming(node: ast.AST) -> tuple[ast.AST | None, str] | None:
    match node:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
            return value, name
        case ast.keyword(str(name), value):
            return value, name
    return None


def _numbers(program: Program, call: ast.Call) -> list[float]:
    named = {keyword.arg: keyword.value for keyword in call.keywords}
    if len(call.args) != 1 or named.keys() != {"low", "high"}:
        raise program.error(call.lineno, FORM)
    try:
        value, low, high = numbers = [*map(ast.literal_eval, (call.args[0], named["low"], named["high"]))]
    except (ValueError, TypeError, RecursionError):
        raise program.error(call.lineno, FORM) from None
    if not all(type(number) in (int, float) and abs(number) <= LARGEST for number in numbers):
        raise program.error(call.lineno, f"{FORM} of at most {LARGEST:g}")
    if low >= high:
        raise program.error(call.lineno, f"tunable: low={low} must be less than high={high}")
    if not low <= value <= high:
        raise program.error(call.lineno, f"tunable: {value} is not between low={low} and high={high}")
    return numbers
