import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import percept as api
from percept.delivery.report import outbox_report
from percept.store.history import History
from percept.store.state import State
from tests.sources.live.rig import free_port
from tests.support import actor, write_watch

WALKERS = [actor((t, 0.35), (t + 3, 0.65), y=0.3 + t % 16 / 25) for t in range(0, 160, 4)]
GOALS = {f"came-{number}": {"when": "enters", "zone": "middle"} for number in range(10)}


class NotFound(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.send_error(404)

    def log_message(self, *_):
        pass


def watch(folder, max_size, urls=()):
    notify = [{"webhook": url, "name": f"hook-{number}"} for number, url in enumerate(urls)]
    more = {"history": {"max_size": max_size}, "attention": {"per_minute": 1000}, "notify": notify}
    fired = list(api.watch(write_watch(folder, WALKERS, 160, GOALS, **more), state=folder))
    with History(State(folder)) as history:
        return len(fired), len(list(history.incidents())), (folder / "watch.db").stat().st_size


def test_dead_letters_give_way_to_the_history(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), NotFound) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        fired, kept, size = watch(tmp_path, "600kB", [f"http://127.0.0.1:{server.server_port}/"])
        server.shutdown()
    # The file is not rewritten to free less than a tenth, and how much is free depends on the sender's pace.
    assert kept > fired / 3 and size <= 1.1 * 600_000
    (channel,) = outbox_report(State(tmp_path)).channels
    assert channel.dead and channel.discarded
    assert channel.dead + channel.discarded + channel.pending == fired == 400


def test_messages_that_wait_are_all_kept_and_do_not_empty_the_history(tmp_path, monkeypatch):
    monkeypatch.setattr("percept.runtime.watch.DELIVERY_WAIT", 0.0)
    fired, kept, _ = watch(tmp_path, "600kB", [f"http://127.0.0.1:{free_port()}/{n}" for n in range(2)])
    assert [each.pending for each in outbox_report(State(tmp_path)).channels] == [fired, fired]
    assert kept == pytest.approx(fired * 0.4, rel=0.3)


def test_a_lowered_limit_frees_the_disk(tmp_path):
    assert watch(tmp_path, "100MB")[2] > 600_000
    _, kept, size = watch(tmp_path, "400kB")
    assert kept and size <= 400_000
