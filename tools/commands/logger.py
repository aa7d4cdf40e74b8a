"""zenrig logger"""

import math
import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ...core.errors import ConfigError
from ...core.files import check_writable
from ...core.messages.topic import TABLE
from ...core.runtime.journal import FLUSH_S
from ...core.runtime.logfile import JsonLinesWriter, McapWriter, Stored
from ..tap import Tap
from ..terminal import Json, Keys, StackName, note, report, require_positive

WRITERS = {".mcap": McapWriter, ".jsonl": JsonLinesWriter}


def logger(
    *,
    output: Annotated[Path | None, Parameter(name=("--output", "-o"))] = None,
    topics: Keys = None,
    seconds: float | None = None,
    name: StackName = None,
    json: Json = False,
) -> None:
    """Write topics to a file, until Ctrl-C or until the stack stops.

    Parameters
    ----------
    output
        A new FILE.mcap or FILE.jsonl. By default an MCAP file here, named after the time.
    topics
        The topics to write. By default all that the table marks as recorded, which leaves out camera frames.
    seconds
        Stop after this long.
    """
    require_positive("--seconds", seconds)
    output = output or Path(time.strftime("zenrig-%Y%m%d-%H%M%S.mcap"))
    if output.suffix.lower() not in WRITERS:
        raise ConfigError(f"{output}: the name must end in .mcap or .jsonl")
    check_writable(output)
    if output.exists() and output.stat().st_size:
        raise ConfigError(f"{output}: exists, and the logger overwrites nothing")
    written = rejected = 0
    with (
        Tap(name, topics) as tap,
        closing(WRITERS[output.suffix.lower()](output.open("wb"), tap.folder.name)) as writer,
    ):
        note(f"Logging {tap.folder.name} to {output}. Ctrl-C ends it.")
        flushed_s = time.monotonic()
        end_s = flushed_s + (seconds or math.inf)
        for batch in tap.batches():
            for heard in batch:
                if heard.error:
                    rejected += 1
                elif topics or heard.topic not in TABLE or TABLE[heard.topic].recorded:
                    writer.write(Stored(heard.time_s, heard.topic, heard.packet))
                    written += 1
            if (now_s := time.monotonic()) >= end_s:
                break
            if now_s >= flushed_s + FLUSH_S:
                writer.flush()
                flushed_s = now_s
    document = {"file": str(output), "messages": written, "bad_messages": rejected, "drops": tap.overwritten}
    report(
        json, document, f"Wrote {written} messages to {output}; {rejected} bad, {tap.overwritten} dropped."
    )
