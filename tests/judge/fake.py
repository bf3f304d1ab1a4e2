"""A scriptable judge on a local port, which speaks both APIs.

    with FakeJudge(lambda call: "yes" if call.image.mean() > 100 else "no") as fake:
        fake.script(Fault(429, headers={"retry-after": "7"}), Says("Yes", chances={"Yes": 0.7, "No": 0.3}))
        Judge(fake.config()).ask(...)   # or `judge: {url: fake.url, model: fake}` in a config
        fake.calls

A step is text, a list with an answer for each question, `Says`, `Fault`, `Hang`, `Drip`, or a function from
the `Call` to one of these. Scripted steps are used first, in order, and then the default.
"""

import base64
import json
import math
import re
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np

from percept.config.judge import JudgeConfig


@dataclass
class Call:
    path: str
    headers: dict
    body: dict

    def _part(self, kind):
        return next(part for part in self.body["messages"][-1]["content"] if part["type"].startswith(kind))

    @property
    def prompt(self):
        return self._part("text")["text"]

    @property
    def questions(self):
        return re.findall(r"(?m)^(?:\d+\.|Question:) (.*)$", self.prompt)

    @property
    def image(self):
        part = self._part("image")
        data = part["source"]["data"] if "source" in part else part["image_url"]["url"].partition(",")[2]
        return cv2.imdecode(np.frombuffer(base64.b64decode(data), np.uint8), cv2.IMREAD_COLOR)


@dataclass
class Says:
    text: str
    chances: dict | None = None
    """The probabilities of the rivals of each token that is one of them."""
    ending: str = "stop"
    """`stop`, `length` or `refusal`."""
    usage: tuple | None = (300, 2)


@dataclass
class Fault:
    """Any response at all. A status of 0 closes the connection without one."""

    status: int = 500
    body: object = "it went wrong"
    """Text is wrapped as an error, bytes go as they are, and anything else as JSON."""
    headers: dict = field(default_factory=dict)


@dataclass
class Hang:
    """Waits for `release`, or for the server to close, and then takes the step `then`."""

    then: object = field(default_factory=lambda: Fault(0))
    release: threading.Event = field(default_factory=threading.Event)
    reached: threading.Event = field(default_factory=threading.Event)


@dataclass
class Drip:
    """Sends `start`, and then a byte at a time for ever."""

    start: bytes = b"HTTP/1.1 200 OK\r\ncontent-length: 100000\r\n\r\n"


class FakeJudge:
    def __init__(self, default="no", models=("fake",), tls=None):
        self.default, self.models, self.calls = default, models, []
        self.steps, self.closed = deque(), threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *steps):
        self.steps.extend(steps)

    def config(self, **keys):
        return JudgeConfig.model_validate({"url": self.url, "model": "fake"} | keys)

    def close(self):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        models = self.server.fake.models
        if not self.path.partition("?")[0].endswith("/v1/models"):
            models = Fault(404, "no such path")
        self._send(models if isinstance(models, Fault) else Fault(200, {"data": [{"id": m} for m in models]}))

    def do_POST(self):
        fake = self.server.fake
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        call = Call(self.path, {key.lower(): value for key, value in self.headers.items()}, body)
        fake.calls.append(call)
        try:
            step = fake.steps.popleft()
        except IndexError:
            step = fake.default
        with suppress(OSError):
            self._take(step, call)

    def _take(self, step, call):
        closed = self.server.fake.closed
        if callable(step):
            self._take(step(call), call)
        elif isinstance(step, Hang):
            step.reached.set()
            while not step.release.wait(0.01) and not closed.is_set():
                pass
            self._take(step.then, call)
        elif isinstance(step, Drip):
            self.wfile.write(step.start)
            while not closed.wait(0.02):
                self.wfile.write(b"x")
        elif isinstance(step, Fault):
            self._send(step)
        else:
            says = step if isinstance(step, Says) else Says(_text(step, call))
            self._send(Fault(200, _message(says) if "/messages" in call.path else _completion(says, call)))

    def _send(self, fault):
        if not fault.status:
            return
        body = {"error": {"message": fault.body}} if isinstance(fault.body, str) else fault.body
        raw = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(fault.status)
        for key, value in {
            "content-type": "application/json",
            "content-length": len(raw),
            **fault.headers,
        }.items():
            self.send_header(key, str(value))
        self.end_headers()
        self.wfile.write(raw)


def _text(step, call):
    """A bare yes, no or unknown answers every question."""
    if step in ("yes", "no", "unknown"):
        step = [step] * len(call.questions)
    if isinstance(step, str):
        return step
    return step[0] if len(step) == 1 else "\n".join(f"{at}. {answer}" for at, answer in enumerate(step, 1))


def _completion(says, call):
    refused = says.ending == "refusal"
    message = {"role": "assistant", "content": None if refused else says.text}
    message["refusal"] = says.text if refused else None
    choice = {"index": 0, "message": message, "finish_reason": "stop" if refused else says.ending}
    if says.chances and call.body.get("logprobs"):
        rivals = [{"token": token, "logprob": math.log(chance)} for token, chance in says.chances.items()]
        tokens = [
            {
                "token": token,
                "logprob": math.log(says.chances.get(token, 1)),
                "top_logprobs": rivals if token in says.chances else [],
            }
            for token in re.findall(r"\w+|\W", says.text)
        ]
        choice["logprobs"] = {"content": tokens}
    usage = says.usage and {"prompt_tokens": says.usage[0], "completion_tokens": says.usage[1]}
    return {"object": "chat.completion", "choices": [choice], "usage": usage}


def _message(says):
    ending = {"stop": "end_turn", "length": "max_tokens", "refusal": "refusal"}[says.ending]
    usage = says.usage and {"input_tokens": says.usage[0], "output_tokens": says.usage[1]}
    content = [{"type": "thinking", "thinking": "Yes. No."}, {"type": "text", "text": says.text}]
    return {"type": "message", "content": content, "stop_reason": ending, "usage": usage}
