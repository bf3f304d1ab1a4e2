"""Parses a model's text into answers. Whatever could be read two ways is unknown."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Sequence

from percept.core.gate import Answer
from percept.core.questions import JudgeReply, UnknownReason, one_line
from percept.judge.apis import Completion, CompletionToken
from percept.judge.reasoning import answer_text, answer_tokens

UNMEASURED = 0.8
"""The confidence of a yes or no that came without token probabilities."""
LEAST_CONFIDENCE = 0.6
"""Below this, a yes or no is a toss-up, which would flicker."""
_LONGEST_ANSWER = 4000
_WORDS = {
    **dict.fromkeys(("yes", "true"), Answer.YES),
    **dict.fromkeys(("no", "false"), Answer.NO),
    **dict.fromkeys(("unknown", "unsure", "unclear", "uncertain", "maybe"), Answer.UNKNOWN),
}
# "No one is there" is not a no: the word must stand alone.
_ALONE = rf"({'|'.join(_WORDS)})(?= *(?:[.,;:!(\n\u2013\u2014]|- |$))"
_STATED = re.compile(rf"(?:^|(?<!:)\n|[.!?] |\banswer(?: is)?:?\s) *{_ALONE}")
_MENTIONED = re.compile(rf"(?:[,;:/\n]|\b(?:or|and|but|actually|rather|then)) *{_ALONE}")
_DECLINES = re.compile(
    r"\b(?:can ?not|can't|won't|unable to|not able to|will not) "
    r"(?:help|assist|comply|provide|identify|analy[sz]e|view|process|do that)"
)
_HEDGES = re.compile(
    r"\b(?:can ?not|can't|unable to|hard to|difficult to|impossible to|not possible to) "
    r"(?:be )?(?:tell|say|determine|know|confirm|be sure|answer)|\bnot (?:sure|certain)\b|\bdon't know\b"
    r"|\bno (?:image|picture|photo) (?:was|is|has been) (?:provided|attached)"
    r"|\b(?:can't|cannot|don't|do not) see (?:the|an|any) (?:image|picture|photo)"
)
_NUMBER = re.compile(r"(?im)(?:^[-+ ]*| (?=\S+[.):] ))(?:q|a|question|answer)?[ _]?(\d{1,2})(?: ?[.):-]+| )")
_FENCED = re.compile(r"```\w*(.*?)```", re.DOTALL)
_QUOTED = re.compile(r"""["\u201c][^"\u201d]*["\u201d]?|(?<!\w)'.*?'(?!\w)""")


def parse_replies(completion: Completion, count: int) -> tuple[JudgeReply, ...]:
    """Returns one reply for each of the `count` questions."""
    text = answer_text(completion.text)
    if completion.refused:
        return (JudgeReply.unknown(UnknownReason.REFUSED, text),) * count
    if completion.cut_short and not text:
        return (
            JudgeReply.unknown(UnknownReason.UNREADABLE, "it ran out of tokens before it answered"),
        ) * count
    if completion.cut_short or len(text) > _LONGEST_ANSWER:
        return (JudgeReply.unknown(UnknownReason.UNREADABLE, f"the reply was too long: {text}"),) * count
    parts = _from_json(text, count) or _from_lines(text, count)
    if not any(parts):
        doubt = UnknownReason.REFUSED if _DECLINES.search(_plain(text).lower()) else UnknownReason.UNREADABLE
        return (JudgeReply.unknown(doubt, text or "the reply was empty"),) * count
    tokens = answer_tokens(completion)
    return tuple(_reply(part, tokens, None if count == 1 else at) for at, part in enumerate(parts, 1))


def _plain(text: str) -> str:
    """Removes markup and quotations."""
    text = re.sub(r"```\w*|</?answer>|<\|?\w{1,30}\|>|\\boxed|[*_`#{}\[\]]", "", text.replace("\u2019", "'"))
    text = re.sub(r"\s+", lambda gap: "\n" if "\n" in gap[0] else " ", text).strip()
    text = re.sub(r"""(?im)(\A|^\d+\. |answer(?: is)?:? )["'](\w+\.?)["'](?=\.?$)""", r"\1\2", text)
    # What the model quotes may be writing in the picture.
    return _QUOTED.sub("(quoted)", text)


