"""Holds a clock that tests move, and a short way to write a fact."""

from percept.memory.facts import Claim, FactSource
from percept.memory.writes import write

DAY = 86400.0
START = 1_772_352_000.0  # 2026-03-01T08:00:00Z


class Clock:
    def __init__(self, now=START):
        self.now = now

    def __call__(self):
        return self.now


def claim(memory, words, actor="camera:yard", confidence=0.9, citations=("ep_1",), **more):
    """Write a claim, as in `claim(memory, "van at drive")`. A person's claim is a commitment."""
    source = FactSource.of_actor(actor)
    more.setdefault("commitment", source is FactSource.PERSON)
    return write(memory, Claim(*words.split(" ", 2), actor, source, confidence, citations, **more))
