"""A watch on stdin, fed step by step, and a receiver for its webhooks."""

import json
import queue
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import MIDDLE, PERCEPT, as_line, observations

CAME = {"came": {"when": "enters", "zone": "middle"}}


def write_config(folder, goals=CAME, **more):
    config = {"cameras": {"cam": {"source": "-", "zones": {"middle": MIDDLE}}}, "goals": goals, **more}
    (folder / "watch.yaml").write_text(json.dumps(config))


class Piped:
    def __init__(self, folder, state=None):
        command = [*PERCEPT, "watch", folder / "watch.yaml", "--state", state or folder / "state", "--json"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(command, text=True, **pipes)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.__exit__(*error)

    def feed(self, actors, start, until):
        self.process.stdin.writelines(map(as_line, observations(actors, until, start=start)))
        self.process.stdin.flush()

    def incident(self):
        return json.loads(self.process.stdout.readline())

    def logs(self, text):
        """Waits for a line with the text."""
        line = next((line for line in self.process.stderr if text in line), None)
        assert line, f"it ended without saying {text!r}"
        return line

    def finish(self):
        out, errors = self.process.communicate()
        assert self.process.returncode == 0, errors
        return [json.loads(line) for line in out.splitlines()]


@contextmanager
def receiver():
    """Yields a URL, and the queue of bodies that arrive at it."""
    bodies = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.put(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/hook", bodies
        server.shutdown()
