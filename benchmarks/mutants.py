"""Small faults in a module's source, one at a time, and how to put one in force in a running process."""

import ast
import copy
import inspect
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType

import pytest

COMPARISONS = {
    ast.Lt: (ast.LtE, ast.GtE),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.LtE),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
}
OPERATORS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
    ast.BitXor: ast.BitOr,
    ast.BitOr: ast.BitAnd,
    ast.BitAnd: ast.BitOr,
    ast.Mod: ast.Mult,
    ast.Pow: ast.Mult,
    ast.And: ast.Or,
    ast.Or: ast.And,
}
CALLS = {"min": "max", "max": "min", "any": "all", "all": "any"}
REMOVABLE = (ast.Expr, ast.AugAssign, ast.Raise, ast.Break, ast.Continue, ast.Delete, ast.Return)
# Types do nothing, and `zip(strict=True)` only repeats checks.
SKIPPED_FIELDS, SKIPPED_KEYWORDS = ("annotation", "returns", "decorator_list"), ("strict",)

Place = tuple[ast.AST, str, int | None]  # a node's parent, the field, and the index if that is a list


@dataclass(frozen=True)
class Mutant:
    name: str  # without line numbers, so that it outlasts edits elsewhere
    module: ModuleType
    owners: tuple[ast.FunctionDef | ast.ClassDef, ...]  # the outermost first
    lines: range | None  # of its statement. None: it runs on import
    place: Place
    node: ast.AST

    def in_force(self) -> AbstractContextManager[None]:
        """Within a function, only that is compiled anew."""
        original = _swap(self.place, self.node)
        try:
            if self.lines is None:
                return run_anew(self.module)
            first, *inner = self.owners
            holder, node = self.module, first
            if isinstance(first, ast.ClassDef):
                holder, node = getattr(holder, first.name), _with(first, body=inner[:1])
            code = compile(ast.Module([node], []), str(self.module.__file__), "exec")
            for name in [first.name, inner[0].name] if holder is not self.module else [first.name]:
                code = next(one for one in code.co_consts if getattr(one, "co_name", None) == name)
            return _replaced([(inspect.unwrap(vars(holder)[code.co_name]), "__code__", code)])
        finally:
            _swap(self.place, original)


def mutants_of(module: ModuleType) -> list[Mutant]:
    mutants, seen = [], Counter[str]()
    for node, place, owners, lines, context in _walk(_tree(module)):
        for changed in _changes(node):
            shown = context if isinstance(node, ast.Constant | ast.UnaryOp) else node
            before, original = _text(shown), _swap(place, ast.copy_location(changed, node))
            after = _text(changed if shown is node else shown)
            _swap(place, original)
            seen[name := f"{owners[-1].name + ': ' if owners else ''}{before} -> {after}"] += 1
            name += f" ({seen[name]})" * (seen[name] > 1)
            mutants.append(Mutant(name, module, owners, lines, place, ast.fix_missing_locations(changed)))
    return mutants


def run_anew(module: ModuleType) -> AbstractContextManager[None]:
    """For a while, the module and whatever took names from it get those of a new run of its syntax tree."""
    code = compile(_tree(module), str(module.__file__), "exec")

    @contextmanager
    def running() -> Iterator[None]:
        old, takers = dict(vars(module)), _takers(module)
        try:
            exec(code, vars(module))
            with _replaced([(taker, name, getattr(module, name)) for taker, name in takers]):
                yield
        finally:
            vars(module).update(old)

    return running()


@contextmanager
def _replaced(changes: list[tuple[object, str, object]]) -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:
        for change in changes:
            patch.setattr(*change)
        yield


@cache
def _takers(module: ModuleType) -> list[tuple[ModuleType, str]]:
    own = vars(module)
    return [
        (other, name)
        for other in list(sys.modules.values())
        if other is not module and isinstance(other, ModuleType)
        for name in own.keys() & vars(other).keys()
        if vars(other)[name] is own[name] and not name.startswith("__") and _is_ours(other)
    ]


def _is_ours(module: ModuleType) -> bool:
    file = Path(vars(module).get("__file__") or "").resolve()
    return file.is_relative_to(Path(__file__).resolve().parents[1]) and "site-packages" not in file.parts


