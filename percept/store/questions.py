"""The judge's part of `site.db`: questions that it could not answer, and its replies about recordings."""

from __future__ import annotations

from collections.abc import Iterable

import msgspec

from percept.common.errors import InputError
from percept.core.gate import Answer
from percept.core.questions import UnknownReason
from percept.store.site import SiteDatabase
from percept.store.state import State

MAX_QUESTIONS = 200
MAX_REPLIES = 20_000


class Question(msgspec.Struct, frozen=True):
    """A question that the judge could not answer, and that is put to a person."""

    id: str
    camera: str
    goal: str
    subject: str | None
    question: str
    t: float
    """The time of its picture, on the source's clock."""
    at: str
    doubt: UnknownReason
    """Why the judge gave no answer."""
    picture: str | None
    """An evidence handle."""
    run: str
    incident: str | None = None
    """For a confirmation: the id that its incident has, or would have."""
    answer: Answer | None = None
    """A person's answer, which waits here until the watch has applied it."""


class Questions:
    """The open questions, at most one for each camera, goal and subject. Any thread or process may use it."""

    def __init__(self, state: State, *, limit: int = MAX_QUESTIONS) -> None:
        self._site, self._limit = SiteDatabase(state), limit

    def all(self, camera: str | None = None) -> list[Question]:
        """Returns the questions, oldest first, including answered ones that the watch has yet to apply."""
        if not self._site.path.exists():
            return []
        with self._site.reading() as db:
            query = "SELECT body FROM questions WHERE ?1 IS NULL OR camera = ?1 ORDER BY rowid"
            return [msgspec.json.decode(body, type=Question) for (body,) in db.execute(query, (camera,))]

    def open(self) -> list[Question]:
        return [question for question in self.all() if question.answer is None]

    def put(self, question: Question) -> int:
        """Replaces the question for the same goal and subject, and returns how many old ones were evicted."""
        row = question.id, question.camera, question.goal, question.subject or ""
        with self._site.writing() as db:
            if db.execute("SELECT 1 FROM questions WHERE id = ? AND answered", (question.id,)).fetchone():
                return 0
            db.execute(
                "INSERT OR REPLACE INTO questions VALUES (?, ?, ?, ?, 0, ?)",
                (*row, msgspec.json.encode(question)),
            )
            return db.execute(
                "DELETE FROM questions WHERE rowid IN"
                " (SELECT rowid FROM questions ORDER BY answered DESC, rowid DESC LIMIT -1 OFFSET ?)",
                (self._limit,),
            ).rowcount

    def close(self, ids: Iterable[str]) -> None:
        with self._site.writing() as db:
            db.executemany("DELETE FROM questions WHERE id = ?", [(id,) for id in ids])

    def answer(self, id: str, answer: Answer) -> Question:
        """Stores a person's answer, which can be changed until the watch has applied it."""
        question = next((each for each in self.all() if each.id == id), None)
        if question is not None:
            question = msgspec.structs.replace(question, answer=answer)
            with self._site.writing() as db:
                query = "UPDATE questions SET answered = 1, body = ? WHERE id = ?"
                if db.execute(query, (msgspec.json.encode(question), id)).rowcount != 1:
                    question = None
        if question is None:
            raise InputError(
                f"there is no open question '{id}'",
                hint="A later verdict may have settled it. See: percept questions",
            )
        return question


class StoredReplies:
    """The judge's replies about recordings, so that watching one again does not pay for them again."""

    def __init__(self, state: State) -> None:
        self._site = SiteDatabase(state)

    def find(self, key: str) -> tuple[str, bytes] | None:
        """Returns the model that was asked, and its replies."""
        with self._site.reading() as db:
            found = db.execute("SELECT model, body FROM replies WHERE key = ?", (key,)).fetchone()
        return (found[0], found[1]) if found else None

    def keep(self, key: str, model: str, body: bytes) -> None:
        with self._site.writing() as db:
            newest = db.execute(
                "INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", (key, model, body)
            ).lastrowid
            db.execute("DELETE FROM replies WHERE rowid <= ? - ?", (newest, MAX_REPLIES))
