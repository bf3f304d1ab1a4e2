import pytest

from tests.judge.asking.scenes import sees_green
from tests.judge.fake import FakeJudge


@pytest.fixture
def fake():
    with FakeJudge(sees_green) as judge:
        yield judge
