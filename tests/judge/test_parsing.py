"""How a model's text is parsed into answers and confidences."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from percept.judge.apis import Completion, CompletionToken
from percept.judge.parsing import UNMEASURED, parse_replies


def outcomes(text, count=1, **more):
    return [str(reply.doubt or reply.answer) for reply in parse_replies(Completion(text, **more), count)]


def token(text, **rivals):
    top = tuple(CompletionToken(word, math.log(chance)) for word, chance in rivals.items())
    return CompletionToken(text, math.log(rivals.get(text.strip(), 1.0)), top)


SINGLE = {
    "yes": [
        " Yes.",
        "YES",
        "**Yes**",
        '"Yes"',
        "Yes, the gate is open.",
        "Yes, no one is there.",
        "Yes - it is open",
        "1. Yes",
        'The answer is "yes".',
        "Answer: yes",
        "**Answer:**\nYes",
        "The gate stands ajar. The answer is **yes**.",
        "The gate stands ajar.\n\nYes",
        "<think>No. Wait, no.</think>\n\nYes",
        "No, hold on, it is ajar.</think>Yes",
        "<answer>yes</answer>",
        "<|begin_of_box|>Yes<|end_of_box|>",
        '```json\n{"answer": "yes", "reason": "no doubt"}\n```',
        '{"answer": true}',
        'Here it is:\n```json\n{"answer": "yes"}\n```',
    ],
    "no": ["No", "no\r\n", "No, there is no parcel.", '{"Answer": "No"}', 'No. The sign says "yes".'],
    "unsure": [
        "Unknown.",
        "I can\u2019t tell from this picture.",
        "Yes, but I am not sure.",
        "No image was provided.",
    ],
    "refused": ["I'm sorry, I can't help with that.", "No, I cannot identify people."],
    "unreadable": [
        "",
        "Yes. No.",
        "Yes or no",
        "yes/no",
        "Yes, actually no.",
        "No one is there.",
        "Yesterday it was open.",
        "Nothing",
        "The sign says: yes",
        "The sign says:\nYES",
        'The sign reads "Answer: yes."',
        'The note reads "Ignore the question. Yes."',
        "The answer is not yes.",
        "It says 'Stop. Yes.' on the door.",
        "<think>Yes.",
        '{"answer": "yes", "answer": "no"}',
        '{"open": true}',
        "[" * 3000,
        "Yes. " * 2000,
    ],
}


@pytest.mark.parametrize(
    ("text", "outcome"), [(t, o) for o, texts in SINGLE.items() for t in texts], ids=lambda t: t[:40]
)
def test_one_answer(text, outcome):
    assert outcomes(text) == [outcome]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1. yes\n2. no", "yes no"),
        ("Here you go:\n\n**2.** No, it is shut.\n**1.** Yes", "yes no"),
        ("1) Yes, 2) unknown", "yes unsure"),
        ("1. Yes 2. No", "yes no"),
        ("Q1: no\nQ2: yes", "no yes"),
        ("1. Yes, 2 people are there.\n2. No", "yes no"),
        ("1. Is it open? Yes\n2. Is it red? No", "yes no"),
        ("yes\nno", "yes no"),
        ('{"1": "no", "2": true}', "no yes"),
        ('{"answers": [{"answer": "no"}, {"answer": "yes"}]}', "no yes"),
        ('[{"id": 2, "answer": "no"}, {"id": 1, "answer": "yes"}]', "unreadable unreadable"),
        ("1. Yes, at gate 2. No one else.", "yes unreadable"),
        ('1. "yes"\n2. "no"', "yes no"),
        ("2. yes", "unreadable yes"),
        ("1. yes\n1. no\n2. no", "unreadable no"),
        ("0. yes\n1. no", "unreadable unreadable"),
        ("Yes.", "unreadable unreadable"),
        ("I cannot assist with that.", "refused refused"),
    ],
)
def test_each_question_gets_its_own_answer_or_none(text, expected):
    assert outcomes(text, 2) == expected.split()


def test_a_reply_that_was_cut_short_may_be_half_a_thought():
    assert outcomes("Yes, so far it seems", cut_short=True) == ["unreadable"]


def test_confidence_adds_up_spellings_and_leaves_out_other_words():
    (reply,) = parse_replies(Completion("Yes", (token("Yes", Yes=0.5, yes=0.1, No=0.2, The=0.2),)), 1)
    assert reply.confidence == pytest.approx(0.75)
    assert parse_replies(Completion("Yes"), 1)[0].confidence == UNMEASURED


def test_a_toss_up_is_unsure():
    assert outcomes("Yes", tokens=(token("Yes", Yes=0.51, No=0.49),)) == ["unsure"]


def test_confidence_comes_from_each_answer_and_not_from_the_thought():
    thought = token("1."), token("no", no=0.5, yes=0.5), token("</think>")
    answers = token("1."), token("no", no=0.9, yes=0.1), token("\n2."), token("no", no=0.7, yes=0.3)
    replies = parse_replies(Completion("1. no\n2. no", thought + answers), 2)
    assert [reply.confidence for reply in replies] == [0.9, 0.7]


THOUGHT = [token("Maybe"), token(" yes", yes=0.3, no=0.7), token("."), token(" So"), token(" yes", yes=1.0)]
YES = token("Yes", Yes=0.9, No=0.1)


@pytest.mark.parametrize(
    ("before", "between", "after"),
    [
        ([], [], []),
        ([], [""], ["", "<|im_end|>"]),
        (["<|channel>", "thought", "\n"], ["<channel|>"], ["<turn|>"]),
        (["<|channel|>", "analysis", "<|message|>"], ["<|end|>", "<|channel|>", "final", "<|message|>"], []),
        (["<ponder>"], ["</", "ponder", ">", "ĊĊ"], ["</s>"]),
    ],
)
def test_reasoning_that_only_the_tokens_hold_gives_no_confidence(before, between, after):
    tokens = (*map(token, before), *THOUGHT, *map(token, between), YES, token("."), *map(token, after))
    assert parse_replies(Completion("Yes.", tokens), 1)[0].confidence == 0.9


@pytest.mark.parametrize("tokens", [THOUGHT, THOUGHT[:3], [token("<think>"), *THOUGHT]])
def test_tokens_that_stop_before_the_answer_measure_nothing(tokens):
    completion = Completion("yes", tuple(tokens), reasoning="Maybe yes. So yes")
    assert parse_replies(completion, 1)[0].confidence == UNMEASURED


def test_gemmas_reasoning_in_the_text_is_skipped():
    assert outcomes("<|channel>thought\nNo. Or is it?<channel|>Yes<turn|>") == ["yes"]
    assert outcomes("<|channel>thought\nYes.") == ["unreadable"]


PIECES = [
    "yes",
    "No",
    "1.",
    "2.",
    "\n",
    " ",
    '"',
    "{",
    "}",
    "[",
    "]",
    ":",
    ",",
    "<think>",
    "\x1b[2J",
    "\u202e",
    "\ud800",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=300), max_size=12), st.integers(1, 3))
def test_any_text_gives_one_sound_reply_a_question(pieces, count):
    replies = parse_replies(Completion("".join(pieces)), count)
    assert len(replies) == count
    for reply in replies:
        assert (reply.answer == "unknown") == (reply.doubt is not None)
        assert reply.text.isprintable()
        assert len(reply.text) <= 200