def _from_json(text: str, count: int) -> list[str] | None:
    """Returns each question's part of a reply in JSON, or None if it is not one."""
    before, *fenced = _FENCED.split(text)
    is_fenced = len(fenced) == 2 and not _STATED.search(_plain(f"{before}.\n{fenced[1]}").lower())
    try:
        # Pairs, so that a key given twice is not settled by its last value.
        data = json.loads(fenced[0] if is_fenced else text, object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        return None
    if isinstance(data, tuple) and len(data) == 1 and isinstance(data[0][1], list):
        data = data[0][1]
    if isinstance(data, list) and all(_own_number(item, at) for at, item in enumerate(data, 1)):
        return [_json_answer(item) for item in data] if len(data) == count else [""] * count
    if not isinstance(data, tuple):
        return None
    numbered = [
        "\n".join(_json_answer(value) for key, value in data if re.fullmatch(rf"\D*{at}\.?", key))
        for at in range(1, count + 1)
    ]
    return [numbered[0] or _json_answer(data)] if count == 1 else numbered


def _own_number(item: object, at: int) -> bool:
    """Returns False if an item of a list claims another number than its position."""
    pairs = item if isinstance(item, tuple) else ()
    numbers = [str(value) for key, value in pairs if key.lower() in ("number", "question", "id")]
    return all(number == str(at) for number in numbers if number.isdecimal())


def _json_answer(value: object) -> str:
    if isinstance(value, tuple):
        keys = "answer", "result", "response", "verdict"
        return "\n".join(
            str(each) for key, each in value if key.lower() in keys and isinstance(each, str | bool)
        )
    return str(value) if isinstance(value, str | bool) else ""


def _from_lines(text: str, count: int) -> list[str]:
    """Returns each question's part of a reply in text. It is empty where none can be told."""
    if count == 1:
        return [re.sub(r"^(?:1[.):]|[-+])\s+", "", text)]
    _, *pieces = _NUMBER.split(plain := _plain(text))
    if not pieces:
        bare = [word.strip(" .-") for word in re.split(r"[\n,]", plain)]
        is_list = len(bare) == count and all(word.lower() in _WORDS for word in bare)
        return bare if is_list else [""] * count
    numbered = list(zip(map(int, pieces[::2]), pieces[1::2], strict=True))
    if any(not 1 <= number <= count for number, _ in numbered):
        return [""] * count
    return [
        "\n".join(part.strip(" ,;\n") for number, part in numbered if number == at)
        for at in range(1, count + 1)
    ]


def _reply(part: str, tokens: Sequence[CompletionToken], number: int | None) -> JudgeReply:
    plain = _plain(part).lower()
    stated = {_WORDS[word] for word in _STATED.findall(plain)}
    if _DECLINES.search(plain):
        return JudgeReply.unknown(UnknownReason.REFUSED, part)
    if _HEDGES.search(plain) or stated == {Answer.UNKNOWN}:
        return JudgeReply.unknown(UnknownReason.UNSURE, part)
    if len(stated) != 1 or stated != stated | {_WORDS[word] for word in _MENTIONED.findall(plain)}:
        return JudgeReply.unknown(UnknownReason.UNREADABLE, part or "the reply left this question out")
    (answer,) = stated
    confidence = _confidence(answer, tokens, number)
    if confidence < LEAST_CONFIDENCE:
        return JudgeReply.unknown(UnknownReason.UNSURE, f"{part} (only {confidence:.0%} likely)")
    return JudgeReply(answer, confidence, None, one_line(part))


def _meaning(token: CompletionToken) -> Answer | None:
    # Some servers leave in their tokenizer's mark for a space.
    return _WORDS.get(token.token.strip(" \n*\"'.,:▁Ġ").lower())


def _confidence(answer: Answer, tokens: Sequence[CompletionToken], number: int | None) -> float:
    """Returns the answer's share of the probability that went to any answer, however it was spelt."""
    before = ""
    for token in tokens:
        is_its_turn = number is None or re.search(rf"(?<!\d){number}[\WĠ]*$", before[-12:])
        if is_its_turn and _meaning(token) is answer:
            alternatives = {each.token: each for each in (token, *(token.top_logprobs or ()))}.values()
            chances = [(_meaning(each), math.exp(min(each.logprob, 0.0))) for each in alternatives]
            own = sum(chance for meaning, chance in chances if meaning is answer)
            total = sum(chance for meaning, chance in chances if meaning) if len(chances) > 1 else 1.0
            return round(own / total, 4) if own else UNMEASURED
        before += token.token
    return UNMEASURED
