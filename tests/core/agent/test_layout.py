import math
import re

import numpy as np
import pytest
from zenrig.core.agent.layout import describe, objection
from zenrig.core.geometry import ORIGIN, Pose2
from zenrig.core.nav.grid import FREE, OCCUPIED, Grid
from zenrig.core.world import KeepOut, Landmarks, Room, Site

FIT_M, ROOM_M = 0.23, 0.33


def square(x_m, y_m, side_m):
    return ((x_m, y_m), (x_m + side_m, y_m), (x_m + side_m, y_m + side_m), (x_m, y_m + side_m))


def two_rooms(map_from_grid=ORIGIN, **landmarks):
    """Each 4 m square, with a wall from x = 3.9 to 4.1."""
    cells = np.full((80, 160), OCCUPIED, np.int8)
    cells[2:-2, 2:78] = cells[2:-2, 82:-2] = FREE
    return Site(Grid(cells, 0.05, map_from_grid), Landmarks(**landmarks))


def suggested(text):
    return tuple(map(float, re.search(r"spot is \[(\S+), (\S+)\]", text).groups()))


@pytest.mark.parametrize("origin", [Pose2(0, 0), Pose2(-3, 7, 2.0)])
@pytest.mark.parametrize(
    ("point", "cause"), [((4.0, 2.0), "in a wall"), ((-9.0, 1.0), "off the map"), ((0.2, 0.2), "too close")]
)
def test_a_bad_point_is_refused_with_the_nearest_spot_that_has_room(origin, point, cause):
    site, point = two_rooms(origin), tuple(origin.apply(np.array(point)).tolist())
    text = objection(site, point, FIT_M, ROOM_M)
    assert cause in text
    walls_m = site.grid.centres(np.argwhere(site.grid.cells == OCCUPIED))
    assert np.hypot(*(walls_m - suggested(text)).T).min() >= ROOM_M
    roomy_m = site.grid.centres(np.argwhere(site.grid.clearance_m >= ROOM_M))
    assert math.dist(point, suggested(text)) < np.hypot(*(roomy_m - point).T).min() + 0.1
    assert objection(site, suggested(text), FIT_M, ROOM_M) is None


def test_the_suggestion_stays_in_the_points_room_and_out_of_zones():
    zone = KeepOut(outline=((3, 0), (4, 0), (4, 4), (3, 4)))
    site = two_rooms(rooms={"west": Room(outline=square(0, 0, 4))}, keep_out=(zone,))
    text = objection(site, (3.8, 2.0), FIT_M, ROOM_M)
    assert "keep-out" in text
    assert 2.5 < suggested(text)[0] < 3 - ROOM_M


def test_unmapped_ground_may_be_proposed_while_mapping():
    assert objection(Site.unmapped(), (5.0, 5.0), FIT_M, ROOM_M, growing=True) is None
    assert "No spot" in objection(Site.unmapped(), (5.0, 5.0), FIT_M, ROOM_M)


def test_a_site_of_900_rooms_is_told_briefly_with_the_named_and_the_nearest():
    rooms = {f"room {x}-{y}": Room(outline=square(4 * x, 4 * y, 4)) for x in range(30) for y in range(30)}
    text = describe(two_rooms(rooms=rooms), Pose2(1, 1), "wait in a corner of Room 29-28")
    assert "'room 29-28': x 116 to 120, y 112 to 116" in text
    assert "'room 0-0'" in text
    assert "876 more rooms" in text
    assert len(text) < 2000
