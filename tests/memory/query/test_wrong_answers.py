"""Tests sentences that share their words with a fact, and mean something else."""

import pytest

from percept.memory.query import AnswerKind, answer
from percept.memory.query.checking import check
from tests.memory.support import claim


@pytest.mark.parametrize(
    ("facts", "text", "status"),
    [
        ("dog note not at garden", "The dog is in the garden.", "contradicted"),
        ("dog note not at garden", "The dog is not in the garden.", "supported"),
        ("dog at garden; dog note not at garden", "The dog is in the garden.", "contradicted"),
        ("window state not locked", "The window is locked.", "contradicted"),
        ("window state not locked", "The window isn't locked.", "supported"),
        ("window state not locked", "The window is not open.", "unknown"),
        ("window state open, not locked", "The window is locked, not open.", "unknown"),
        ("bob likes carol", "Bob likes Carol.", "supported"),
        ("bob likes carol", "Carol likes Bob.", "unknown"),
        ("van owner Sam", "The van owns Sam.", "unknown"),
        ("key under mat", "The key is under the mat.", "supported"),
        ("key under mat", "The key is on the mat.", "unknown"),
        ("key under mat", "The mat is under the key.", "unknown"),
        ("key at under the mat", "The key is on the mat.", "unknown"),
        ("freezer temp 18", "The freezer temp is -18.", "contradicted"),
        ("freezer temp -18", "The freezer temp is 18.", "contradicted"),
        ("freezer temp -18", "The freezer temp is minus 18.", "supported"),
        ("sam complained_to kim", "Sam complained to Kim.", "supported"),
        ("sam complained kim", "Sam complimented Kim.", "unknown"),
        ("sam likes kim", "Sam liked Kim.", "supported"),
        ("radio has news", "The radio is new.", "unknown"),
        ("battery is charged", "The battery is charging.", "unknown"),
        ("gate has lock", "The gate is locked.", "unknown"),
        ("shed has boxes", "The shed has a box.", "supported"),
        ("van owner nobody", "Nobody owns the van.", "supported"),
        ("gate is open; gate note closed", "The gate is open.", "contradicted"),
        ("gate is open; gate note closed", "The gate is closed.", "supported"),
    ],
)
def test_small_words_count(memory, clock, facts, text, status):
    for words in facts.split("; "):
        claim(memory, words, "person:sam")
        clock.now += 60
    assert [each.status for each in check(memory, text)] == [status]


@pytest.mark.parametrize(
    ("question", "says"),
    [
        ("who left the backpack?", "says who"),
        ("who drove the car?", "says who"),
        ("did Bob come today?", "called 'bob'"),
        ("did anyone come to the garage today?", "called 'garage'"),
    ],
)
def test_no_other_question_is_answered(memory, question, says):
    claim(memory, "backpack-2 visited yard")
    found = answer(memory, question)
    assert found.finding is AnswerKind.UNKNOWN
    assert says in found.text


@pytest.mark.parametrize("question", ["where are the vanes?", "when were the cares seen?"])
def test_a_word_that_only_looks_like_a_plural_names_no_thing(memory, question):
    claim(memory, "truck-1 visited yard")
    claim(memory, "car-2 visited yard")
    assert answer(memory, question).finding is not AnswerKind.FOUND
