import cv2
import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import ndimage
from zenrig.core.nav.shapes import fill, stroke


@given(st.lists(st.tuples(st.floats(-5, 20, width=32), st.floats(-5, 20, width=32)), min_size=3, max_size=7))
def test_a_polygon_covers_the_cells_whose_centres_are_inside(corners):
    cells = np.zeros((12, 15), bool)
    fill(cells, np.array(corners), True)
    for (row, column), filled in np.ndenumerate(cells):
        depth = cv2.pointPolygonTest(np.array(corners, np.float32), (column + 0.5, row + 0.5), True)
        assert abs(depth) < 1e-3 or filled == (depth > 0)


@given(st.floats(3, 27), st.floats(3, 27), st.floats(3, 27))
@example(3.0, 4.0, 20.0)  # a diagonal, with centres on both of its edges
def test_a_wall_thinner_than_a_cell_has_no_gap(left, middle, right):
    cells = np.zeros((30, 30), bool)
    for outline in stroke([(-1, left), (15, middle), (31, right)], 0.001, 1.0):
        fill(cells, outline, True)
    regions, _ = ndimage.label(~cells, np.ones((3, 3)))
    assert regions[0, 15] != regions[-1, 15]
