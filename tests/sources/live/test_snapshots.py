"""Tests cameras that answer one picture for each request."""

import io
import time
from itertools import chain, repeat

import av
import cv2
import numpy as np
import pytest

from evidence import EvidenceStore, handle_for
from percept.capture import Annotation, Capture
from percept.common.errors import InputError
from percept.config import EvidenceConfig
from percept.core.inputs import BlindCause, CameraFault, Dropped, DropReason
from percept.doctor.findings import Level
from percept.doctor.source_checks import describe
from percept.sources import ArrayFrame, Packet, open_source, probe
from percept.sources.live import snapshot_client, snapshots
from percept.sources.live import source as live_source
from percept.vision.health import PictureHealth
from tests.sources.live.rig import HOST, pictures_of
from tests.sources.live.servers import answering, serving, silent
from tests.sources.live.test_rtsp import blind_because, frames, frames_come

NOISE = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
JPEG, PNG = (cv2.imencode(suffix, NOISE)[1].tobytes() for suffix in (".jpg", ".png"))
GOOD = answering("200 OK", "image/jpeg", JPEG)


def raw(*parts, then=None):
    """Answers with these bytes, and then sends `then` over and over."""

    def talk(connection, stop):
        connection.recv(4096)
        connection.sendall(b"".join(parts))
        while then and not stop.wait(0.02):
            connection.sendall(then)

    return talk


def in_turn(talks):
    return lambda connection, stop: next(talks)(connection, stop)


@pytest.mark.parametrize("path", ["now.jpg", "cgi-bin/get?n=1"])
@pytest.mark.parametrize(
    ("talk", "kind"),
    [
        (GOOD, "JPEG"),
        (answering("200 OK", "text/html", JPEG + bytes(99)), "JPEG"),
        (answering("200 OK", "application/octet-stream", PNG), "PNG"),
        (raw(b"HTTP/1.0 200 OK\r\n\r\n", JPEG), "JPEG"),
        (
            raw(
                b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n" % len(JPEG),
                JPEG,
                b"\r\n0\r\n\r\n",
            ),
            "JPEG",
        ),
    ],
)
def test_a_snapshot_is_known_by_what_it_answers(talk, kind, path):
    with serving(talk) as port:
        finding = describe("shed", probe(f"http://{HOST}:{port}/{path}", seconds=0.01, fps=100))
    assert (finding.level, finding.details["snapshots"]) == (Level.OK, True)
    assert finding.message.startswith(f"{kind} snapshots, 64x48")
    assert "1 different picture in" in finding.message


@pytest.mark.parametrize(
    "talk",
    [
        raw(b"HTTP/1.0 200 OK\r\n\r\n", then=JPEG),
        raw(b"HTTP/1.0 200 OK\r\n\r\n", then=b"--x\r\nContent-Type: image/jpeg\r\n\r\n" + JPEG + b"\r\n"),
    ],
)
def test_a_stream_with_the_name_of_a_snapshot_is_a_stream(talk):
    with serving(talk) as port:
        found = probe(f"http://{HOST}:{port}/snapshots", seconds=0.01)
    assert (found.codec, found.snapshots) == ("mjpeg", False)


