"""Separates a model's answer from the reasoning before it, in the text and in the token probabilities."""

from __future__ import annotations

import re
from collections.abc import Sequence

from percept.judge.apis import Completion, CompletionToken

_TAG = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
_MARKS = (
    (rf"<{_TAG}>", rf"</{_TAG}>"),
    (r"\[THINK]", r"\[/THINK]"),  # Mistral
    ("◁think▷", "◁/think▷"),  # Kimi
    (r"<\|channel>", r"<channel\|>"),  # Gemma
    ("<unused94>", "<unused95>"),  # MedGemma
    (r"<\|channel\|>analysis", r"<\|channel\|>final[^<]*(?:<\|constrain\|>\w*)?<\|message\|>"),  # gpt-oss
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Command
)
_BEGINS, _ENDS = (re.compile("|".join(marks), re.IGNORECASE) for marks in zip(*_MARKS, strict=True))
_CONTROL_TOKEN = re.compile(r"\s*(?:<\S+>|\[/?[A-Z_]+])?\s*")
# Servers differ in how a token spells white space and the bytes of other alphabets.
_UNCOMPARED = re.compile(r"(?:bytes:)?\\x[0-9a-fA-F]{2}|<0x[0-9A-F]{2}>|[^A-Za-z0-9]")


def answer_text(text: str) -> str:
    """Removes the model's reasoning. Some templates open it in the prompt, so only its end shows."""
    return _BEGINS.split(_ENDS.split(text)[-1])[0].strip()


def answer_tokens(completion: Completion) -> Sequence[CompletionToken]:
    """Returns the tokens that spell the answer, or none if they can't be told from those of the reasoning.

    Servers that take the reasoning out of the text leave it in the tokens, often without any mark. So the
    answer's tokens are found by their spelling, from the end.
    """
    tokens = _after_marked_reasoning(completion.tokens)
    spelt = [_letters(token.token) for token in tokens]
    whole, answer = "".join(spelt), _letters(answer_text(completion.text))
    if whole == answer or (answer.startswith(whole) and not completion.reasoning):
        return tokens
    if whole in _letters(completion.reasoning):
        return ()
    end = len(tokens)
    while not whole.endswith(answer):
        if not end or not _CONTROL_TOKEN.fullmatch(tokens[end - 1].token):
            return ()
        end -= 1
        whole = whole.removesuffix(spelt[end])
    start, missing = end, len(answer)
    while missing > 0:
        start -= 1
        missing -= len(spelt[start])
    return tokens[start:end]


def _after_marked_reasoning(tokens: Sequence[CompletionToken]) -> Sequence[CompletionToken]:
    whole = "".join(token.token for token in tokens)
    rest = _ENDS.split(whole)[-1]
    if _BEGINS.search(rest):
        return ()
    left = len(whole) - len(rest)
    for at, token in enumerate(tokens):
        if left <= 0:
            return tokens[at:]
        left -= len(token.token)
    return ()


def _letters(text: str) -> str:
    return _UNCOMPARED.sub("", text)
