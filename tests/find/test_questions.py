"""A question about colour gets likely matches, and no answer."""

from percept.memory.memory import Memory
from percept.memory.query import AnswerKind, SiteQuery, answer, answer_query
from percept.vision.embedding import siglip


def test_a_colour_is_answered_with_likely_matches_or_with_how_to_get_them(site, monkeypatch):
    with Memory(site.state) as memory:
        found = answer_query(memory, SiteQuery(things=["toy"], looks_like="red ball", camera="gate"))
        assert (found.finding, found.answer) == (AnswerKind.UNKNOWN, None)
        assert (
            found.matches[0].subject == site.ball.subject and found.matches[0].picture in site.ball.evidence
        )
        monkeypatch.setattr(siglip, "is_downloaded", lambda: False)
        found = answer(memory, "Did a red toy come?")
        assert not found.matches and 'percept find "a red toy"' in found.text
