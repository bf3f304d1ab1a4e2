"""Routes for the questions that the judge could not answer, and for people's answers."""

from __future__ import annotations

from typing import Literal

import msgspec
from fastapi import APIRouter, Response

from percept.core.gate import Answer
from percept.memory.marks import answer_question
from percept.store.questions import Questions
from visualizer.web import Body, Viewed, decode_body, json_response

router = APIRouter()


class _AnswerBody(msgspec.Struct, frozen=True):
    answer: Literal["yes", "no"]


@router.get("/questions")
def get_questions(viewed: Viewed) -> Response:
    """Returns the open questions, and those whose answer the watch has not yet taken."""
    found = [
        {
            **msgspec.to_builtins(question),
            "shown": viewed.evidence.get(question.picture).to_json() if question.picture else None,
        }
        for question in Questions(viewed.state).all()
    ]
    return json_response({"questions": found})


@router.put("/questions/{question_id}/answer")
def put_answer(viewed: Viewed, question_id: str, body: Body) -> Response:
    answer = Answer(decode_body(body, _AnswerBody).answer)
    return json_response(answer_question(viewed.state, question_id, answer))
