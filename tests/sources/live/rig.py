"""Runs real cameras on loopback: a MediaMTX server, and footage published to it in real time.

with Server(folder) as server, Publisher(server.url("yard"), encode(video)):
    server.wait_for("yard")
    ...  # watch server.url("yard"); server.kill() and server.start() make an outage
"""

import base64
import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from ipaddress import ip_address
from itertools import count, islice
from pathlib import Path

import av
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

HOST = "127.0.0.1"
MISSING = None if shutil.which("mediamtx") else "mediamtx is not on the PATH; install it from conda-forge"


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def free_udp_pair():
    """Returns an even port whose successor is free too, as RTP wants."""
    while True:
        port = free_port(socket.SOCK_DGRAM) & ~1
        with (
            suppress(OSError),
            socket.socket(type=socket.SOCK_DGRAM) as rtp,
            socket.socket(type=socket.SOCK_DGRAM) as rtcp,
        ):
            rtp.bind((HOST, port))
            rtcp.bind((HOST, port + 1))
            return port


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def self_signed(path, host=HOST):
    """Writes a certificate such as a camera makes for itself, and its key beside it."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, path.stem)])
    day, names = timedelta(days=1), x509.SubjectAlternativeName([x509.IPAddress(ip_address(host))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    path.write_bytes(builder.add_extension(names, False).sign(key, SHA256()).public_bytes(Encoding.PEM))
    path.with_suffix(".key").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    return path


class Server:
    """Anyone may publish and read, except that paths starting with `locked` are read with `logins`.

    With a `certificate`, it speaks RTSPS on `tls_port` too.
    """

    def __init__(self, folder, logins=None, certificate=None):
        self.port, rtp = free_port(), free_udp_pair()
        anyone = [{"action": "publish"}, {"action": "read", "path": "~^([^l]|l[^o])"}]
        users = [{"user": "any", "permissions": anyone}]
        for user, password in (logins or {}).items():
            digest = base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
            users.append({"user": user, "pass": f"sha256:{digest}", "permissions": [{"action": "read"}]})
        settings = {
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"), False),
            "rtspTransports": ["tcp", "udp"],
            "rtspAddress": f"{HOST}:{self.port}",
            "rtpAddress": f"{HOST}:{rtp}",
            "rtcpAddress": f"{HOST}:{rtp + 1}",
            "writeQueueSize": 4096,
            "authInternalUsers": users,
            "paths": {"all_others": {}},
        }
        if certificate:
            self.tls_port = free_port()
            settings |= {"rtspTransports": ["tcp"], "rtspEncryption": "optional"}
            settings |= {"rtspsAddress": f"{HOST}:{self.tls_port}"}
            settings |= {
                "rtspServerCert": str(certificate),
                "rtspServerKey": str(certificate.with_suffix(".key")),
            }
        # Newer servers have one more protocol to turn off, and older ones refuse its key.
        if b'json:"moq"' in Path(shutil.which("mediamtx")).read_bytes():
            settings["moq"] = False
        self._config, self.log = folder / f"mediamtx-{self.port}.yml", folder / f"mediamtx-{self.port}.log"
        self._config.write_text(json.dumps(settings))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def url(self, path, login=""):
        return f"rtsp://{login}{'@' if login else ''}{HOST}:{self.port}/{path}"

    def start(self):
        with self.log.open("wb") as log:
            command = [shutil.which("mediamtx"), self._config]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self._config.parent)
        until(lambda: "[RTSP]" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def wait_for(self, path):
        until(lambda: f"is publishing to path '{path}'" in self.log.read_text())


@dataclass(frozen=True)
class Footage:
    codec: str
    size: tuple[int, int]
    rate: int
    packets: list[tuple[bytes, int, int, bool]]
    """Data, pts and dts in frames, and whether it is a keyframe."""


def pictures_of(video, start=0, step=1):
    with av.open(str(video)) as container:
        yield from islice(container.decode(video=0), start, None, step)


def encode(pictures, *, frames=60, size=(384, 288), rate=15, gop=15, codec="h264", bframes=0, crf=23):
    """Encodes footage as a camera would, from a video's path or from frames."""
    if not hasattr(pictures, "__iter__") or isinstance(pictures, str):
        pictures = pictures_of(pictures)
    encoder = av.CodecContext.create({"h264": "libx264", "hevc": "libx265"}[codec], "w")
    encoder.width, encoder.height = size
    encoder.pix_fmt, encoder.time_base, encoder.framerate = "yuv420p", Fraction(1, rate), rate
    shape = f"keyint={gop}:min-keyint={gop}:scenecut=0:bframes={bframes}:repeat-headers=1:open-gop=0"
    private = {"x264-params": shape} if codec == "h264" else {"x265-params": f"{shape}:log-level=none"}
    encoder.options = {"preset": "veryfast", "crf": str(crf), **private}
    encoder.thread_count = 1
    coded = []
    for number, picture in enumerate(islice(pictures, frames)):
        frame = av.VideoFrame.from_ndarray(picture.reformat(*size, "yuv420p").to_ndarray(), "yuv420p")
        frame.pts = number
        coded += encoder.encode(frame)
    coded += encoder.encode(None)
    return Footage(codec, size, rate, [(bytes(p), p.pts, p.dts, p.is_keyframe) for p in coded])


