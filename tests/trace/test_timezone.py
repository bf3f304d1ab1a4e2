from types import SimpleNamespace

import pytest

from percept.common.times import MACHINE_TIMEZONE
from percept.core.core import Core
from percept.core.inputs import Reconfigure
from percept.core.plan import CameraPlan
from percept.trace import TraceChunk, TracedSource
from percept.trace.timezone import trace_timezone

TOKYO, BERLIN = (CameraPlan("cam", (), timezone=name) for name in ("Asia/Tokyo", "Europe/Berlin"))


def trace_of(snapshot, inputs=()):
    chunk = TraceChunk("cam", "run", 0.0, TracedSource("yard", "", True), (), list(inputs), [], snapshot)
    return SimpleNamespace(chunks=lambda: iter([chunk]))


def test_after_a_restart_the_new_config_names_the_time_zone():
    snapshot = Core("run", TOKYO).snapshot()
    assert str(trace_timezone(trace_of(snapshot))) == "Asia/Tokyo"
    assert str(trace_timezone(trace_of(snapshot, [Reconfigure(0.0, BERLIN)]))) == "Europe/Berlin"


@pytest.mark.parametrize(
    "snapshot", [None, b"damaged", Core("run", CameraPlan("cam", ())).snapshot()], ids=range(3)
)
def test_a_trace_that_names_none_is_in_the_machines(snapshot):
    assert trace_timezone(trace_of(snapshot)) is MACHINE_TIMEZONE
