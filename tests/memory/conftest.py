"""Gives each test an empty memory, with a clock that it can move."""

import pytest

from percept.memory.memory import Memory
from percept.store.state import State
from tests.memory.support import Clock


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def memory(tmp_path, clock):
    with Memory(State.at(tmp_path / "state"), clock=clock) as opened:
        yield opened
