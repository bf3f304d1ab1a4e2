import pytest

from tests.delivery.rig import Inbox, Rig


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    yield rig
    rig.close()


@pytest.fixture
def inboxes():
    made = []

    def make(port=0):
        made.append(Inbox(port))
        return made[-1]

    yield make
    for inbox in made:
        inbox.close()


@pytest.fixture
def inbox(inboxes):
    return inboxes()
