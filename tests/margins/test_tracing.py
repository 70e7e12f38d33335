import numpy as np
from contourpy import contour_generator
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from hsiscope.margins.tracing import trace_loops


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12)))
def test_the_loops_are_those_of_a_contouring_library(mask):
    # Just over a half, so that pixels which touch only at a corner are traced apart.
    contours = contour_generator(z=np.pad(mask, 1), line_type="Separate").lines(0.5001)
    expected = [(np.round(each[:-1, ::-1] * 2) / 2 - 1).tolist() for each in contours]
    points, starts = trace_loops(mask)
    assert starts[-1] == len(points)
    assert sorted(each.tolist() for each in np.split(points, starts)[1:-1]) == sorted(expected)
