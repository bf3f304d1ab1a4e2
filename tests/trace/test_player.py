import pytest

from percept.core.inputs import SourceEnded
from percept.trace import TraceChunk, TracedSource, play
from tests.support import actor, core_for, fired, observations

INPUTS = [*observations([actor((0, 0.1), (3, 0.9)), actor((10, 0.1), (13, 0.9))], 16), SourceEnded(16.0)]


def one_pass(until):
    core, inputs = core_for("appears"), INPUTS[:until]
    for index in range(0, len(inputs), 7):
        source, start = TracedSource("yard", "", False), None if index else core.snapshot()
        yield TraceChunk(core.plan.name, core.run, 0.0, source, (), inputs[index : index + 7], [], start)


@pytest.mark.parametrize("passes", [(10, None), (10, 5, 30, None), (None, None), (None, 10)])
def test_another_config_sees_a_recording_once_however_often_it_was_begun(passes):
    steps = list(play([chunk for until in passes for chunk in one_pass(until)], lambda plan: plan))
    assert [step.given for step in steps] == INPUTS
    assert len(fired([record for step in steps for record in step.records])) == 2
