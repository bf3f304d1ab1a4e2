"""Tests odd RTP numbering, real loss, and cameras that give no usable frame."""

from itertools import count, pairwise

import av
import pytest

from percept.common.errors import InputError
from percept.core.core import Core
from percept.core.inputs import Blind, CameraFault, Dropped, Observation
from percept.core.plan import CameraPlan
from percept.doctor.findings import Level
from percept.doctor.source_checks import describe
from percept.sources import Encoding, Frame, Packet, open_source, probe
from percept.sources.live import source as live_source
from percept.sources.live.connection import TIME_BASE, ReceivedPacket, enable_ffmpeg_warnings
from percept.sources.live.failures import StreamFailure
from percept.sources.live.loss import LossDetector
from tests.sources.live.rig import HOST, pictures_of
from tests.sources.live.servers import Relay, serving
from tests.sources.live.test_offline import play, received
from tests.sources.live.test_rtsp import blind_because, clean_pictures, frames, frames_come, number_of


def renumbering(number):
    """Gives the n-th RTP packet the sequence number `number(n)`."""
    sent = count()
    return lambda packet: packet[:2] + (number(next(sent)) % 65536).to_bytes(2) + packet[4:]


def cutting(packet):
    """Keeps the headers, and a tenth of each slice."""
    return packet if packet[12] & 0x1F == 24 else packet[: 16 + len(packet) // 10]


@pytest.mark.parametrize(
    ("path", "number"),
    [("h264", lambda n: 100 + n + n // 3), ("hevc", lambda n: 100 + 2 * n), ("h264", lambda n: 100 + n % 12)],
    ids=["shared with metadata", "every other", "restarting"],
)
def test_odd_sequence_numbers_on_tcp_cost_no_frame(server, footage, reader, path, number):
    relay = Relay(server.port)
    relay.changed = renumbering(number)
    with serving(relay) as port:
        items = reader(open_source(f"rtsp://{HOST}:{port}/{path}", fps=1000))(frames_come(8))
    pictures = clean_pictures(footage[path])
    assert {(b - a) % 30 for a, b in pairwise(number_of(frame, pictures) for frame in frames(items))} == {1}


def test_a_far_reset_of_sequence_numbers_is_no_outage(server, reader):
    relay = Relay(server.port)
    relay.changed = renumbering(lambda n: 20_000 + n)
    with serving(relay) as port:
        read = reader(open_source(f"rtsp://{HOST}:{port}/h264", fps=1000))
        read(frames_come(1))
        relay.changed = renumbering(lambda n: 1 + n)
        assert not [item for item in read(frames_come(5)) if isinstance(item, Blind)]


@pytest.mark.parametrize(
    "shape", ["bframes=0", "bframes=3:b-adapt=0", "slices=3:cqm=jvt", "interlaced=1", f"cqm4={'9,' * 15}7"]
)
def test_each_missing_reference_frame_of_h264_is_found_and_nothing_else(shared, shape):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = 64, 48, "yuv420p", TIME_BASE
    encoder.options = {"x264-params": f"keyint=30:scenecut=0:{shape}"}
    picture = next(pictures_of(shared / "data/vtest/vtest.avi")).reformat(64, 48, "yuv420p").to_ndarray()
    coded = []
    for number in range(40):
        frame = av.VideoFrame.from_ndarray(picture + number, "yuv420p")
        frame.pts = number
        coded += encoder.encode(frame)
    coded += encoder.encode(None)

    def losses(packets, stamp=lambda place, packet: packet.pts):
        detector = LossDetector(Encoding("h264", None, (64, 48), None, TIME_BASE), rtp=True)
        return sum(detector.follows_loss(bytes(one), stamp(n, one), []) for n, one in enumerate(packets))

    assert not losses(coded)
    for lost in (n for n in range(1, 36) if not coded[n + 1].is_keyframe):
        if not coded[lost].is_keyframe and bytes(coded[lost]).partition(b"\0\0\1")[2][0] & 0x60:
            assert losses(coded[:lost] + coded[lost + 1 :]), lost
    # An encoder that skips numbers on purpose is believed only once.
    assert losses([one for n, one in enumerate(coded) if n % 10 < 6], stamp=lambda place, packet: place) == 1


def test_a_cut_h265_frame_spoils_those_up_to_the_keyframe(footage):
    enable_ffmpeg_warnings()
    entries = list(received(footage["hevc"], 30))
    whole = entries[10].packet
    cut = Packet(whole.t, whole.data[: len(whole.data) // 2], True, whole.encoding)
    entries[10] = ReceivedPacket(cut, entries[10].arrival)
    assert [round(item.t * 15) for item, _ in play(entries) if isinstance(item, Dropped)] == [12, 15, 18]


def test_a_camera_without_a_whole_frame_is_lost_until_it_has_one(server, reader, monkeypatch, caplog):
    monkeypatch.setattr(live_source, "UNUSABLE_AFTER", 0.3)
    monkeypatch.setattr("percept.core.health.LOST_AFTER", 0.5)
    monkeypatch.setattr(live_source, "BLIND_EVERY", 0.1)
    monkeypatch.setattr("percept.sources.live.stream_reader.LONGEST_PAUSE", 0.05)
    relay, core, records = Relay(server.port), Core("run", CameraPlan("yard", ())), []

    def faults_after(items):
        item = items[-1]
        records.extend(core.step(Observation(item.t, ()) if isinstance(item, Frame) else item))
        return core.health.faults

    with serving(relay) as port:
        read = reader(open_source(f"rtsp://{HOST}:{port}/h264"))
        read(frames_come(1))
        relay.changed = cutting
        read(blind_because(StreamFailure.UNDECODABLE.message))
        assert all(isinstance(item, Blind) for item in read(faults_after))
        assert core.health.faults == (CameraFault.LOST,)
        with pytest.raises(InputError, match="no frame of it is whole"):
            probe(f"rtsp://{HOST}:{port}/h264", timeout=0.6)
        relay.changed = lambda packet: packet
        assert isinstance(read(lambda items: not faults_after(items))[-1], Frame)
    assert caplog.text.count("no frame of it is whole") == 1


def test_the_doctor_warns_of_a_camera_that_gives_only_its_keyframes(server):
    relay = Relay(server.port)
    relay.changed = lambda packet: cutting(packet) if packet[12] & 0x1F == 1 else packet
    with serving(relay) as port:
        finding = describe("yard", probe(f"rtsp://{HOST}:{port}/h264", seconds=0.6))
    assert finding.level is Level.WARNING
    assert "of the frames damaged" in finding.message
