"""A real ledger, a clock that tests move, and receivers on this machine."""

import json
import threading
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from evidence import EvidenceStore
from percept.common.times import rfc3339
from percept.config import parse_config
from percept.core.gate import Answer, Verdict
from percept.core.incidents import Incident
from percept.delivery.dispatcher import Dispatcher
from percept.delivery.pictures import MessagePictures
from percept.delivery.report import outbox_entries, outbox_report
from percept.delivery.sender import Clocks
from percept.explain.summary import chart
from percept.store.history import StoredEpisode
from percept.store.ledger import Ledger
from percept.store.modes import WatchedModes
from percept.store.site import Arming, SiteDatabase
from percept.store.state import State

NOON = 1772366400.0  # 2026-03-01 12:00 UTC
HOUR = 3600
PORCH = [[0.1, 0.5], [0.5, 0.5], [0.5, 1.0]]
Request = namedtuple("Request", "id headers body path")


def incident(n, at=None, goal="visitor", camera="yard", evidence=()):
    at = rfc3339(NOON + n if at is None else at)
    verdict = Verdict(Answer.YES, 0.9, "in porch for 0.5 s")
    return Incident(f"inc_{n}", camera, goal, "person-1", "person", n, at, None, f"ep_{n}", verdict, evidence)


def end_of(fired):
    names = fired.episode, fired.camera, fired.goal, fired.subject
    return StoredEpisode(*names, "in", fired.t, fired.at, 5.0, "ended", fired.id, None)


def config_of(notify, goals=None, **more):
    cameras = {name: {"source": "x.mp4", "zones": {"porch": PORCH}} for name in ("yard", "drive")}
    goals = {
        name: {"when": "appears"} | keys
        for name, keys in ({"visitor": {}, "cat": {}} | (goals or {})).items()
    }
    return parse_config({"cameras": cameras, "goals": goals, "notify": notify, "timezone": "UTC"} | more)


class Inbox:
    """`answer` takes a request and returns a status, or a status with headers."""

    def __init__(self, port=0):
        self.requests, self.answer, self.changed = [], lambda request: 204, threading.Condition()
        inbox = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"] or 0))
                request = Request(self.headers["webhook-id"], dict(self.headers), body, self.path)
                with inbox.changed:
                    inbox.requests.append(request)
                    inbox.changed.notify_all()
                answer = inbox.answer(request)
                if callable(answer):
                    return answer(self)
                status, headers = answer if isinstance(answer, tuple) else (answer, {})
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                return self.end_headers()

            def do_PUT(self):
                return self.do_POST()

            def do_GET(self):
                return self.do_POST()

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        self.port = self.server.server_port
        self.url = f"http://127.0.0.1:{self.port}/hook"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def ids(self):
        return [request.id for request in self.requests]

    @property
    def bodies(self):
        return [json.loads(request.body) for request in self.requests]

    @property
    def digests(self):
        return [body["data"] for body in self.bodies if body["type"] == "digest"]

    def wait_for(self, count):
        with self.changed:
            assert self.changed.wait_for(lambda: len(self.requests) >= count, 30)

    def close(self):
        self.server.shutdown()
        self.server.server_close()


class Rig:
    def __init__(self, folder):
        self.state, self.now, self.dispatcher = State.at(folder), NOON, None
        self.ledger = Ledger(self.state.database)
        self.evidence = EvidenceStore(
            self.state.evidence, max_size=10**7, keep_for=10**6, episode_budget=10**6
        )

    def start(self, config, background=False):
        """Starts a dispatcher. Starting another without closing this one simulates a kill."""
        clocks = None if background else Clocks(lambda: self.now, lambda: self.now)
        self.background = background
        self.modes = WatchedModes(self.state, config.mode_rules, (clocks or Clocks()).wall)
        pictures = MessagePictures(self.evidence, chart)
        self.dispatcher = Dispatcher(
            config,
            self.state,
            pictures,
            self.ledger.database,
            self.modes,
            clocks=clocks,
            background=background,
        )
        return self.dispatcher

    def store(self, *events):
        with self.ledger.database.transaction() as db:
            self.dispatcher.enqueue(db, events)
        self.dispatcher.wake()

    def fire(self, *events):
        self.store(*events)
        if not self.background:
            self.dispatcher.pump()

    def wait(self, seconds):
        self.now += seconds
        self.dispatcher.pump()

    def writable(self, yes):
        with self.ledger.database.connection() as db:
            db.execute(f"PRAGMA query_only = {not yes}")

    def arm(self, *values):
        SiteDatabase(self.state).set_arming(Arming(*values), "test")

    @property
    def report(self):
        return outbox_report(self.state, self.now)

    @property
    def entries(self):
        return [(entry.id, entry.dead) for entry in outbox_entries(self.state)]

    def close(self):
        self.writable(True)
        if self.dispatcher:
            self.dispatcher.close(0)
        self.evidence.close()
        self.ledger.close()
