"""A run while it runs: the one way in which a subject tries a version or asks a model."""

import signal
import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from ...core.agent.prompt import Part, Prompt
from ...core.agent.replies import Completion
from ...core.agent.settings import AgentSpec
from ...core.agent.tools import Tool
from ...core.errors import ConfigError, ZenrigError
from ...core.files import is_taken, make_folder
from ...hal.model import read_key
from .budget import Budget, CapReached, Caps, Charge
from .folder import RECORD, Key, RunFolder, runs_home, slug
from .models import Models
from .record import RunRecord, texts_digest
from .subject import Attempt, Purpose, Result, Subject, Texts

QUIET_S = 30.0  # after which a long batch says how far it is

Note = Callable[[str], object]


def _silent(_: str) -> None:
    pass


class _TimeUp(BaseException):
    """No Exception, so that the code of a case can't take it for a failure of its own."""


class Run:
    def __init__(self, folder: RunFolder, jobs: int, note: Note) -> None:
        self.folder, self.jobs, self.note = folder, jobs, note
        self.models = {role: AgentSpec.model_validate(one) for role, one in folder.record.models.items()}
        self.budget = Budget(folder.path, folder.record.caps, self.models)
        self._models = Models(self.models, self.budget, folder.path)

    @classmethod
    @contextmanager
    def start(
        cls,
        kind: str,
        title: str,
        *,
        settings: Mapping[str, Any] | None = None,
        models: Mapping[str, AgentSpec] | None = None,
        caps: Caps | None = None,
        folder: Path | None = None,
        jobs: int = 1,
        note: Note = _silent,
    ) -> Iterator["Run"]:
        """`folder` must be new or empty. Wherever it is, the run is listed with the others."""
        now, models = datetime.now().astimezone(), models or {}
        for spec in models.values():
            read_key(spec)
        record = RunRecord(
            kind=kind,
            title=title.encode(errors="replace").decode(),
            started=now.isoformat(timespec="seconds"),
            settings=dict(settings or {}),
            models={role: spec.section() for role, spec in models.items()},
            caps=caps or Caps(),
        )
        made = RunFolder(_new_folder(f"{now:%Y%m%d-%H%M%S}-{slug(f'{kind} {title}', 40)}", folder))
        with made.locked():
            if (made.path / RECORD).exists():
                raise ConfigError(f"{made.path}: another run has just taken this folder")
            made.create(record)
            with cls(made, jobs, note)._running() as run:
                yield run

    @classmethod
    @contextmanager
    def resume(
        cls, folder: Path, *, caps: Mapping[str, float] | None = None, jobs: int = 1, note: Note = _silent
    ) -> Iterator["Run"]:
        """`caps` holds those that change. What was spent before counts against them."""
        RunFolder(folder).record  # noqa: B018, so that no lock is made in a folder that holds no run
        found = RunFolder(folder)
        with found.locked():
            found.update(caps=Caps.model_validate(found.record.caps.model_dump() | dict(caps or {})))
            with cls(found, jobs, note)._running() as run:
                yield run

    @contextmanager
    def _running(self) -> Iterator["Run"]:
        if not (self.record.settled and self.record.final):
            self.folder.update(state="running", reason="")
        self.note(f"The run is in {self.folder.path}")
        try:
            with self.budget.counting_time():
                yield self
        except Exception as error:
            if self.record.state == "running":
                self.end(error)
            raise
        except KeyboardInterrupt:
            self.note(f"To go on: zenrig {self.record.kind} --resume {self.folder.path}")
            raise

    def end(self, *errors: Exception) -> None:
        """Revising and the measurement may each end for a cause of its own, and both must be lifted."""
        capped = all(isinstance(error, CapReached) for error in errors)
        reason = "; then ".join(dict.fromkeys(map(_cause, errors)))
        self.folder.update(state="capped" if capped else "failed", reason=reason)

    @property
    def record(self) -> RunRecord:
        return self.folder.record

    @property
    def settings(self) -> dict[str, Any]:
        return self.record.settings

    @property
    def round(self) -> int:
        """That is under way. The first version is made in round 0."""
        return self.record.rounds + bool(self.record.versions)

    def remember(self, name: str, value: Any) -> None:
        """Add to the settings what could only be worked out once the run had begun."""
        self.folder.update(settings=self.settings | {name: value})

    def ask(
        self, role: str, instructions: str, parts: Sequence[Part], tools: Sequence[Tool] = ()
    ) -> Completion:
        """A reply with no error, or ModelFailed or CapReached."""
        return self._models.ask(role, Prompt(parts, tools, instructions, tools_field=bool(tools)), self.round)

    def complete(self, role: str, prompt: Prompt) -> Completion:
        """One request, sent anew each time: for an agent under test, which has its own rules for errors."""
        return self._models.complete(role, prompt, self.round)

    def charge(self, role: str, tokens_in: int, tokens_out: int) -> AbstractContextManager[Charge]:
        """Round requests that are made elsewhere, with the most that they can take."""
        return self.budget.charge(role, tokens_in, tokens_out)

    def attempt(
        self, subject: Subject, pairs: Sequence[tuple[Texts, str]], purpose: Purpose = "search"
    ) -> list[Result]:
        """A result for each version and case. Only those that the folder lacks are tried."""
        folder, budget = self.folder, self.budget
        keys: list[Key] = [(texts_digest(texts), purpose, case) for texts, case in pairs]
        missing = {
            key: Attempt(texts, case, purpose, folder.attempt_path(key))
            for key, (texts, case) in zip(keys, pairs, strict=True)
            if folder.result(key) is None
        }
        if missing:
            budget.check_time()
            before = budget.save_time()
            noted_s = before.seconds
            with closing(_evaluated(subject, list(missing.values()))) as results, self._deadline():
                for done, (key, result) in enumerate(zip(missing, results, strict=True), 1):
                    folder.add_result(key, result)
                    if (now_s := budget.save_time().seconds) > noted_s + QUIET_S:
                        noted_s = now_s
                        self.note(f"{done} of {len(missing)} {purpose} cases are tried")
                    budget.check_time()
            budget.count_attempts(len(missing), before)
        return [result for key in keys if (result := folder.result(key))]

    @contextmanager
    def _deadline(self) -> Iterator[None]:
        """An alarm ends even a case that never returns. Only the main thread can have one."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return

        def ring(*_: object) -> None:
            raise _TimeUp

        handler = signal.signal(signal.SIGALRM, ring)
        timer = signal.getitimer(signal.ITIMER_REAL)
        try:
            try:
                signal.setitimer(signal.ITIMER_REAL, max(self.budget.left_s, 1e-3))
                yield
            finally:
                signal.setitimer(signal.ITIMER_REAL, *timer)
        except _TimeUp:
            raise self.budget.out_of_time() from None
        finally:
            signal.signal(signal.SIGALRM, handler)


def _cause(error: Exception) -> str:
    if isinstance(error, CapReached):
        return f"it stopped at {error}"
    return str(error) if isinstance(error, ZenrigError | OSError) else repr(error)


def _evaluated(subject: Subject, attempts: Sequence[Attempt]) -> Generator[Result, None, None]:
    """Closing this closes the subject's iterator, if that can be closed."""
    yield from subject.evaluate(attempts)


def _new_folder(name: str, chosen: Path | None) -> Path:
    if chosen:
        if (chosen / RECORD).exists():
            raise ConfigError(f"{chosen}: holds a run already; go on with --resume, or name another folder")
        if is_taken(chosen):
            raise ConfigError(f"{chosen}: a run needs a new or empty folder")
        make_folder(chosen, "of a run")
    runs_home().mkdir(parents=True, exist_ok=True)
    for number in count(1):
        path = runs_home() / (name if number == 1 else f"{name}.{number}")
        with suppress(FileExistsError):
            path.symlink_to(chosen.resolve()) if chosen else path.mkdir()
            return path
    raise AssertionError
