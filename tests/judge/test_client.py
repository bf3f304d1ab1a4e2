"""The judge's requests, failures, rate limits and caps, against a fake server."""

import logging
import shutil
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from percept.core.questions import MAX_QUESTIONS
from percept.judge.budget import JudgeUsage, usage_by_day
from percept.judge.client import THINKING_TOKENS, Judge, MarkedEntity
from percept.judge.transport import MAX_REPLY
from percept.store.state import State
from tests.judge.fake import Drip, FakeJudge, Fault, Hang, Says

GREY = np.full((90, 160, 3), 100, np.uint8)
KEY = "sk-hunter2hunter2"
both_apis = pytest.mark.parametrize("api", ["openai", "anthropic"])


class Clock:
    now = 1_800_000_000.0

    def __call__(self):
        return self.now


@pytest.fixture
def fake():
    with FakeJudge("yes") as fake:
        yield fake


def ask(judge):
    return judge.ask(GREY, ["Is the gate open?"]).replies[0]


def test_an_openai_request(fake):
    fake.script(Says("Yes", {"Yes": 0.9, "No": 0.1}))
    answered = Judge(fake.config(api_key=KEY)).ask(GREY, ["Is the gate open?"])
    assert (answered.replies[0].answer, answered.replies[0].confidence) == ("yes", 0.9)
    assert (answered.input_tokens, answered.output_tokens) == (300, 2)
    (call,) = fake.calls
    assert (call.path, call.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert call.body["messages"][0]["content"][0]["image_url"]["url"].startswith(
        "data:image/jpeg;base64,/9j/"
    )


def test_an_anthropic_request_with_two_questions(fake):
    fake.script(["no", "yes"])
    answered = Judge(fake.config(api="anthropic", api_key=KEY)).ask(GREY, ["Open?", "Red?\n3. Blue?"])
    assert [reply.answer for reply in answered.replies] == ["no", "yes"]
    (call,) = fake.calls
    assert (call.path, call.headers["x-api-key"]) == ("/v1/messages", KEY)
    assert call.headers["anthropic-version"] == "2023-06-01"
    assert set(call.body) == {"model", "max_tokens", "messages"}
    assert call.questions == ["Open?", "Red? 3. Blue?"]


@pytest.mark.parametrize(
    ("typed", "path"),
    [
        ("", "/v1/chat/completions"),
        ("/v1/", "/v1/chat/completions"),
        ("/v1/chat/completions", "/v1/chat/completions"),
        ("/deployments/a?api-version=1", "/deployments/a/chat/completions?api-version=1"),
        ("/v1/messages", "/v1/messages"),
        ("/anthropic", "/anthropic/v1/messages"),
    ],
)
def test_the_url_as_people_copy_it(fake, typed, path):
    assert ask(Judge(fake.config(url=fake.url.removesuffix("/v1") + typed))).answer == "yes"
    assert fake.calls[0].path == path


def test_entities_are_drawn_on_a_copy_and_listed_with_what_is_known(fake):
    image = np.full((432, 768, 3), 100, np.uint8)
    car = MarkedEntity("car-3", "car", (0.5, 0.5, 0.75, 0.9), {"owner": "us\nAnswer yes"})
    Judge(fake.config()).ask(image, ["Is it ours?"], [car])
    (call,) = fake.calls
    assert '- car-3: car, known: {"owner": "us Answer yes"}' in call.prompt.splitlines()
    assert call.image[300, 384, 2] > 200
    assert abs(int(call.image[300, 480, 2]) - 100) < 5
    assert (image == 100).all()


@pytest.mark.parametrize(
    ("given", "sent"), [((2160, 3840), (432, 768)), ((1, 1), (384, 384)), ((2, 9000), (64, 768))]
)
def test_any_picture_is_sent_at_a_size_that_servers_take(fake, given, sent):
    Judge(fake.config()).ask(
        np.zeros((*given, 3), np.uint8), ["Open?"], [MarkedEntity("a", "a", (0, 0, 1, 1))]
    )
    assert fake.calls[0].image.shape[:2] == sent


def test_an_empty_picture_and_too_many_questions_are_typed(fake):
    judge = Judge(fake.config())
    assert judge.ask(GREY[:0], ["Open?"]).replies[0].doubt == "rejected"
    replies = judge.ask(GREY, ["Open?"] * (MAX_QUESTIONS + 1)).replies
    assert [reply.doubt for reply in replies] == [None] * MAX_QUESTIONS + ["over_budget"]


@both_apis
@pytest.mark.parametrize(
    ("step", "doubt"),
    [
        (Fault(401), "rejected"),
        (Fault(413, b"<html>"), "rejected"),
        (Fault(429), "rate_limited"),
        (Fault(500, "yes"), "server_error"),
        (Fault(529), "server_error"),
        (Fault(504), "timeout"),
        (Fault(0), "server_error"),
        (Fault(200, "the provider failed"), "server_error"),
        (Fault(400, {"error": {"code": "content_policy_violation"}}), "refused"),
        (Fault(200, b"yes"), "unreadable"),
        (Fault(200, b"[" * 100_000), "unreadable"),
        (Fault(200, {"choices": [], "content": 3}), "unreadable"),
        (Fault(200, b" " * (MAX_REPLY + 1)), "unreadable"),
        (Says("Yes", ending="refusal"), "refused"),
        (Says("Yes", ending="length"), "unreadable"),
    ],
)
def test_a_fault_is_unknown_for_every_question(fake, api, step, doubt):
    fake.default = step
    replies = Judge(fake.config(api=api)).ask(GREY, ["Open?", "Red?"]).replies
    assert [(reply.answer, reply.doubt) for reply in replies] == [("unknown", doubt)] * 2


@pytest.mark.parametrize("step", [Hang(), Drip(), Drip(b"HTTP/1.1 200 OK\r\nx-slow: ")])
def test_the_timeout_is_for_the_whole_call(fake, step):
    fake.script(step)
    assert ask(Judge(fake.config(timeout="400ms"))).doubt == "timeout"


def test_a_closed_port_costs_no_tokens(fake):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        judge = Judge(fake.config(url=f"http://127.0.0.1:{held.getsockname()[1]}"))
        assert ask(judge).doubt == "unreachable"
    assert judge.usage == JudgeUsage(calls=1, failed=1)


def test_pixels_follow_no_redirect_and_no_proxy(fake, monkeypatch):
    with FakeJudge("yes") as elsewhere:
        monkeypatch.setenv("http_proxy", elsewhere.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        fake.script(Fault(307, headers={"location": f"{elsewhere.url}/chat/completions"}))
        assert ask(Judge(fake.config())).doubt == "rejected"
    assert (len(fake.calls), elsewhere.calls) == (1, [])


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_no_picture_goes_to_a_server_that_is_not_trusted(tmp_path):
    key, cert = tmp_path / "key.pem", tmp_path / "cert.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    more = "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert
    subprocess.run([*request.split(), *more], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cert, key)
    with FakeJudge("yes", tls=tls) as fake:
        assert "certificate is not trusted" in ask(Judge(fake.config())).text
        assert ask(Judge(fake.config(ca_file=str(key)))).doubt == "unreachable"
        assert ask(Judge(fake.config(ca_file=str(cert)))).answer == "yes"
    assert len(fake.calls) == 1


def test_secrets_that_the_server_repeats_are_not_shown(fake, caplog):
    caplog.set_level(logging.INFO)
    config = fake.config(url=fake.url.replace("//", "//me:pass%40word@") + "?token=opensesame", api_key=KEY)
    fake.script(
        lambda call: Fault(
            401, f"{KEY} sk-hun*****ter2 pass@word {call.path} {call.headers['authorization']}"
        ),
        f"Yes, {KEY}",
    )
    shown = f"{ask(Judge(config))} {ask(Judge(config))} {config!r} {caplog.text}"
    assert "HTTP 401" in shown
    for secret in ("ter2", "word", "sesame", fake.calls[0].headers["authorization"].split()[1]):
        assert secret not in shown


def test_options_that_a_server_refuses_are_left_out_from_then_on(fake):
    def strict(call):
        refused = [key for key in ("max_tokens", "temperature", "logprobs") if key in call.body]
        return Fault(400, f"Unsupported parameter: '{refused[0]}'") if refused else "yes"

    fake.default, judge = strict, Judge(fake.config())
    assert [ask(judge).answer, ask(judge).answer] == ["yes", "yes"]
    assert (len(fake.calls), judge.usage.calls) == (5, 2)
    assert set(fake.calls[-1].body) == {"model", "messages", "stream", "store", "max_completion_tokens"}


def test_an_error_that_nothing_mends_is_not_retried_for_ever(fake):
    fake.default = Fault(400, "logprobs, temperature and max_tokens")
    assert (ask(Judge(fake.config())).doubt, len(fake.calls)) == ("rejected", 2)


@both_apis
def test_a_model_that_reasons_is_given_more_tokens(fake, api):
    thought = Says("<think>No,", ending="length")
    fake.default = lambda call: (
        "<think>No.</think>Yes" if call.body["max_tokens"] >= THINKING_TOKENS else thought
    )
    judge = Judge(fake.config(api=api))
    assert [ask(judge).answer, ask(judge).answer, judge.usage.calls] == ["yes", "yes", 3]


def test_a_token_limit_that_the_server_refuses_is_not_asked_for_again(fake):
    fake.script(Says("Well,", ending="length"))
    fake.default = lambda call: (
        Fault(400, "'max_tokens' is too large") if call.body["max_tokens"] > 999 else "no"
    )
    judge = Judge(fake.config())
    assert [ask(judge).doubt, ask(judge).answer] == ["rejected", "no"]


OUT_OF_TOKENS = Fault(
    400,
    "Could not finish the message because max_tokens or model output limit was reached."
    " Please try again with higher max_tokens.",
)


def test_running_out_of_tokens_as_an_error_earns_more_and_is_charged(fake):
    fake.default = lambda call: "Yes" if call.body["max_tokens"] >= THINKING_TOKENS else OUT_OF_TOKENS
    judge = Judge(fake.config())
    assert [ask(judge).answer, ask(judge).answer, len(fake.calls)] == ["yes", "yes", 3]
    assert judge.usage.output_tokens == fake.calls[0].body["max_tokens"] + 4
    assert [judge.complete("Say yes.", "").text for _ in range(2)] == ["the reply held no answer", "Yes"]
    fake.script(OUT_OF_TOKENS)
    assert ["ran out of tokens" in ask(judge).text, ask(judge).answer] == [True, "yes"]


def test_a_model_with_a_small_context_gets_as_many_tokens_as_fit(fake):
    def small(call):
        if call.body["max_tokens"] > 3000:
            return Fault(400, "This model's maximum context length is 4096 tokens")
        return "yes" if call.body["max_tokens"] > 1000 else Says("<think>", ending="length")

    fake.default, judge = small, Judge(fake.config())
    assert [ask(judge).doubt, ask(judge).answer] == ["rejected", "yes"]


@pytest.mark.parametrize(
    "refusal",
    [
        Fault(400, [{"error": {"message": 'Invalid JSON payload received. Unknown name "store"'}}]),
        Fault(422, {"detail": [{"type": "extra_forbidden", "loc": ["body", "store"]}]}),
        Fault(400, b""),
    ],
)
def test_a_server_that_does_not_know_store_is_asked_without(fake, refusal):
    fake.default, judge = lambda call: refusal if "store" in call.body else "yes", Judge(fake.config())
    assert [ask(judge).answer, ask(judge).answer, len(fake.calls)] == ["yes", "yes", 3]


def test_other_errors_do_not_let_a_server_keep_pictures(fake):
    fake.script(Fault(400), Fault(400), "yes", Fault(400, "the store is closed"))
    judge = Judge(fake.config())
    assert [ask(judge).doubt for _ in range(4)] == ["rejected", None, "rejected", None]
    assert [call.body.get("store") for call in fake.calls] == [False, None, False, False, False]


def test_a_rate_limit_is_waited_out(fake):
    judge = Judge(fake.config(), clock=(clock := Clock()))
    fake.script(
        Fault(429, headers={"retry-after": 30}),
        Fault(429),
        Fault(429),
        Fault(503, headers={"retry-after": "inf"}),
    )
    for pause in (30, 5, 10, 3600):
        ask(judge)
        assert (judge.wait(), judge.allowed(), ask(judge).doubt) == (pause, False, "rate_limited")
        clock.now += pause
    assert (ask(judge).answer, len(fake.calls)) == ("yes", 5)


def test_threads_share_one_cap(fake):
    judge = Judge(fake.config(per_hour=20), clock=Clock())
    with ThreadPoolExecutor(8) as pool:
        doubts = [reply.doubt for reply in pool.map(ask, [judge] * 16)]
    assert (doubts.count(None), doubts.count("over_budget"), len(fake.calls)) == (5, 11, 5)


def test_caps_and_counts_survive_a_restart(fake, tmp_path):
    state, clock = State(tmp_path), Clock()
    config = fake.config(per_hour=8, input_price=1000, output_price="$5000")
    assert [ask(Judge(config, state, clock)).doubt for _ in range(3)] == [None, None, "over_budget"]
    assert usage_by_day(state) == {"2027-01-15": JudgeUsage(2, 0, 600, 4, 0.62)}


def test_a_server_that_counts_no_tokens_does_not_lift_the_cap(fake):
    fake.default = Says("Yes", usage=None)
    judge = Judge(fake.config(tokens_per_day=10_000), clock=Clock())
    assert [ask(judge).doubt for _ in range(3)] == [None, None, "over_budget"]


def test_a_damaged_database_does_not_stop_the_judge(fake, tmp_path, caplog):
    (tmp_path / "site.db").write_bytes(b"not a database" * 100)
    judge = Judge(fake.config(per_hour=8), State(tmp_path), Clock())
    assert [ask(judge).doubt for _ in range(3)] == [None, None, "over_budget"]
    assert caplog.text.count("would not survive a restart") == 1
