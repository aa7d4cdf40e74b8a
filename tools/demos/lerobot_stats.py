"""The statistics by which LeRobot's policies normalise their inputs and actions."""

from collections.abc import Iterable, Iterator

import numpy as np

QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
PIXELS_ACROSS = 128  # about as many of each row are counted

Stats = dict[str, list]


def stats_of(rows: np.ndarray) -> Stats:
    """For each column."""
    values = rows.astype(float)
    stats = {"min": rows.min(0), "max": rows.max(0), "mean": values.mean(0), "std": values.std(0)}
    stats["count"] = np.array([len(rows)])
    stats |= dict(zip(QUANTILES, np.quantile(values, list(QUANTILES.values()), axis=0), strict=True))
    return {name: value.tolist() for name, value in stats.items()}


class Histogram:
    """Of each channel of some pictures. Histograms add, so a whole set's quantiles need no second pass."""

    def __init__(self, channels: int, levels: int, unit: float) -> None:
        self._counts, self._unit, self._pictures = np.zeros((channels, levels), np.int64), unit, 0

    def counting(self, pictures: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        for picture in pictures:
            stride = max(picture.shape[1] // PIXELS_ACROSS, 1)
            pixels = picture[::stride, ::stride].reshape(-1, len(self._counts))
            for counts, channel in zip(self._counts, pixels.T, strict=True):
                counts += np.bincount(channel, minlength=len(counts))
            self._pictures += 1
            yield picture

    def add(self, other: "Histogram") -> None:
        self._counts += other._counts
        self._pictures += other._pictures

    def stats(self) -> Stats:
        """In the shape (channels, 1, 1)."""
        levels = np.arange(self._counts.shape[1]) * self._unit
        shares = self._counts / self._counts.sum(1, keepdims=True)
        mean, seen = shares @ levels, np.where(shares > 0, levels, np.nan)
        stats = {"min": np.nanmin(seen, 1), "max": np.nanmax(seen, 1), "mean": mean}
        stats["std"] = np.sqrt((shares * (levels - mean[:, None]) ** 2).sum(1))
        quantiles = {name: levels[(shares.cumsum(1) >= q).argmax(1)] for name, q in QUANTILES.items()}
        shaped = {name: value.reshape(-1, 1, 1).tolist() for name, value in (stats | quantiles).items()}
        return {name: shaped[name] for name in stats} | {"count": [self._pictures]} | shaped
