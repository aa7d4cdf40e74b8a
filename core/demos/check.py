"""What would spoil training: lag, dropped frames, duplicates, and episodes that don't go together."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..errors import ConfigError
from .episode import Episode, Footage, Track
from .folder import Demos
from .lag import Fit, camera_fit, servo_fit, travels_rad

Kind = Literal["damaged", "lag", "dropped", "duplicate", "mixed"]

GAP_PERIODS = 1.6  # a frame may come late by a part of a period, since the camera keeps its own time
JOINTS_GAP_S = 0.1
EDGE_S = 0.2  # beyond a period: how much later than the joints a camera may begin, or earlier end
SKEW_S = 0.04  # two cameras at 30 frames a second may expose 33 ms apart
MOVED_RAD = 0.02
CAMERA_LAG_S, SERVO_LAG_S = (-0.05, 0.05), (-0.02, 0.2)  # what is in order
# How clearly another lag must fit better. One short episode can mislead, but that averages out over several.
ALONE, TOGETHER = (2.0, 0.08), (1.15, 0.01)
SERVOS = (2.0, 0.01)  # their fit has no free weights, so one episode is enough
MIN_TOGETHER = 5


@dataclass(frozen=True)
class Finding:
    kind: Kind
    episodes: tuple[str, ...]
    text: str


@dataclass
class Report:
    episodes: int = 0
    findings: list[Finding] = field(default_factory=list)
    camera_lags_s: dict[str, float] = field(default_factory=dict)  # of those that could be measured
    servo_lag_s: float | None = None


def check_folder(demos: Demos, progress: Callable[[str], object] = lambda _: None) -> Report:
    """One episode is in memory at a time."""
    names, report = demos.names(), Report()
    fits: dict[str | None, dict[str, Fit]] = defaultdict(dict)  # by camera, or None for the servos
    kinds: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    first_with: dict[bytes, str] = {}
    for name in names:
        progress(name)
        try:
            episode = demos.load(name, raw=True)
            faults, own_fits = list(plain_faults(episode)), _fits(episode)
        except ValueError as error:
            cause = str(error) if isinstance(error, ConfigError) else f"{demos.file(name)}: {error}"
            report.findings.append(Finding("damaged", (name,), cause))
            continue
        if (twin := first_with.setdefault(_digest(episode), name)) != name:
            faults.append(("duplicate", f"it is a copy of {twin}"))
        report.findings += (Finding(kind, (name,), text) for kind, text in faults)
        for stream, fit in own_fits.items():
            fits[stream][name] = fit
        for aspect, value in _aspects(episode).items():
            kinds[aspect][value].append(name)
    for stream, each in fits.items():
        _add_lags(report, stream, each)
    report.episodes = len(names)
    report.findings += _mixtures(kinds)
    return report


def faults_of(episode: Episode) -> list[tuple[Kind, str]]:
    """All that shows in one episode by itself. Raises ValueError if a picture is damaged."""
    lags = (_lag(stream, fit, ALONE) for stream, fit in _fits(episode).items())
    return [*plain_faults(episode), *(("lag", text) for text in lags if text)]


def plain_faults(episode: Episode) -> Iterator[tuple[Kind, str]]:
    """Those that need no picture decoded, so a recorder can look for them as it goes."""
    period_s, states = 1 / episode.facts.rate_hz, episode.states
    for name, track in (("states", states), ("actions", episode.actions)):
        if (gaps_s := np.diff(track.stamps_s)).max() > JOINTS_GAP_S + 1e-6:
            yield "dropped", f"the {name} pause for {_longest(track.stamps_s, gaps_s)}"
            break
    for name, stream in (("the actions", episode.actions), *episode.cameras.items()):
        offsets_s = stream.stamps_s[[0, -1]] - states.stamps_s[[0, -1]]
        for verb, offset_s in zip(("begin", "end"), offsets_s, strict=True):
            if abs(offset_s) > period_s + EDGE_S:
                yield "lag", f"the stamps of {name} {verb} {_apart(offset_s)} those of the joints"
    for camera, footage in episode.cameras.items():
        if missing := _missing(footage.stamps_s, period_s):
            longest = _longest(footage.stamps_s, np.diff(footage.stamps_s))
            of = len(footage.stamps_s) + missing
            yield "dropped", f"{camera} lacks {missing} of {of} frames; the longest gap is {longest}"
        if len(repeats := _repeats(footage, states)):
            first_s = footage.stamps_s[repeats[0]]
            yield (
                "duplicate",
                f"{camera} repeats the last frame {len(repeats)} times, first at {first_s:.1f} s",
            )
    cameras = list(episode.cameras.items())
    for camera, footage in cameras[1:]:
        if (skew_s := _skew_s(cameras[0][1].stamps_s, footage)) > SKEW_S:
            yield "lag", f"{camera} and {cameras[0][0]} expose {1000 * skew_s:.0f} ms apart"


def _missing(stamps_s: np.ndarray, period_s: float) -> int:
    """By the gaps, or by the count, which shows a camera that is steadily too slow."""
    gaps = np.diff(stamps_s) / period_s
    short = round(gaps.sum()) - len(gaps)
    return max(
        int(np.round(gaps[gaps > GAP_PERIODS] - 1).sum()), short if short > 1 + 0.02 * len(gaps) else 0
    )


def _repeats(footage: Footage, states: Track) -> np.ndarray:
    """While the arm stands still, a camera without noise rightly gives the same picture again."""
    same = np.array(
        [before == after for before, after in zip(footage.jpegs, footage.jpegs[1:], strict=False)]
    )
    moved = travels_rad(states, footage.stamps_s).max(axis=1) > MOVED_RAD
    return 1 + np.flatnonzero((same & moved) | (np.diff(footage.stamps_s) == 0))


def _skew_s(stamps_s: np.ndarray, other: Footage) -> float:
    return float(np.median(np.abs(other.stamps_s[other.nearest(stamps_s)] - stamps_s)))


def _lag(stream: str | None, fit: Fit, by: tuple[float, float]) -> str:
    if stream is None:
        return (
            f"the joints move {_apart(fit.lag_s)} the actions" if fit.rules_out(*SERVO_LAG_S, *SERVOS) else ""
        )
    if not fit.rules_out(*CAMERA_LAG_S, *by):
        return ""
    return f"{stream} shows motion {_apart(fit.lag_s)} the joints make it"


def _fits(episode: Episode) -> dict[str | None, Fit]:
    fits: dict[str | None, Fit | None] = {None: servo_fit(episode)}
    for camera, footage in episode.cameras.items():
        try:
            fits[camera] = camera_fit(footage, episode.states)
        except ValueError as error:
            raise ValueError(f"{camera}: {error}") from None
    return {stream: fit for stream, fit in fits.items() if fit}


def _add_lags(report: Report, stream: str | None, fits: dict[str, Fit]) -> None:
    """A lag that all episodes share shows in their mean, even where it is too small to show in one."""
    mean = Fit(np.mean([fit.misfits for fit in fits.values()], axis=0))
    if mean.is_telling and stream:
        report.camera_lags_s[stream] = mean.lag_s
    elif mean.is_telling:
        report.servo_lag_s = mean.lag_s
    if len(fits) >= MIN_TOGETHER and (text := _lag(stream, mean, TOGETHER)):
        cure = "; add that to `latency_s` in its node's params" if stream and mean.lag_s > 0 else ""
        report.findings.append(Finding("lag", tuple(fits), f"on the whole, {text}{cure}"))
    else:
        texts = {name: _lag(stream, fit, ALONE) for name, fit in fits.items()}
        report.findings += (Finding("lag", (name,), text) for name, text in texts.items() if text)


def _mixtures(kinds: dict[str, dict[str, list[str]]]) -> Iterator[Finding]:
    for aspect, values in kinds.items():
        usual, *others = sorted(values, key=lambda value: -len(values[value]))
        for value in others:
            text = f"{aspect}: {value}, where {len(values[usual])} others have {usual}"
            yield Finding("mixed", tuple(values[value]), text)


def _aspects(episode: Episode) -> dict[str, str]:
    facts = episode.facts
    cameras = (
        "{} {}x{}".format(name, *footage.size_px) + " with depth" * bool(footage.depth_pngs)
        for name, footage in sorted(episode.cameras.items())
    )
    return {
        "robot": f"{facts.robot} ({'simulated' if facts.simulated else 'real'})",
        "joints": f"{', '.join(facts.joints)} and fingers of {1000 * facts.max_width_m:g} mm",
        "cameras": ", ".join(cameras) or "none",
        "rate": f"{facts.rate_hz:g} Hz",
    }


def _digest(episode: Episode) -> bytes:
    """Of what was sensed, whatever its facts say."""
    digest = hashlib.sha256(episode.states.postures.tobytes())
    for _, footage in sorted(episode.cameras.items()):
        digest.update(b"".join(footage.jpegs))
    return digest.digest()


def _longest(stamps_s: np.ndarray, gaps_s: np.ndarray) -> str:
    return f"{gaps_s.max():.2f} s, from {stamps_s[gaps_s.argmax()]:.1f} s on"


def _apart(offset_s: float) -> str:
    return f"{1000 * abs(offset_s):.0f} ms {'after' if offset_s > 0 else 'before'}"
