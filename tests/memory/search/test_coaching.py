"""Tests which rules the coach finds for an intent."""

import pytest

from percept.memory.facts import Claim, FactSource
from percept.memory.search.coaching import coach
from percept.memory.writes import write

RULES = {
    "parking": "The car stays in the garage",
    "drills": "The fire plan hangs by the door from 22:00",
    "water": "Close the outside tap in winter",
    "lockers (rule 10)": "Personal phones stay in lockers",
    "lorries": "HGVs use the north entrance",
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
        ("be back at 10pm", []),
        ("let a person in", []),
        ("what is rule 10", ["lockers (rule 10)"]),
        ("an HGV is arriving", ["lorries"]),
        ("wash the cars", ["parking"]),
        ("we are planning something", ["drills"]),
        ("I shut the taps", ["water"]),
        ("what Jo brought", ["gifts"]),
    ],
)
def test_a_rule_is_found_by_the_forms_of_its_words_and_by_no_others(memory, intent, subjects):
    for subject, rule in RULES.items():
        write(memory, Claim(subject, "rule", rule, actor="sam", source=FactSource.PERSON))
    assert [fact.subject for fact in coach(memory, intent)] == subjects
