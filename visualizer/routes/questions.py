"""What the judge could not answer, and people's answers."""

from __future__ import annotations

from typing import Literal

import msgspec
from fastapi import APIRouter, Response

from percept.core.gate import Answer
from percept.store.questions import Questions
from visualizer.web import Body, Viewed, decode_body, json_response

router = APIRouter()


class _AnswerBody(msgspec.Struct, frozen=True):
    answer: Literal["yes", "no"]


@router.get("/questions")
def get_questions(viewed: Viewed) -> Response:
    """With those that are answered, until the watch has taken them."""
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
    return json_response(
        Questions(viewed.state).answer(question_id, Answer(decode_body(body, _AnswerBody).answer))
    )
