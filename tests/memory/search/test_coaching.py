"""Tests which rules the coach finds for an intent."""

import pytest

from percept.memory.search.coaching import coach
from tests.memory.support import claim

RULES = {
    "parking": "The car stays in the garage",
    "drills": "The fire plan hangs by the door from 22:00",
    "water": "Close the outside tap in winter",
    "gifts": "Visitors may bring flowers",
}


@pytest.mark.parametrize(
    ("intent", "subjects"),
    [
        ("take care of the plants", []),
        ("plane the shelf", []),
        ("tape up a box", []),
        ("cut down the fir", []),
        ("leave at 09:00", []),
        ("wash the cars", ["parking"]),
        ("we are planning something", ["drills"]),
        ("I shut the taps", ["water"]),
        ("what Jo brought", ["gifts"]),
    ],
)
def test_a_rule_is_found_by_the_forms_of_its_words_and_by_no_others(memory, intent, subjects):
    for subject, rule in RULES.items():
        claim(memory, f"{subject} rule {rule}", "sam")
    assert [fact.subject for fact in coach(memory, intent)] == subjects