class Publisher:
    """Plays footage in a loop, as a camera does: time goes on while the server is away.

    `on_sent(number)` is called after each packet, with its place in the footage.
    """

    def __init__(self, url, footage, *, start=0, on_sent=None):
        self._url, self._footage, self._start, self._on_sent = url, footage, start, on_sent
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="publisher", daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def _run(self):
        footage, began, output = self._footage, time.monotonic(), None
        for sent in count():
            if self._stop.wait(max(began + sent / footage.rate - time.monotonic(), 0)):
                break
            laps, number = divmod(self._start + sent, len(footage.packets))
            data, pts, dts, keyframe = footage.packets[number]
            try:
                if output is None and keyframe:
                    output = self._open()
                if output is not None:
                    packet, shift = av.Packet(data), laps * len(footage.packets) + 8
                    packet.pts, packet.dts, packet.is_keyframe = pts + shift, dts + shift, keyframe
                    packet.time_base, packet.stream = Fraction(1, footage.rate), output.streams[0]
                    output.mux(packet)
                    if self._on_sent:
                        self._on_sent(number)
            except (av.FFmpegError, OSError):
                output = _closed(output)
        _closed(output)

    def _open(self):
        options = {"rtsp_transport": "tcp", "timeout": "5000000"}
        output = av.open(self._url, "w", format="rtsp", container_options=options)
        width, height = self._footage.size
        output.add_mux_stream(self._footage.codec, rate=self._footage.rate, width=width, height=height)
        return output


def _closed(output):
    if output is not None:
        with suppress(av.FFmpegError, OSError):
            output.close()


class Watcher:
    """Runs `percept watch` in a process of its own. Its figures come from /proc, so they need Linux."""

    def __init__(self, folder, config):
        self.folder, self._config = folder, folder / "percept.yaml"
        self._config.write_text(json.dumps(config))
        self._percept = [sys.executable, "-m", "percept"]

    def __enter__(self):
        command = [*self._percept, "watch", self._config, "--state", self.folder / "state", "--json"]
        with (self.folder / "out").open("wb") as out, (self.folder / "log").open("wb") as log:
            self.process = subprocess.Popen(command, stdout=out, stderr=log, stdin=subprocess.DEVNULL)
        self._proc = Path(f"/proc/{self.process.pid}")
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()

    def log(self):
        return (self.folder / "log").read_text()

    def incidents(self):
        return [json.loads(line) for line in (self.folder / "out").read_text().split("\n")[:-1]]

    def funnel(self, goal):
        command = [*self._percept, "doctor", "--state", self.folder / "state", "--json"]
        report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        return [row for row in report["funnel"] if row["goal"] == goal]

    def usage(self):
        """Returns the CPU seconds, resident megabytes, threads and file handles."""
        assert self.process.poll() is None, self.log()
        stat = (self._proc / "stat").read_text().rpartition(")")[2].split()
        cpu = (int(stat[11]) + int(stat[12])) / os.sysconf("SC_CLK_TCK")
        megabytes = int(stat[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6
        return cpu, megabytes, int(stat[17]), len(list((self._proc / "fd").iterdir()))
