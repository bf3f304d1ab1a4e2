"""Each call on a proxy reaches the same method of the writer's services, with the same arguments."""

import pickle
from operator import attrgetter
from unittest.mock import Mock

import pytest

from percept.common.errors import PerceptError
from percept.config import EvidenceConfig
from percept.runtime.fleet.call_queue import CallQueue, NoReplyError
from percept.runtime.fleet.calls import OneWayCall
from percept.runtime.fleet.messages import CallReply
from percept.runtime.fleet.proxies import remote_services


class Exchange:
    """A worker's services, and a writer that answers whenever the queue asks for it."""

    def __init__(self):
        self.target = Mock()
        self.queue = CallQueue("cam", live=True, wake=self.run, is_connected=lambda: True)
        self.services = remote_services(self.queue, EvidenceConfig(), Mock(), Mock(), Mock())

    def run(self):
        for numbered in pickle.loads(pickle.dumps(self.queue.fetch())):
            if isinstance(numbered.call, OneWayCall):
                numbered.call.apply(self.target)
                continue
            try:
                self.queue.receive(CallReply("token", numbered.seq, numbered.call.answer(self.target)))
            except PerceptError as error:
                self.queue.receive(CallReply("token", numbered.seq, None, str(error)))


@pytest.mark.parametrize(
    ("method", "arguments", "keywords", "has_reply"),
    [
        ("ledger.origin_of", ("run", "camera"), {}, True),
        ("ledger.progress_of", ("key",), {}, True),
        ("ledger.checkpoint_of", ("camera",), {}, True),
        ("ledger.surprise_model_of", ("camera",), {}, True),
        ("writer.reached", ("camera", "bound", 3), {}, False),
        ("evidence.put_all", ("episode", []), {"incident": True}, False),
        ("evidence.refuse", ("episode", "kind", "reason"), {"incident": False}, False),
        ("evidence.set_importance", ("episode", 0.5), {}, False),
        ("evidence.budget_left", ("episode",), {}, True),
        ("evidence.get", ("handle",), {}, True),
        ("checkpoints.read", ("name",), {}, True),
        ("checkpoints.write", ("name", b"data"), {}, False),
        ("occupancy", ("camera", {"zone": 2}), {}, False),
        ("replies.find", ("key",), {}, True),
        ("replies.keep", ("key", "model", b"body"), {}, False),
        ("questions.all", ("camera",), {}, True),
        ("questions.put", ("question",), {}, True),
        ("questions.close", (("one", "two"),), {}, False),
    ],
)
def test_a_call_arrives_as_it_was_made(method, arguments, keywords, has_reply):
    exchange = Exchange()
    real = attrgetter(method)(exchange.target.services)
    reply = attrgetter(method)(exchange.services)(*arguments, **keywords)
    exchange.run()
    real.assert_called_once_with(*arguments, **keywords)
    assert (reply is real.return_value) == has_reply


def test_only_the_latest_checkpoint_of_each_name_is_sent():
    exchange = Exchange()
    for name, data in ("a", b"old"), ("b", b"other"), ("a", b"new"):
        exchange.services.checkpoints.write(name, data)
    exchange.run()
    written = exchange.target.services.checkpoints.write.call_args_list
    assert [each.args for each in written] == [("a", b"new"), ("b", b"other")]


def test_the_writers_error_is_raised_on_the_worker():
    exchange = Exchange()
    exchange.target.services.questions.all.side_effect = PerceptError("the disk is full")
    with pytest.raises(NoReplyError, match="the disk is full"):
        exchange.services.questions.all("cam")
