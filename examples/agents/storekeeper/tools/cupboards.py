"""The storekeeper's own tools."""

COUNTS = {"coffee": 2, "light bulb": 5, "soap": 0}


def stock() -> dict[str, int]:
    """Give the count of each thing in the cupboards."""
    return COUNTS
