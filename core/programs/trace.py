"""What a program did, line by line."""

from dataclasses import dataclass, field


@dataclass
class Call:
    line: int | None
    skill: str
    text: str  # such as "move([0.2, 0, 0.1], speed=0.5)"
    began_s: float
    ended_s: float | None = None  # None: the program was ended during it
    result: str = ""  # short JSON
    error: str = ""  # why it failed; the program may have caught that
    printed: str = ""  # before it

    def summary(self) -> str:
        ending = f"failed: {self.error}" if self.error else f"-> {self.result}" if self.result else ""
        return f"line {self.line or '?'}: {self.text} {ending or '(did not end)'}"


@dataclass
class Trace:
    """It is filled in as the program runs, so it is whole however that ends."""

    calls: list[Call] = field(default_factory=list)
    printed: str = ""  # after the last call
    error: str = ""  # why it did not reach its end
    line: int | None = None  # where that was

    def text(self, most: int = 40) -> str:
        """For a person or a model. Of more than `most` calls, the middle ones are left out."""
        lines = [f"{_printed(call.printed)}{call.began_s:.1f} s, {call.summary()}" for call in self.calls]
        if len(lines) > most:
            lines[most // 2 : len(lines) - most // 2] = [f"... {len(lines) - most // 2 * 2} more calls"]
        where = f" at line {self.line}" if self.line else ""
        ending = f"ended{where}: {self.error}" if self.error else "the program reached its end"
        return "\n".join((*lines, _printed(self.printed) + ending))


def _printed(text: str) -> str:
    return "".join(f"printed: {line}\n" for line in text[-1000:].splitlines())
