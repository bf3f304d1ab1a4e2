"""Finds the sentences that state a fact.

Facts are an open class, and the other kinds of clause are few: questions, orders, courtesies, suppositions,
opinions, and talk of the conversation itself. So a clause is a statement unless it has the form of one of
those.
"""

from __future__ import annotations

import re
from enum import Enum, auto

from percept.memory.language import grammar
from percept.memory.language.sentences import DraftSentence, draft_sentences
from percept.memory.language.tokens import normalise, rewriter

_simplify = rewriter(
    (r"`[^` ]*[ /=(][^`]*`|\bhttps?://\S+", " it "),
    # `normalise` leaves these three as ambiguous. Here only the kind of clause matters.
    (r"\blet'?s(?= (?!you))", "let us"),
    (r"\b(\w{2,5}(?:one|body|thing))'s\b", r"\1 is"),
    (r"'d\b", " would"),
    (r"\s--?\s|[()]|\.\.\.", " ; "),
    (r"[^\w\s,;:?'.%-]", " "),
)
_PARTS = re.compile(
    r";|:(?!\d)|, (?:so|yet|as|since)\b(?! (?:that|soon|far|long))|\b(?:but|because|(?:al)?though)\b"
)
_PIECES = re.compile(r",(?!\d)| and (?=(?:i|we|you|it|there|the|your|no|nobody|nothing|someone)\b)")
_PRESENT_TENSE = re.compile(r"(?:^(?:he|she|it|some\w+|no(?:body|thing)|\w+-\d+)| \S+) \w+[^\Ws]s \w")


class _ClauseKind(Enum):
    """What a clause does in its sentence."""

    STATEMENT = auto()
    REPORT = auto()
    """A statement with no verb."""
    PHRASE = auto()
    """It leaves the kind of the sentence open."""
    REMARK = auto()
    """It states nothing, and a full clause after it may."""
    NOT_CLAIMED = auto()
    """A question, order or supposition. Neither it nor a clause that depends on it is claimed."""


def assertions_in(text: str) -> list[str]:
    """Returns the sentences of a draft that state a fact, in order and without their Markdown."""
    return [sentence.text for sentence in draft_sentences(text) if _asserts(sentence)]


def _asserts(sentence: DraftSentence) -> bool:
    text = _simplify(normalise(sentence.text))
    text = grammar.QUESTION_TAG.sub("?", " ".join(text.split()))
    parts = [part for part in map(str.strip, _PARTS.split(text)) if part.strip(".")]
    verbless = not sentence.is_title and "?" not in text
    for part in parts:
        kinds = _kinds(part)
        if _ClauseKind.STATEMENT in kinds:
            return True
        # Beside a clause, a phrase belongs to it: `At 6 pm, I'll look again`.
        if (
            verbless
            and _ClauseKind.REPORT in kinds
            and {_ClauseKind.NOT_CLAIMED, _ClauseKind.REMARK}.isdisjoint(kinds)
        ):
            return True
        if _ClauseKind.NOT_CLAIMED in kinds or grammar.ABSTRACT.match(part):
            verbless = False
            if grammar.CONDITION.match(part) or grammar.ABSTRACT.fullmatch(part):
                return False
        elif (
            _ClauseKind.REMARK in kinds and not grammar.COURTESY.match(part) and not grammar.PAST.search(part)
        ):
            verbless = verbless and len(part.split()) < 3
    return False


def _kinds(part: str) -> set[_ClauseKind]:
    """Returns the kinds of the comma-separated clauses in one part of a sentence."""
    pieces = [piece for piece in _PIECES.split(_after_lead_in(part)) if piece.strip(" .")]
    kinds: set[_ClauseKind] = set()
    for piece in pieces:
        clause = _after_lead_in(piece.strip(" .'") + ",").rstrip(",")
        kind = _ClauseKind.NOT_CLAIMED if "?" in clause else _kind(clause, alone=len(pieces) == 1)
        if (
            kind is _ClauseKind.STATEMENT
            and _ClauseKind.REMARK in kinds
            and not grammar.SUBJECT.match(clause)
        ):
            kind = _ClauseKind.PHRASE
        if kind is _ClauseKind.REMARK and grammar.COURTESY.match(clause) and not kinds:
            kind = _ClauseKind.PHRASE
        kinds.add(kind)
        # A short order only opens a sentence: `Don't worry, the door is locked`.
        opens = (
            grammar.ORDER.match(clause) and len(clause.split()) <= 3 and not grammar.CONDITION.match(clause)
        )
        if kind is _ClauseKind.NOT_CLAIMED and not opens:
            break
    return kinds