@cache
def _tree(module: ModuleType) -> ast.Module:
    return ast.parse(Path(str(module.__file__)).read_text("utf-8"))


def _swap(place: Place, node: ast.AST) -> ast.AST:
    parent, field, index = place
    holder, key = (vars(parent), field) if index is None else (getattr(parent, field), index)
    holder[key], node = node, holder[key]
    return node


def _text(node: ast.AST) -> str:
    return ast.unparse(node).splitlines()[0]


def _walk(
    parent: ast.AST, owners: tuple = (), lines: range | None = None, context: ast.AST | None = None
) -> Iterator[tuple[ast.AST, Place, tuple, range | None, ast.AST]]:
    """Each node with its place, its owners, its statement's lines in a function, and what gives it sense."""
    if isinstance(parent, ast.FunctionDef | ast.ClassDef):
        owners = (*owners, parent)
    context = context if context and isinstance(parent, ast.UnaryOp) else parent
    for field, value in ast.iter_fields(parent):
        for index, node in enumerate(value) if isinstance(value, list) else [(None, value)]:
            skipped = field in SKIPPED_FIELDS or getattr(node, "arg", None) in SKIPPED_KEYWORDS
            skipped |= isinstance(node, ast.Subscript) and getattr(node.value, "id", "") == "Annotated"
            if isinstance(node, ast.AST) and not skipped:
                runs_later = isinstance(node, ast.stmt) and (lines or isinstance(parent, ast.FunctionDef))
                own_lines = range(node.lineno, node.end_lineno + 1) if runs_later else lines
                if not isinstance(node, ast.stmt) or runs_later:
                    yield node, (parent, field, index), owners, own_lines, context
                yield from _walk(node, owners, own_lines, context)


def _changes(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value)):
            yield from (ast.Constant(value + 1), ast.Constant(value - 1))
        case ast.Constant(float(value)):
            values = (value * 1.1, value * 0.9) if value else (0.1, -0.1)
            yield from (ast.Constant(float(f"{value:.6g}")) for value in values)
        case ast.Compare(ops=ops):
            for index, op in enumerate(ops):
                for other in COMPARISONS[type(op)]:
                    yield _with(node, ops=[*ops[:index], other(), *ops[index + 1 :]])
        case ast.BinOp(op=op) | ast.AugAssign(op=op) | ast.BoolOp(op=op) if type(op) in OPERATORS:
            yield _with(node, op=OPERATORS[type(op)]())
        case ast.BinOp(left, ast.MatMult(), right):
            yield _with(node, left=right, right=left)
        case ast.UnaryOp(operand=operand) | ast.Call(ast.Name("abs"), [operand]):
            yield copy.copy(operand)
        case ast.Call(ast.Name(name)) if name in CALLS:
            yield _with(node, func=ast.Name(CALLS[name], ast.Load()))
    yield from _omissions(node)


def _omissions(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.BoolOp(values=values):
            for rest in _without_one(values):
                yield _with(node, values=rest) if rest[1:] else copy.copy(rest[0])
        case ast.Call(ast.Name("min" | "max"), [_, _, *_] as values):
            for rest in _without_one(values):
                yield _with(node, args=rest) if rest[1:] else copy.copy(rest[0])
        case ast.IfExp(body=body, orelse=orelse):
            yield from (copy.copy(body), copy.copy(orelse))
        case ast.If():
            yield from (_with(node, test=ast.Constant(value)) for value in (True, False))
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            for target, kept, given in zip(targets, _without_one(targets), _without_one(values), strict=True):
                if not isinstance(target, ast.Name):
                    yield ast.Assign([ast.Tuple(kept, ast.Store())], ast.Tuple(given, ast.Load()))
        case ast.Assign():
            yield ast.Pass()
        case ast.Expr(ast.Constant()):
            pass  # a docstring
        case ast.Return(ast.Constant(None)):
            pass  # the `if` round it is left out instead
        case _ if isinstance(node, REMOVABLE):
            yield ast.Pass()


def _with(node: ast.AST, **fields: object) -> ast.AST:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _without_one(items: list[ast.expr]) -> Iterator[list[ast.expr]]:
    return ([*items[:index], *items[index + 1 :]] for index in range(len(items)))
