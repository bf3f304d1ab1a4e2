import time
from contextlib import ExitStack, closing

import pytest

from percept.sources.live import source as live_source
from tests.sources.live.rig import MISSING, Publisher, Server, encode

LOGINS = {"odd": "p@ss#1%/?x", "literal": "a%41b"}


@pytest.fixture(scope="session")
def footage(shared):
    video = shared / "data/vtest/vtest.avi"
    return {
        "h264": encode(video, frames=30, gop=10),
        "hevc": encode(video, frames=30, gop=10, codec="hevc"),
        "reordered": encode(video, frames=30, gop=10, bframes=2),
        "large": encode(video, frames=30, gop=10, size=(768, 576)),
    }


@pytest.fixture(scope="module")
def server(footage, tmp_path_factory):
    """It plays each footage under its name, and the first under `locked` too."""
    if MISSING:
        pytest.skip(MISSING)
    paths = {**footage, "locked": footage["h264"]}
    with ExitStack() as stack:
        server = stack.enter_context(Server(tmp_path_factory.mktemp("server"), LOGINS))
        for path, played in paths.items():
            stack.enter_context(Publisher(server.url(path), played))
        for path in paths:
            server.wait_for(path)
        yield server


@pytest.fixture
def reader(monkeypatch):
    """`reader(source)` gives `read(enough)`, which collects items until `enough(items)`."""
    # A busy test machine must not shed frames.
    monkeypatch.setattr(live_source, "PROCESS_WITHIN", 30)
    monkeypatch.setattr(live_source, "DECODE_WITHIN", 60)

    def start(source):
        polled = stack.enter_context(closing(source)).poll(0.05)

        def read(enough):
            items, deadline = [], time.monotonic() + 40
            while not (items and enough(items)):
                assert time.monotonic() < deadline, items[-5:]
                if (item := next(polled)) is not None:
                    items.append(item)
            return items

        return read

    with ExitStack() as stack:
        yield start