def _after_lead_in(text: str) -> str:
    at = 0
    while True:
        if text[at : at + 1] in (" ", ","):
            at += 1
        elif found := grammar.LEAD_IN.match(text, at):
            at = found.end()
        else:
            return text[at:]


def _kind(clause: str, *, alone: bool) -> _ClauseKind:
    """Classifies a clause. It is `alone` if its part of the sentence has no other."""
    if hedge := grammar.HEDGE.match(clause):
        # A guess at what happened is still a claim, but an opinion is not.
        rest = clause[hedge.end() :].strip()
        claimed = grammar.SITUATED.search(rest) and not grammar.OPINION.search(rest)
        return (
            _ClauseKind.STATEMENT
            if claimed and _main_kind(rest) is _ClauseKind.STATEMENT
            else _ClauseKind.NOT_CLAIMED
        )
    if grammar.CONDITION.match(clause) or grammar.QUESTION.match(clause):
        return _ClauseKind.NOT_CLAIMED
    if opening := grammar.SUBORDINATE.match(clause):
        rest = clause[opening.end() :].strip()
        happened = grammar.FINITE.search(rest) if opening[0] in ("since", "given", "as") else None
        if happened and grammar.SUBJECT.match(rest) and _main_kind(rest) is _ClauseKind.STATEMENT:
            return _ClauseKind.STATEMENT
        return _main_kind(rest) if alone and grammar.PAST.search(rest) else _ClauseKind.PHRASE
    return _main_kind(clause)


def _main_kind(clause: str) -> _ClauseKind:
    if grammar.COURTESY.match(clause):
        return _ClauseKind.REMARK
    if _is_order(clause):
        return _ClauseKind.NOT_CLAIMED
    if grammar.FIRST_HAND_REPORT.match(clause):
        return _ClauseKind.STATEMENT
    main = _main_clause(clause)
    if _is_remark(main):
        return _ClauseKind.REMARK
    length = len(clause.split())
    if length > 1 and grammar.FINITE.search(clause):
        return _ClauseKind.STATEMENT
    if grammar.SUBJECT.match(clause) and _PRESENT_TENSE.search(clause):
        return _ClauseKind.STATEMENT
    return (
        _ClauseKind.REPORT
        if length > 3 or grammar.REPORT.search(clause) or _has_verb(clause)
        else _ClauseKind.PHRASE
    )


def _has_verb(clause: str) -> bool:
    """Returns whether a present tense stands between a subject and its object: `Sam drives trucks`."""
    return bool(re.match(r"\S+ \w+s \w", clause))


def _main_clause(clause: str) -> str:
    """Returns the clause up to its first subordinate clause."""
    verb = grammar.FINITE.search(clause)
    subordinate = verb and grammar.EMBEDDING.search(clause, verb.end())
    return clause[: subordinate.start()].strip() if subordinate else clause


def _is_order(clause: str) -> bool:
    verb = grammar.ORDER.match(clause) or grammar.ORDER_OR_NOUN.match(clause)
    if not verb:
        return bool(grammar.OBJECT_FOLLOWS.match(clause))
    # A verb of its own makes the first word a noun: `Lock is broken`, `Watch stopped at 9`.
    after = verb.end() + 1
    if grammar.FINITE.match(clause, after) and not grammar.ORDER.match(clause):
        return False
    return not re.match(r"(?:open|clean) (?:since|for|from|all)\b|(?:have|do) not (?:seen|had|see)\b", clause)


def _is_remark(main: str) -> bool:
    """Returns whether a main clause is an opinion, a plan or a comment on the conversation."""
    if re.match(r"i\b", main) or any(
        kind.match(main) for kind in (grammar.ABOUT_THE_CONVERSATION, grammar.ABSTRACT, grammar.COMMENT)
    ):
        return True
    modal, past = grammar.MODAL.search(main), grammar.PAST.search(main)
    if modal and not (past and past.start() < modal.start() and grammar.PARTICULAR.search(main)):
        return bool(grammar.SPEAKER.match(main)) or not grammar.SCHEDULED.match(main, modal.start())
    opinion = grammar.OPINION.search(main)
    if not opinion or grammar.ONGOING.search(main, opinion.end()):
        return False
    if past and past.start() < opinion.start() and past[0] not in ("was", "were", "been"):
        return False
    # Before a noun it only describes: `A lovely old van pulled up`.
    if past and past.start() > opinion.end() and not grammar.AUXILIARY.search(main, 0, opinion.start()):
        return not grammar.SUBJECT.match(main)
    return not (grammar.PARTICULAR.search(main, 0, opinion.start()) and past)
