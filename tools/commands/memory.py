"""zenrig memory"""

import io
import json as json_module
import sys
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Annotated, Any
from zipfile import ZIP_DEFLATED, ZipFile

from cyclopts import App, Parameter

from ...core.agent.memories import Entry, Kind
from ...core.errors import ConfigError
from ...core.files import check_writable, write_atomically
from ...core.runtime.home import find_agent_store
from ...hal.memory.belongings import Belongings
from ...hal.memory.memory import Choice, Memory
from ...hal.memory.wording import content, local_time
from ...hal.store import Store
from ..terminal import Json, columns, note, one_line, report, require_positive

EXPORT_FORMAT = 1
SHOWN = 160  # characters of an entry in a listing
NOUNS = {"todo": "to-do", "unsent": "unsent message"}
MAX_ID = 2**63 - 1

AgentName = Annotated[str | None, Parameter(help="Needed where several have a memory.")]

memory = App(name="memory")


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Which:
    """Entries must meet every condition that is given.

    Parameters
    ----------
    id
        Those with these ids.
    kind
        What the user or the agent said, facts, or what the robot has seen.
    thread
        The turns of this thread.
    containing
        Those with this text, in capitals or not.
    before
        Those older than this local date or time, such as 2027-01-04 or 2027-01-04T22:00.
    """

    id: Annotated[tuple[int, ...], Parameter(consume_multiple=True)] = ()
    kind: Annotated[tuple[Kind, ...], Parameter(consume_multiple=True)] = ()
    thread: str | None = None
    containing: str | None = None
    before: str | None = None

    def choice(self) -> Choice:
        if self.containing is not None and not self.containing.strip():  # an unset shell variable
            raise ConfigError("--containing needs some text")
        try:
            before = None if self.before is None else datetime.fromisoformat(self.before).timestamp()
        except (ValueError, OverflowError):
            raise ConfigError(f"--before: {self.before!r} is no date such as 2027-01-04") from None
        return Choice(self.id, self.kind, self.thread, self.containing, before)


EVERY = Which()


@memory.command(name="list")
def list_(agent: AgentName = None, /, *, which: Which = EVERY, count: int = 30, json: Json = False) -> None:
    """Show the latest entries.

    Parameters
    ----------
    count
        How many at most.
    """
    require_positive("--count", count)
    with _stored(agent) as store:
        remembered, choice = Memory(store), which.choice()
        entries, total = remembered.latest(choice, min(count, MAX_ID)), remembered.count(choice)
    text = _table(entries) + f"\nThe latest {count:,} of {total:,}; see --count." * (total > count)
    report(json, {"entries": [*map(_exported, entries)], "total": total}, text)


@memory.command
def recall(words: str, /, *, agent: AgentName = None, count: int = 10, json: Json = False) -> None:
    """Search by words as the agent does, the best first.

    Parameters
    ----------
    words
        A question, or a few words.
    count
        How many at most.
    """
    require_positive("--count", count)
    with _stored(agent) as store:
        entries = Memory(store).recall(words, count)
    report(json, {"entries": [*map(_exported, entries)]}, _table(entries))


@memory.command
def export(
    agent: AgentName = None,
    /,
    *,
    which: Which = EVERY,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    json: Json = False,
) -> None:
    """Write the entries as JSON Lines. With no condition, plans, to-dos and all else follow them.

    Parameters
    ----------
    output
        A .jsonl file, or a .zip that holds the agent's files too. Without it the lines are printed.
    """
    if output:
        if output.suffix.lower() not in (".jsonl", ".zip"):
            raise ConfigError(
                f"{output}: an export is JSON Lines; give it a name that ends in .jsonl or .zip"
            )
        check_writable(output)
    with _stored(agent) as store:
        belongings, whole = Belongings(store), which == EVERY
        entries = map(_exported, Memory(store).every(which.choice()))
        documents = (
            {"format": EXPORT_FORMAT} | one for one in chain(entries, belongings.records() if whole else ())
        )
        if output is None:
            sys.stdout.writelines(f"{json_module.dumps(one)}\n" for one in documents)
            return
        lines = [f"{json_module.dumps(one, ensure_ascii=False)}\n" for one in documents]
    written, files = "".join(lines).encode(), belongings.files() * whole
    if output.suffix.lower() == ".zip":
        written = _zipped(written, files)
    elif files:
        note("It names the agent's files; an export to a .zip holds them.")
    output.touch(0o600)
    write_atomically(output, written)
    done = {"success": True, "entries": len(lines), "file": str(output)}
    report(json, done, f"Wrote {_counted(len(lines))} to {output}.")


@memory.command
def delete(
    agent: AgentName = None,
    /,
    *,
    which: Which = EVERY,
    all: bool = False,
    yes: bool = False,
    json: Json = False,
) -> int:
    """Delete entries, and leave nothing of them in the file.

    Parameters
    ----------
    all
        Every turn, fact, sighting, plan, to-do, report, unsent message and file.
    yes
        Don't ask first.
    """
    if all == (which != EVERY):
        raise ConfigError("give either --all, or some of --id, --kind, --thread, --containing and --before")
    choice = which.choice()
    with _stored(agent) as store:
        remembered, belongings = Memory(store), Belongings(store)
        others = belongings.counts() if all else Counter[str]()
        if not yes and ((total := remembered.count(choice)) or others):
            doomed = ", ".join((_counted(total), *_kinds(others)))
            if not sys.stdin.isatty():
                raise ConfigError(f"this would delete {doomed} for good; add --yes")
            note(f"{_table(remembered.latest(choice, 10))}\nDelete {doomed} for good? [y/N]")
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                report(json, {"success": False, "deleted": 0}, "Nothing was deleted.")
                return 1
        if all:
            belongings.erase()
        deleted = remembered.delete(choice)
        left = belongings.counts(which.containing) if which.containing else Counter[str]()
    text = f"Deleted {', '.join((_counted(deleted), *_kinds(others)))}."
    text += f" That text is still in {', '.join(_kinds(left))}; --all deletes those too." * bool(left)
    report(json, {"success": True, "deleted": deleted, "also_deleted": others, "still_in": left}, text)
    return 0


def _stored(agent: str | None) -> closing[Store]:
    """Whether or not the agent runs, and also once its folder is gone."""
    return closing(Store(find_agent_store(agent)))


def _zipped(lines: bytes, files: list[Path]) -> bytes:
    with ZipFile(buffer := io.BytesIO(), "w", strict_timestamps=False) as archive:
        archive.writestr("memory.jsonl", lines, ZIP_DEFLATED)
        for file in files:
            archive.write(file, f"files/{file.name}")
    return buffer.getvalue()


def _kinds(counts: Counter[str]) -> list[str]:
    return [f"{count:,} {NOUNS.get(kind, kind)}{'s' * (count > 1)}" for kind, count in counts.items()]


def _exported(entry: Entry) -> dict[str, Any]:
    times = {"at": entry.at, "gone_at": entry.gone_at}
    return entry.model_dump(mode="json") | {
        key: datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")
        for key, at in times.items()
        if at is not None
    }


def _table(entries: list[Entry]) -> str:
    def row(entry: Entry) -> list[str]:
        text = one_line(content(entry), SHOWN)
        return [str(entry.id), local_time(entry.at), entry.kind, entry.thread or entry.person, text]

    return (
        columns([["ID", "WHEN", "KIND", "THREAD", "ENTRY"], *map(row, entries)]) if entries else "No entries."
    )


def _counted(count: int) -> str:
    return f"{count:,} {'entry' if count == 1 else 'entries'}"
