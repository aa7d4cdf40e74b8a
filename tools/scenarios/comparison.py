"""Intervals for a scenario's runs, and for the difference that a changed setting makes on the same seeds."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, stdev
from typing import Any

from ..terminal import columns
from .trial import Outcome

MEASURES = {"sim_time_s": "time, s", "path_m": "path, m", "near_at_s": "near at, s"}


def wilson_interval(successes: int, runs: int) -> tuple[float, float]:
    """The 95% score interval, which stays honest at 0% and 100%."""
    z = NormalDist().inv_cdf(0.975)
    centre = (successes + z**2 / 2) / (runs + z**2)
    half = z * math.sqrt(successes * (runs - successes) / runs + z**2 / 4) / (runs + z**2)
    return (centre - half if successes else 0.0), (centre + half if successes < runs else 1.0)


def paired_rates(first: Sequence[bool], second: Sequence[bool]) -> dict[str, Any]:
    """The interval is Bonett and Price's: Wald's, with one more pair of each kind that disagrees."""
    pairs = list(zip(first, second, strict=True))
    gained, lost = pairs.count((False, True)), pairs.count((True, False))
    up, down = (gained + 1) / (len(pairs) + 2), (lost + 1) / (len(pairs) + 2)
    half = NormalDist().inv_cdf(0.975) * math.sqrt((up + down - (up - down) ** 2) / (len(pairs) + 2))
    return _paired(first, second, [max(up - down - half, -1.0), min(up - down + half, 1.0)])


def paired_means(first: Sequence[float], second: Sequence[float]) -> dict[str, Any]:
    """The interval is Student's, of the differences. One pair gives none."""
    from scipy.special import stdtrit

    differences = [b - a for a, b in zip(first, second, strict=True)]
    if (count := len(differences)) < 2:
        return _paired(first, second, None)
    half = float(stdtrit(count - 1, 0.975)) * stdev(differences) / math.sqrt(count)
    return _paired(first, second, [fmean(differences) - half, fmean(differences) + half])


def _paired(first: Sequence[float], second: Sequence[float], ci95: list[float] | None) -> dict[str, Any]:
    means = [fmean(first), fmean(second)]
    return {"pairs": len(first), "means": means, "difference": means[1] - means[0], "ci95": ci95}


def compare(first: Sequence[Outcome], second: Sequence[Outcome]) -> dict[str, dict[str, Any]]:
    """Second minus first. Time and path count only where both succeeded: giving up is quick and short."""
    found = {"success": paired_rates([run.success for run in first], [run.success for run in second])}
    both = [(a, b) for a, b in zip(first, second, strict=True) if a.success and b.success]
    for measure in MEASURES:
        pairs = [(getattr(a, measure), getattr(b, measure)) for a, b in both]
        if pairs := [pair for pair in pairs if None not in pair]:
            found[measure] = paired_means(*zip(*pairs, strict=True))
    return found


def as_table(names: tuple[str, str], comparison: dict[str, dict[str, Any]]) -> str:
    rows = [["", *names, "difference", "95% interval", "seeds", ""]]
    for measure, figures in comparison.items():
        form, interval = ".1%" if measure == "success" else ".2f", figures["ci95"]
        clear = interval and (interval[0] > 0 or interval[1] < 0)
        direction = "higher" if figures["difference"] > 0 else "lower"
        rows.append(
            [
                MEASURES.get(measure, measure),
                *(f"{mean:{form}}" for mean in figures["means"]),
                f"{figures['difference']:+{form}}",
                " to ".join(f"{end:+{form}}" for end in interval) if interval else "none",
                str(figures["pairs"]),
                f"{direction} with {names[1]}" if clear else "no clear difference",
            ]
        )
    return columns(rows)
