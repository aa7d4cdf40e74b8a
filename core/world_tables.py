"""The `tables` of a world file: the places before them, and the items that the simulator gets."""

from collections.abc import Mapping

from .config import Document, Location
from .errors import unknown_name
from .geometry import Pose2
from .nav.grid import Grid
from .table import MAX_ITEMS, Item, Table, with_unique_names
from .world_scene import check_free_at
from .world_spec import WorldFile

BEFORE_M = 0.7  # from a table's front to where `go_to` leads


def places_before(spec: WorldFile, grid: Grid, document: Document) -> dict[str, Pose2]:
    places, taken = {}, {name.casefold(): "room" for name in spec.rooms}
    for name, table in spec.tables.items():
        if kind := taken.get(name.casefold()):
            raise document.error(("tables", name), f"{name!r} is already the name of a {kind}")
        taken[name.casefold()] = "table"
        places[name] = Pose2(*(round(part, 4) for part in table.map_from_edge @ Pose2(-BEFORE_M, 0)))
        check_free_at(grid, document, ("tables", name), f"the space that {name!r} faces", places[name])
    return places


def items_of(spec: WorldFile, document: Document) -> tuple[Item, ...]:
    items: tuple[Item, ...] = ()
    for name, table in spec.tables.items():
        at = ("tables", name, "items")
        own = tuple(item.model_copy(update={"table": name}) for item in table.items)
        check_items(own, spec.tables, document, at)
        try:
            items = with_unique_names(items + own)
        except ValueError as error:
            raise document.error(at, str(error)) from None
        if len(items) > MAX_ITEMS:
            raise document.error(at, f"the tables have more than the limit of {MAX_ITEMS} items")
    return items


def check_items(
    items: tuple[Item, ...], tables: Mapping[str, Table], document: Document, at: Location
) -> None:
    """Each is on one of the tables. With no tables they are a bolted arm's."""
    for index, item in enumerate(items):
        if item.stands_in is not None and (fault := _misfit(item, items[:index], items)):
            raise document.error((*at, index), fault)
        if not tables:
            if item.table is not None:
                raise document.error((*at, index), "`table` is for a world with `tables`")
        elif (table := tables.get(item.table or "")) is None:
            raise document.error((*at, index), unknown_name("table", item.table or "", tables))
        elif item.pose and not table.covers(*(table.pose @ item.pose)[:2]):
            text = f"{item.name!r} is off its table; a pose is measured from the table's middle"
            raise document.error((*at, index), text)


def _misfit(plug: Item, earlier: tuple[Item, ...], items: tuple[Item, ...]) -> str:
    """Why a plug can't begin in the port that it names, if it can't."""
    name, ports = plug.stands_in or "", {item.name: item for item in items if item.shape == "port"}
    if (port := ports.get(name)) is None:
        return unknown_name("port", name, ports)
    if any(other.stands_in == name for other in earlier):
        return f"another plug stands in {name!r}"
    if port.table != plug.table:
        return f"{name!r} is on another table"
    return "" if port.takes(plug) else f"{plug.name!r} doesn't fit {name!r}; give both the same `pin_m`"
