import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from edge.errors import EnoseError
from edge.traces import Trace
from tests.support import synthetic


@given(arrays(np.float64, array_shapes(min_dims=2, max_dims=2, max_side=9)))
def test_packing_keeps_every_bit(values):
    trace = Trace(np.arange(len(values)) / 3.7, values)
    back = Trace.unpack(trace.pack())
    assert (back.time_s.tobytes(), back.values.tobytes()) == (
        trace.time_s.tobytes(),
        values.tobytes(),
    )


@pytest.mark.parametrize(
    "damage", [lambda p: b"", lambda p: p[:99], lambda p: p[:4] + b"\xff" * 12 + p[16:]]
)
def test_a_damaged_trace_is_refused(damage):
    with pytest.raises(EnoseError, match="cannot be decoded"):
        Trace.unpack(damage(synthetic()[0].pack()))
