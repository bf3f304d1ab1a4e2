from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from percept.core.gate import Answer, Gate, Refusal


@given(st.lists(st.sampled_from(Answer)))
def test_only_rising_edges_fire_and_unknown_changes_nothing(answers):
    gate, edges = Gate(), 0
    for answer in answers:
        if answer is Answer.YES:
            edges += gate.rises("a")
        elif answer is Answer.NO:
            gate.rearm("a")
        else:
            gate.hold_back("a", Refusal.TOO_BRIEF)
    known = [Answer.NO, *(answer for answer in answers if answer is not Answer.UNKNOWN)]
    assert edges == list(pairwise(known)).count((Answer.NO, Answer.YES))


def test_a_candidate_is_refused_or_rises_but_not_both():
    gate = Gate()
    gate.hold_back("a", Refusal.TOO_SMALL)
    gate.hold_back("b", Refusal.TOO_SMALL)
    assert gate.rises("b")
    gate.hold_back("b", Refusal.TOO_SMALL)
    assert (gate.rearm("a"), gate.rearm("a"), gate.rearm("b")) == (Refusal.TOO_SMALL, None, None)
