"""Frames that are far apart."""

import pytest

import percept as api
from percept.core.plan import When
from percept.doctor.examination import examine
from percept.memory.coverage import coverage
from percept.store.state import State
from tests.support import actor, core_for, fired, observations, run


@pytest.mark.parametrize("apart", [10, 60])
def test_what_stands_in_view_is_an_entity_and_no_absence(apart):
    looks = list(observations([actor((60, 0.5), (900, 0.5))], 900, fps=1 / apart))
    assert [each.t for each in fired(run(core_for(When.APPEARS), looks))] == [pytest.approx(60 + apart)]
    assert not fired(run(core_for(When.ABSENT, hold=130.0), looks))


@pytest.mark.parametrize(("apart", "watched"), [(2, 1.0), (11, 0.5)])
def test_the_time_between_them_is_not_watched_and_the_watch_says_so(tmp_path, caplog, apart, watched):
    start, state = 1.7e9, State(tmp_path)
    list(api.watch(source=[(start + t, []) for t in range(0, 1101, apart)], state=tmp_path))
    assert coverage(state, start, start + 1100).watched == pytest.approx(watched, abs=0.01)
    said = [each.message for each in examine(state).findings if "apart" in each.message]
    assert len(said) == caplog.text.count("frames come 11s apart") == (watched < 1)
