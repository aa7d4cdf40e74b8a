"""zenrig demos list, check, smooth, split, mark and remove"""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from ...core.demos.check import check_folder
from ...core.demos.folder import REMOVED, Demos
from ...core.demos.smoothing import effect_of
from ...core.demos.split import held_out
from ...core.errors import ConfigError
from ..terminal import Json, Keys, columns, many, note, report, show_progress


def listing(folder: Path, /, *, split: Literal["train", "test"] | None = None, json: Json = False) -> None:
    """List a folder's episodes.

    Parameters
    ----------
    split
        Only those of one side of the split.
    """
    demos, episodes, damaged = Demos(folder), [], {}
    settings = demos.settings()
    for name in demos.names():
        try:
            facts, duration_s = demos.facts(name), demos.duration_s(name)
        except ConfigError as error:
            note(damaged.setdefault(name, str(error)))
            continue
        if split in (None, side := settings.split_of(facts)):
            episodes.append({"name": name, "duration_s": duration_s, "split": side} | facts.model_dump())
    rows = [["NAME", "SECONDS", "OUTCOME", "SPLIT", "BY", "SOURCE", "INSTRUCTION"], *map(_row, episodes)]
    successes, minutes = sum(it["success"] for it in episodes), sum(it["duration_s"] for it in episodes) / 60
    summary = f"{many(len(episodes), 'episode')}, {successes} successful, {minutes:.1f} minutes in all."
    summary += f" Actions are smoothed over {settings.smoothing_s:g} s." if settings.smoothing_s else ""
    document = {"episodes": episodes, "damaged": damaged, "smoothing_s": settings.smoothing_s}
    report(json, document, f"{columns(rows)}\n{summary}" if episodes else summary)


def check(folder: Path, /, *, json: Json = False) -> int:
    """Look for lag, dropped frames, duplicates and episodes that don't go together. Exits 1 on a finding."""
    demos = Demos(folder)
    _require_episodes(demos)
    found = check_folder(demos, show_progress)
    show_progress("")
    lines = [f"{_few(finding.episodes)}: {finding.kind}: {finding.text}" for finding in found.findings]
    lags = [f"{camera} {1000 * lag_s:.0f} ms" for camera, lag_s in found.camera_lags_s.items()]
    lines.append(f"Cameras behind the joints: {', '.join(lags) or 'too little motion to tell'}.")
    if found.servo_lag_s is not None:
        lines.append(f"Joints behind the actions: {1000 * found.servo_lag_s:.0f} ms.")
    lines.append(f"{many(len(found.findings), 'finding')} in {many(found.episodes, 'episode')}.")
    report(json, asdict(found), "\n".join(lines))
    return 1 if found.findings else 0


def smooth(folder: Path, /, *, seconds: float = 0.05, json: Json = False) -> None:
    """Smooth the joints' actions for training and export, with no delay. The files keep the originals.

    Parameters
    ----------
    seconds
        The Gaussian's sigma, up to 1. It replaces the last one, and 0 turns smoothing off.
    """
    if not 0 <= seconds <= 1:
        raise ConfigError(f"--seconds must be from 0 to 1, not {seconds:g}")
    demos = Demos(folder)
    names = _require_episodes(demos)
    if not seconds:
        demos.set(smoothing_s=0.0)
        return report(json, {"smoothing_s": 0.0}, "The actions are as they were recorded.")
    left, shift_rad = effect_of((demos.load(name, raw=True).actions for name in names), seconds)
    demos.set(smoothing_s=seconds)
    text = (
        f"Smoothed over {seconds:g} s: {left:.0%} of the acceleration is left, and no action moved by more "
        f"than {shift_rad:.3f} rad. `--seconds 0` undoes it."
    )
    report(json, {"smoothing_s": seconds, "acceleration_left": left, "max_shift_rad": shift_rad}, text)


def split(
    folder: Path, /, *, test: Keys = None, share: float = 0.2, off: bool = False, json: Json = False
) -> None:
    """Hold some demonstrators' episodes out of training, also those that they record later.

    Parameters
    ----------
    test
        The demonstrators to hold out.
    share
        Without --test, those are chosen whose episodes come nearest to this share.
    off
        Train on everybody again.
    """
    if off and test:
        raise ConfigError("give either --test or --off")
    demos = Demos(folder)
    episodes = Counter(demos.facts(name).demonstrator for name in demos.names())
    held = demos.set(test_demonstrators=() if off else held_out(episodes, test, share)).test_demonstrators
    sides: dict[str, dict[str, int]] = {"train": {}, "test": {}}
    for person, count in sorted(episodes.items()):
        sides["test" if person in held else "train"][person] = count
    lines = (
        f"{side}: {many(sum(people.values()), 'episode')}" + f", by {', '.join(people)}" * bool(people)
        for side, people in sides.items()
    )
    report(json, sides, "\n".join(lines))


def mark(
    folder: Path,
    /,
    *episodes: str,
    success: Annotated[bool | None, Parameter(negative="--failure")] = None,
    instruction: str | None = None,
    demonstrator: str | None = None,
    json: Json = False,
) -> None:
    """Correct what is noted about episodes.

    Parameters
    ----------
    episodes
        Their names or numbers, or `all`.
    success
        Only successes are trained on.
    instruction
        The task in words.
    demonstrator
        Who demonstrated.
    """
    given = {"success": success, "instruction": instruction, "demonstrator": demonstrator}
    if not (changes := {key: value for key, value in given.items() if value is not None}):
        raise ConfigError("give --success, --failure, --instruction or --demonstrator")
    demos = Demos(folder)
    names = _chosen(demos, tuple(demos.names()) if episodes == ("all",) else episodes)
    for name in names:  # a damaged one is refused before any is changed
        demos.facts(name)
    for name in names:
        demos.mark(name, **changes)
    report(json, {"episodes": names} | changes, f"Marked {many(len(names), 'episode')}.")


def remove(folder: Path, /, *episodes: str, json: Json = False) -> None:
    """Move episodes into the subfolder `removed`, from which you can move them back.

    Parameters
    ----------
    episodes
        Their names or numbers.
    """
    demos = Demos(folder)
    moved = {name: str(demos.remove(name)) for name in _chosen(demos, episodes)}
    report(json, {"removed": moved}, f"Moved {many(len(moved), 'episode')} to {folder / REMOVED}.")


def _chosen(demos: Demos, episodes: tuple[str, ...]) -> list[str]:
    if not episodes:
        raise ConfigError(f"name the episodes; `zenrig demos list {demos.path}` shows them")
    return list(dict.fromkeys(demos.file(episode).stem for episode in episodes))


def _require_episodes(demos: Demos) -> list[str]:
    if not (names := demos.names()):
        raise ConfigError(f"{demos.path}: holds no episodes; `zenrig demos record` makes them")
    return names


def _row(episode: dict[str, Any]) -> list[str]:
    outcome = "success" if episode["success"] else "failure"
    texts = (
        " ".join(episode[key].split())[:60] for key in ("split", "demonstrator", "source", "instruction")
    )
    return [episode["name"], f"{episode['duration_s']:.1f}", outcome, *texts]


def _few(names: tuple[str, ...]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
