"""The tables and the chart of docs/performance.md and docs/reliability.md."""

import io
import platform
import re
from importlib.metadata import version
from pathlib import Path

from harness import OURS, Measure, Race
from zenrig.core.files import write_atomically

_PEERS = ("dbscan", "scikit-learn", "small_gicp", "roboticstoolbox-python", "eaik", "pyastar2d", "dora-rs")
_DEVICE_PEERS = (
    "lds2d",
    "adafruit-circuitpython-bno08x-rvc",
    "ftservo-python-sdk",
    "rustypot",
    "pymycobot",
    "python-can",
    "pyrealsense2",
)


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{_figure(seconds * scale)} {unit}"


def describe(result: Race | Measure) -> str:
    """One row of a Markdown table."""
    if isinstance(result, Measure):
        bound = "at least" if result.higher_is_better else "at most"
        target = f"{bound} {_figure(result.target)}{'' if result.met else ', **missed**'}"
        return f"| {result.what} | {_figure(result.value)} {result.unit} | {target} |"
    peers = ", ".join(
        f"({name} {duration(seconds)})" if name in result.aside else f"{name} {duration(seconds)}"
        for name, seconds in result.seconds.items()
        if name != OURS
    )
    lead = f"{_figure(result.lead)}×{'' if result.lead >= result.target else ', **missed**'}"
    cells = (result.job, result.case, duration(result.seconds[OURS]), peers, lead, f"{result.target:g}×")
    return f"| {' | '.join(cells)} | {result.agreement} |"


def publish(section: str, results: list[Race | Measure], page: Path) -> None:
    races = [result for result in results if isinstance(result, Race)]
    peers = _DEVICE_PEERS if section == "drivers" else _PEERS if races else ()
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numba", "eclipse-zenoh", *peers))
    lines = [f"Measured on {_processor()}, with Python {platform.python_version()}, {libraries}."]
    if section == "kernels":
        write_atomically(page.with_suffix(".png"), _chart(races))
        lines.append("\n![Each input's lead over the fastest peer](performance.png)")
    if races:
        lines.append(
            "\n| Job | Input | zenrig | Peers | Lead | Target | Results |\n|---|---|---|---|---|---|---|"
        )
        lines += map(describe, races)
    lines.append("\n| Measure | Result | Target |\n|---|---|---|")
    lines += (describe(result) for result in results if isinstance(result, Measure))
    begin, end = f"<!-- make bench: {section} -->\n", "\n<!-- end -->"
    before, rest = page.read_text("utf-8").split(begin)
    write_atomically(page, (before + begin + "\n".join(lines) + rest[rest.index(end) :]).encode())


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 999.5 else f"{value:.4g}" if 99 < value < 100 else f"{value:.3g}"


def _processor() -> str:
    cpu = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", cpu.read_text()) if cpu.exists() else None
    return found[1] if found else platform.machine()


def _chart(races: list[Race]) -> bytes:
    from matplotlib.figure import Figure

    jobs = list(dict.fromkeys(race.job for race in races))
    figure = Figure(figsize=(8, 1.2 + 0.38 * len(jobs)), layout="constrained")
    axes = figure.subplots()
    for row, job in enumerate(jobs):
        own = [race for race in races if race.job == job]
        leads, first = [race.lead for race in own], row == 0
        axes.plot([min(leads), max(leads)], [row, row], color="#9ecae1", linewidth=6, solid_capstyle="round")
        axes.plot(leads, [row] * len(own), "o", color="#08519c", label="one input" if first else None)
        axes.plot(own[0].target, row, "|", color="#d94801", ms=18, mew=2.5, label="target" if first else None)
    axes.axvline(1, color="0.3", linewidth=1)
    axes.set(xscale="log", yticks=range(len(jobs)), yticklabels=jobs, ylim=(len(jobs) - 0.4, -0.6))
    ticks = [tick for tick in (0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500) if tick <= axes.get_xlim()[1]]
    axes.set_xticks(ticks, [f"{tick:g}×" for tick in ticks])
    axes.set_xlabel("zenrig's speed over the fastest peer's")
    axes.grid(axis="x", color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
