"""Tests how marks are stored and bounded."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from percept.core.gate import Answer, Verdict
from percept.core.incidents import Incident
from percept.memory.marks import Mark, MarkedIncident, Marks, MarksFullError
from percept.store.state import State


def incident(number, box=(0.1, 0.2, 0.3, 0.4)):
    at = f"2026-03-01T08:15:{number:02}.000Z"
    verdict = Verdict(Answer.YES, 0.9, "in porch")
    return Incident(f"inc_{number}", "yard", "visitor", None, None, float(number), at, box, "ep_1", verdict)


def test_reading_creates_nothing(tmp_path):
    marks = Marks(State(tmp_path / "state"))
    assert (marks.all(), marks.of(["inc_1"])) == ([], {})
    assert not (tmp_path / "state").exists()


def test_a_mark_is_set_changed_and_taken_back(tmp_path):
    marks = Marks(State(tmp_path))
    marks.put(incident(1), Mark.USEFUL)
    marks.put(incident(2), Mark.USEFUL)
    marks.put(incident(1), Mark.FALSE_ALARM)
    assert marks.of(["inc_1", "inc_3"]) == {"inc_1": Mark.FALSE_ALARM}
    marks.put(incident(1), None)
    assert marks.of(f"inc_{number}" for number in range(50_000)) == {"inc_2": Mark.USEFUL}


def test_a_mark_keeps_what_a_label_needs(tmp_path):
    Marks(State(tmp_path)).put(incident(2, box=None), Mark.FALSE_ALARM)
    Marks(State(tmp_path)).put(incident(1), Mark.USEFUL)
    assert Marks(State(tmp_path)).all() == [
        MarkedIncident("inc_1", Mark.USEFUL, "yard", "visitor", 1.0, incident(1).at, (0.1, 0.2, 0.3, 0.4)),
        MarkedIncident("inc_2", Mark.FALSE_ALARM, "yard", "visitor", 2.0, incident(2).at, None),
    ]


def test_at_the_bound_new_marks_are_refused_and_old_ones_can_change(tmp_path):
    marks = Marks(State(tmp_path), limit=2)
    marks.put(incident(1), Mark.USEFUL)
    marks.put(incident(2), Mark.USEFUL)
    with pytest.raises(MarksFullError, match="2 incidents are marked"):
        marks.put(incident(3), Mark.USEFUL)
    marks.put(incident(2), Mark.FALSE_ALARM)
    assert [marked.mark for marked in marks.all()] == [Mark.USEFUL, Mark.FALSE_ALARM]


def test_marks_from_several_threads_are_all_kept(tmp_path):
    marks = Marks(State(tmp_path))
    marks.put(incident(0), Mark.USEFUL)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: marks.put(incident(number), Mark.USEFUL), range(1, 20)))
    assert len(marks.all()) == 20


def test_no_recording_has_an_origin_before_a_watch(tmp_path):
    assert Marks(State(tmp_path)).origins() == {}
