"""zenrig learned"""

import yaml

from ...core.errors import ConfigError
from ...core.learned.store import file_of, read_all, read_learned
from ...core.runtime.home import running_stacks
from ..terminal import Json, columns, note, report


def learned(skill_name: str | None = None, /, *, remove: bool = False, json: Json = False) -> None:
    """List the skills that `zenrig practice --install` has installed, or show or remove one.

    Parameters
    ----------
    skill_name
        The one whose success and program to show.
    remove
        Uninstall it. Its practice run stays, with the program.
    """
    if skill_name is None:
        if remove:
            raise ConfigError("--remove needs the name of a skill")
        return _list(json)
    if remove:
        file_of(skill_name).unlink()
        running = [
            name for name, status in running_stacks().items() if skill_name in status.get("skills", ())
        ]
        caveat = f" {', '.join(running)} will offer it until started anew." if running else ""
        return report(json, {"success": True, "still_offered_by": running}, f"Removed {skill_name}.{caveat}")
    one = read_learned(skill_name)
    facts = [
        ["Task:", one.card.sentence],
        ["Passed:", one.card.rate],
        ["Success:", yaml.safe_dump(one.success, default_flow_style=True, width=1000).strip()],
        ["Needs:", f"a robot of the kind `{one.kind}`, with {', '.join(one.calls) or 'no skills'}"],
        ["Run:", one.run],
    ]
    report(json, one.model_dump(mode="json"), f"{columns(facts)}\n\n{one.source.rstrip()}")


def _list(json: bool) -> None:
    skills, faults = read_all()
    for fault in faults:
        note(f"warning: {fault}")
    cards = [one.card for one in skills]
    listing = [card.model_dump() | {"success_rate": card.passed / card.tried} for card in cards]
    text = columns([[card.name, card.sentence, card.rate] for card in cards])
    nothing = "No learned skill is installed. `zenrig practice SENTENCE --install NAME` makes one."
    report(json, {"skills": listing, "faults": faults}, text or nothing)