def test_a_picture_that_was_not_renewed_is_taken_only_now_and_then(reader, monkeypatch):
    other = answering("200 OK", "image/jpeg", cv2.imencode(".jpg", NOISE // 4)[1].tobytes())
    monkeypatch.setattr(live_source, "REPEAT_EVERY", 60)
    with serving(in_turn(chain([GOOD] * 4, [other] * 4, repeat(GOOD)))) as port:
        read = reader(open_source(f"http://{HOST}:{port}/now.jpg", fps=100))
        assert [frame.bgr().mean() > 64 for frame in frames(read(frames_come(3)))] == [True, False, True]
        monkeypatch.setattr(live_source, "REPEAT_EVERY", 0.1)
        first, second = frames(read(frames_come(2)))
    assert second.t - first.t > 0.099


def test_a_late_first_picture_is_no_lost_link_until_it_is_overdue(reader, monkeypatch):
    monkeypatch.setattr(live_source, "BLIND_EVERY", 0.01)
    for within, cause in (60, BlindCause.NO_INPUT), (0, BlindCause.LINK_LOST):
        monkeypatch.setattr(live_source, "FIRST_PICTURE_WITHIN", within)
        with serving(silent) as port:
            read = reader(open_source(f"http://{HOST}:{port}/now.jpg"))
            assert read(blind_because("waiting for a first picture"))[-1].cause is cause


def test_it_is_asked_at_fps_and_gives_evidence(reader, tmp_path, monkeypatch):
    monkeypatch.setattr(live_source, "REPEAT_EVERY", 0)
    asked = []
    with serving(lambda *both: (asked.append(time.monotonic()), GOOD(*both))) as port:
        started = time.monotonic()
        items = reader(open_source(f"http://{HOST}:{port}/now.jpg", fps=20, packets=True))(frames_come(8))
    assert asked[7] - started >= 7 / 20
    assert [frame.index for frame in frames(items)] == list(range(8))
    store = EvidenceStore(tmp_path)
    capture = Capture(store, EvidenceConfig())
    for packet in items:
        if isinstance(packet, Packet):
            capture.add_packet(packet)
    picture, *_ = capture.incident("ep_1", items[-1].t, items[-1], Annotation("thing"))
    capture.close()
    assert cv2.imdecode(np.frombuffer(store.get(picture).data, np.uint8), 1) is not None
    with av.open(io.BytesIO(store.get(handle_for("ep_1", "clip")).data)) as clip:
        assert len(list(clip.decode(video=0))) > 1
    store.close()


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (answering("503 Busy", "text/html", b""), "the request was rejected"),
        (answering("200 OK", "image/jpeg", JPEG[:1500]), "video comes, but no frame of it is whole"),
        (answering("200 OK", "image/jpeg", b""), "the answer is not a video stream or a picture"),
        (raw(), "the connection was closed"),
    ],
)
def test_one_bad_answer_is_a_damaged_frame_and_many_are_an_outage(reader, monkeypatch, bad, cause):
    monkeypatch.setattr(snapshots, "_RETRY_PAUSE", 0.01)
    monkeypatch.setattr("percept.sources.live.stream_reader.FIRST_PAUSE", 0.01)
    other = answering("200 OK", "image/png", PNG)
    with serving(in_turn(chain([GOOD, bad, GOOD], [bad] * 3, repeat(other)))) as port:
        read = reader(open_source(f"http://{HOST}:{port}/now.jpg", fps=100))
        read(frames_come(1))
        dropped, _ = read(frames_come(1))
        assert dropped == Dropped(dropped.t, DropReason.DAMAGED)
        assert not frames(read(blind_because(cause)))
        assert (read(frames_come(1))[-1].bgr() == NOISE).all()


@pytest.mark.parametrize(
    ("talk", "cause"),
    [
        (raw(b"HTTP/1.1 200 OK\r\nX: ", then=b"x"), "timed out"),
        (raw(b"HTTP/1.1 200 OK\r\n\r\n", JPEG[:99], then=b"x"), "timed out"),
        (raw(b"HTTP/1.1 200 OK\r\n\r\n", JPEG[:99], bytes(200_000), then=b"x"), "too large"),
        (raw(b"HTTP/1.1 401 No\r\n\r\n", then=b"x"), "wrong user name"),
        (raw(b"HTTP/1.1 302 Found\r\nLocation: /now.jpg\r\nConnection: close\r\n\r\n"), "rejected"),
    ],
)
def test_an_endless_answer_is_cut_off(talk, cause, monkeypatch):
    monkeypatch.setattr(snapshot_client, "MAX_BYTES", 100_000)
    with serving(talk) as port, pytest.raises(InputError, match=cause):
        probe(f"http://me:x@{HOST}:{port}/now.jpg", timeout=0.3 if cause == "timed out" else 30)


def test_a_small_file_of_a_huge_picture_is_refused():
    size = JPEG.index(b"\xff\xc0") + 5
    huge = JPEG[:size] + (12_000).to_bytes(2) * 2 + JPEG[size + 4 :] + bytes(2_000_000)
    with (
        serving(answering("200 OK", "image/jpeg", huge)) as port,
        pytest.raises(InputError, match="too large"),
    ):
        probe(f"http://{HOST}:{port}/now.jpg")


def test_a_redirect_is_followed_and_another_host_gets_no_login():
    requests = []

    def elsewhere(connection, stop):
        requests.append(connection.recv(4096))
        connection.sendall(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="x"\r\n\r\n')

    def to(host, port):
        return raw(f"HTTP/1.0 302 Found\r\nLocation: http://{host}:{port}/b\r\n\r\n".encode())

    with serving(GOOD) as target, serving(to(HOST, target)) as port:
        assert probe(f"http://{HOST}:{port}/now.jpg", seconds=0.01, fps=100).snapshots
    with serving(elsewhere) as target, serving(to("localhost", target)) as port, pytest.raises(InputError):
        probe(f"http://me:x@{HOST}:{port}/now.jpg")
    assert [b"Authorization" in request for request in requests] == [False]


@pytest.mark.parametrize(("refresh", "stuck"), [(3, False), (15, False), (60, False), (3, True)])
def test_a_snapshot_that_is_refreshed_slowly_is_not_frozen(shared, refresh, stuck):
    still = next(pictures_of(shared / "data/vtest/vtest.avi")).reformat(128, 96, "bgr24").to_ndarray()
    health = PictureHealth(live=True)
    changes = []
    for number in range(260):
        taken = min(number, 120 if stuck else number) // (2 * refresh)
        noise = np.random.default_rng(taken).integers(0, 3, still.shape, np.uint8)
        changes += health.check(ArrayFrame(number / 2, number, cv2.add(still, noise)))
    assert [change.fault for change in changes] == ([CameraFault.FROZEN] if stuck else [])
