"""Code that says whether a reply meets its case. No model judges."""

import json
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from inspect import signature
from typing import Any

from pydantic_core import from_json

from ...core.errors import ConfigError, in_users_code, unknown_name
from ...core.inputs import named_path
from ...core.messages.agent import GOOD, Decision, Outcome
from ...core.runtime.blueprint import import_file
from .cases import Case, Cases


@dataclass(frozen=True)
class Reply:
    """What came of one sample. A custom judge gets it."""

    input: str
    text: str
    outcome: Outcome
    steps: tuple[Decision, ...] = ()
    scenario_failure: str = ""  # by the simulator's truth

    @property
    def tools(self) -> list[str]:
        """Those that ran with success, in order and by their own names."""
        return [step.skill for step in self.steps if step.state == "done"]


class Judges:
    def __init__(self, cases: Cases) -> None:
        self._cases = cases
        self._functions = {case.name: self._load(case) for case in cases.by_name.values() if case.function}

    def complaints(self, case: Case, reply: Reply) -> list[str]:
        """None if it passes."""
        found = [reply.scenario_failure] if reply.scenario_failure else []
        if reply.outcome not in ((case.outcome,) if case.outcome else GOOD):
            if not found or reply.text not in reply.scenario_failure:
                wanted = f" and not as {case.outcome}" if case.outcome else ""
                found.append(f"the task ended as {reply.outcome}{wanted}: {reply.text}")
            return found
        if case.exact and _composed(reply.text.strip()) != _composed(case.exact):
            found.append(f"the answer is {reply.text!r:.200}, not {case.exact!r:.200}")
        wanted, said = filter(None, (case.contains, *(case.contains_all or ()))), _folded(reply.text)
        if missing := [repr(part) for part in wanted if _folded(part) not in said]:
            found.append(f"the answer lacks {', '.join(missing):.200}")
        if case.json_match is not None:
            found.append(_json_complaint(case.json_match, reply.text))
        if case.function:
            found.append(self._custom(case, reply))
        return list(filter(None, found))

    def _load(self, case: Case) -> Callable[[Reply], object]:
        file, _, name = (case.function or "").rpartition(":")
        try:
            if not file.endswith(".py"):
                raise ConfigError("expected FILE.py:NAME")
            defined = vars(import_file(named_path(self._cases.folder, file)))
            if not callable(function := defined.get(name)):
                raise ConfigError(
                    unknown_name("function", name, (n for n in defined if callable(defined[n])))
                )
            try:
                signature(function).bind("reply")
            except TypeError:
                raise ConfigError(f"{name} must take one argument, the reply") from None
        except ConfigError as error:
            raise self._cases.error(case, "function", f"function: {error}") from None
        return function

    def _custom(self, case: Case, reply: Reply) -> str:
        try:
            verdict = self._functions[case.name](reply)
        except (Exception, SystemExit) as error:  # an odd answer may well break a judge that parses it
            return f"{case.function} raised {error!r:.200}{in_users_code(error)}"
        match verdict:
            case True | (True, str()):
                return ""
            case False | (False, ""):
                return f"{case.function} says no"
            case (False, str(reason)):
                return reason
        text = f"{case.function} returned {verdict!r:.60}; it must return True, False or (False, REASON)"
        raise self._cases.error(case, "function", text)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _folded(text: str) -> str:
    return " ".join(_composed(text).casefold().split())


def _json_complaint(wanted: Any, text: str) -> str:
    try:
        found = from_json(text, allow_inf_nan=False)
    except ValueError:
        return f"the answer is not plain JSON: {text!r:.200}"
    return next(_differences(wanted, found, "the answer"), "")


def _differences(wanted: Any, found: Any, path: str) -> Iterator[str]:
    """An object may have more keys. 1 is 1.0, and is not true."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        for key, value in wanted.items():
            if key in found:
                yield from _differences(value, found[key], f"{path}[{key!r}]")
            else:
                yield f"{path} lacks the key {key!r}"
    elif isinstance(wanted, list) and isinstance(found, list) and len(wanted) == len(found):
        for index, pair in enumerate(zip(wanted, found, strict=True)):
            yield from _differences(*pair, f"{path}[{index}]")
    elif wanted != found or isinstance(wanted, bool) != isinstance(found, bool):
        shown = (json.dumps(value, ensure_ascii=False)[:200] for value in (found, wanted))
        yield f"{path} is {', not '.join(shown)}"
