"""The butler's own tools."""

SPEED_MPS = 0.4


def driving_time_s(distance_m: float) -> float:
    """Estimate how long the robot takes for a distance."""
    return distance_m / SPEED_MPS
