"""Tests which sentences of a draft count as statements of fact."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from percept.memory.language.assertions import assertions_in

PRACTICE = Path(__file__).parents[3] / "fixtures" / "memory" / "sentences-practice.jsonl"
DRAFT = """\
# Evening report

Thanks for waiting. **Dr. Shah** arrived at 9 a.m. and left at noon. Shall I tell Jo?
The white pickup that had been standing at the far end of the yard since noon
drove off towards the road.

```console
The van is in the yard.
```

> - [x] [cup-3](https://example.com/a?b) is on the counter
> - Check the back door at 22:00

| Camera | Visits today |
|---|---|
| porch | 4 |

Options:
1. A second camera at the gate
2. No alerts after 22:00
"""


@pytest.mark.parametrize("path", [PRACTICE, Path(__file__).with_name("sentences.jsonl")])
def test_the_sentences_it_was_written_with_stay_right(path):
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    wrong = [row for row in rows if bool(assertions_in(row["text"])) != (row["label"] == "assertion")]
    assert len(wrong) <= len(rows) // 100, wrong


@pytest.mark.parametrize("draft", [DRAFT, "\ufeff" + DRAFT.replace("\n", " \r\n")])
def test_a_mixed_markdown_draft_gives_its_statements_alone(draft):
    assert assertions_in(draft) == [
        "Dr. Shah arrived at 9 a.m. and left at noon.",
        "The white pickup that had been standing at the far end of the yard since noon drove off towards"
        " the road.",
        "cup-3 is on the counter",
        "porch: 4",
    ]


@pytest.mark.parametrize(
    "text", ["NOBODY CAME TODAY", "The van hasn\u2019t left.", "`cup-3` is on the counter"]
)
def test_spelling_hides_nothing(text):
    assert assertions_in(text) == [text]


@pytest.mark.parametrize("unit", ["a", "so ", "[", "`a ", "sorry, ", "- ", "Dr. ", "i just ", "_", "a-"])
def test_a_statement_is_found_behind_a_long_run_of_anything(unit):
    assert assertions_in(unit * 20_000 + "\n\nNobody came today.")[-1] == "Nobody came today."


@settings(derandomize=True, deadline=None)
@given(st.text() | st.text("aI .,;:?*`|-#>\n'"))
def test_any_text_gives_sentences_that_are_not_blank(text):
    assert all(sentence.strip() for sentence in assertions_in(text))
