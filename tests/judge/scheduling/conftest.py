"""A fake judge that answers yes to a green picture."""

import pytest

from tests.judge.fake import FakeJudge
from tests.judge.scheduling.scenes import sees_green


@pytest.fixture
def fake():
    with FakeJudge(sees_green) as judge:
        yield judge
