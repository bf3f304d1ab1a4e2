import threading

from hypothesis import given
from hypothesis import strategies as st

import percept
from percept.core.inputs import Blind, BlindCause, Dropped, Observation
from percept.plugins import IterableSource
from percept.sources.base import Detected
from percept.sources.feed import FrameQueue


def frame(t):
    return Detected(t, Observation(t, ()))


def drain(queue):
    return list(iter(lambda: queue.get(0), None))


@given(st.lists(st.sampled_from(["frame", "frame", "blind", "take"]), max_size=200))
def test_a_live_queue_stays_small_in_order_and_accounts_for_every_frame(actions):
    queue, out = FrameQueue(sheds=True, size=4), []
    for t, action in enumerate(actions):
        if action == "take":
            out += filter(None, [queue.get(0)])
        else:
            queue.put(frame(t) if action == "frame" else Blind(t, BlindCause.NO_INPUT))
    rest = drain(queue)
    out += rest
    assert len(rest) <= 4 + 2
    assert [item.t for item in out] == sorted(item.t for item in out)
    taken = sum(item.frames if isinstance(item, Dropped) else isinstance(item, Detected) for item in out)
    assert taken == actions.count("frame")


def test_a_live_queue_keeps_the_newest():
    queue = FrameQueue(sheds=True, size=2)
    for t in range(10):
        queue.put(frame(t))
    shed, *kept = drain(queue)
    assert (shed.frames, [item.t for item in kept]) == (8, [8, 9])


def test_any_other_queue_makes_its_source_wait():
    queue = FrameQueue(sheds=False, size=2)
    source = threading.Thread(target=lambda: [queue.put(frame(t)) for t in range(500)])
    source.start()
    assert [queue.get(10).t for _ in range(500)] == list(range(500))
    source.join()


def test_each_stall_of_a_live_plugin_fires_once(tmp_path, monkeypatch):
    noticed = threading.Semaphore(0)

    def pairs():
        for burst in range(2):
            yield from ((burst + number / 100, []) for number in range(3))
            noticed.acquire(timeout=20)

    source = IterableSource(pairs(), name="mine", live=True)
    monkeypatch.setattr("percept.sources.opening._plugin", lambda scheme: lambda url, **_: source)
    monkeypatch.setattr("percept.sources.feed.LOST_AFTER", 0.3)
    fired = []
    config = {"cameras": {"cam": "mine://x"}, "goals": {"any": {"when": "appears"}}}
    for incident in percept.watch(config, state=tmp_path):
        fired.append((incident.goal, incident.t))
        noticed.release()
    assert fired == [("camera_lost", 0.02), ("camera_lost", 1.02)]
