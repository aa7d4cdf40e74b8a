"""The tools of the stores' agent. Their wording is poor on purpose: `zenrig tune` is to improve it."""

STOCK = {"bolt": (3, 120), "washer": (3, 800), "belt": (7, 4), "fuse": (12, 35), "caster": (9, 0)}


def lookup(q: str) -> dict[str, int]:
    """Look it up."""
    if q not in STOCK:
        raise ValueError("no such part")
    bay, count = STOCK[q]
    return {"bay": bay, "count": count}
