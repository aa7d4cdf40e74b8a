"""Models read and write centimetres. They become metres here, and nowhere else."""

CM_PER_M = 100


def to_metres(length_cm: float) -> float:
    return length_cm / CM_PER_M


def to_centimetres(length_m: float) -> float:
    """To the millimetre."""
    return round(length_m * CM_PER_M, 1) + 0.0
