"""Runs the `percept` command in a fork of a process that has imported most of its modules already.

Importing is most of the cost of a short command, and the tests run hundreds. Each command still has a process
of its own, and exits as usual.
"""

import atexit
import gc
import json
import os
import runpy
import signal
import subprocess
import sys
import threading
import time
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

PERCEPT = [sys.executable, "-m", "percept"]
_PRELOADED = """
    av bs4 cv2 filelock httpx rich.progress percept.cli.app percept.config.loader percept.runtime.opening
    percept.doctor.examination percept.explain.why.conclusion percept.memory.memory percept.trace
"""
_READ_AT_START = "PYTHON", "LANG", "LC_"
"""The beginnings of the variables that a fork is too late to change."""


class Launcher:
    """Keeps the process from which commands are forked. `settings()` adds to its environment."""

    def __init__(self, settings):
        self._settings, self._free = settings, threading.Lock()
        self._server, self._environment = None, os.environ | settings()
        atexit.register(self._stop)

    def run(self, words, cwd=None, env=None):
        """Does what `subprocess.run` does with `capture_output` and `text`."""
        command = [*PERCEPT, *map(str, words)]
        env = self._settings() | dict(env or os.environ)
        if (
            sys.platform != "linux"
            or _read_at_start(env) != _read_at_start(self._environment)
            or not self._free.acquire(blocking=False)
        ):
            return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=env)
        try:
            with TemporaryDirectory() as folder:
                outputs = [Path(folder, name) for name in ("out", "err")]
                status = self._ask(
                    [command[3:], str(Path(cwd or ".").resolve()), env, list(map(str, outputs))]
                )
                return subprocess.CompletedProcess(command, status, *(each.read_text() for each in outputs))
        except BaseException:
            self._stop()
            raise
        finally:
            self._free.release()

    def _ask(self, request):
        if self._server is None:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._server = subprocess.Popen(
                [sys.executable, "-P", __file__], env=self._environment, text=True, process_group=0, **pipes
            )
        print(json.dumps(request), file=self._server.stdin, flush=True)
        return int(self._server.stdout.readline())

    def _stop(self):
        server, self._server = self._server, None
        if server:
            os.killpg(server.pid, signal.SIGKILL)
            server.communicate()


def _read_at_start(environment):
    return {name: value for name, value in environment.items() if name.startswith(_READ_AT_START)}


def _serve():
    """Answers each request with an exit status. It returns only in a child, with that child's request."""
    for name in _PRELOADED.split():
        import_module(name)
    gc.freeze()  # Or each child would copy these pages as it collects.
    with os.fdopen(os.dup(0)) as requests:
        for line in requests:
            if not (child := os.fork()):
                return json.loads(line)
            os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    sys.exit()


def _become_command(words, cwd, environment, outputs):
    for number, path in enumerate((os.devnull, *outputs)):
        opened = os.open(path, os.O_RDWR | os.O_CREAT)
        os.dup2(opened, number)
        os.close(opened)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    sys.path.insert(0, cwd)
    sys.argv[1:] = words
    runpy.run_module("percept", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _become_command(*_serve())
