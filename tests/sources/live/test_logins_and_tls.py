"""Tests Digest algorithms and certificates, with each way of reaching a camera."""

import cv2
import numpy as np
import pytest

from percept.common.errors import InputError
from percept.config import parse_config
from percept.doctor.source_checks import check_sources
from percept.runtime.camera import _open_source
from percept.sources import Frame, open_source, probe
from percept.sources.live.digest import FFMPEG_ALGORITHMS
from tests.sources.live.rig import HOST, MISSING, Publisher, Server, self_signed
from tests.sources.live.servers import answering, guarded, mjpeg, serving

JPEG = cv2.imencode(".jpg", np.full((48, 64, 3), 99, np.uint8))[1].tobytes()
SNAPSHOT, STREAM = answering("200 OK", "image/jpeg", JPEG), mjpeg([JPEG] * 100, 50)


def no_such_path(connection, stop):
    """Shows that a login was accepted, in HTTP or RTSP."""
    protocol = connection.recv(4096).split()[2]
    connection.sendall(protocol + b" 404 Not Found\r\nCSeq: 2\r\nContent-Length: 0\r\n\r\n")


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
@pytest.mark.parametrize(
    "offers", [["SHA-256"], ["MD5", "SHA-256"], ["SHA-256", "MD5"], ["SHA-512"]], ids=str
)
def test_a_digest_that_ffmpeg_lacks_is_not_a_wrong_password(scheme, offers):
    talk = STREAM if scheme == "http" else no_such_path
    with serving(guarded(talk, *offers)) as port:
        try:
            outcome = probe(f"{scheme}://me:hunter2@{HOST}:{port}/video", seconds=0.01).codec
        except InputError as error:
            outcome = f"{error} {error.hint}"
    if offers[-1] in FFMPEG_ALGORITHMS:
        assert ("mjpeg" if scheme == "http" else "no such path") in outcome
    else:
        assert "set the Digest algorithm for RTSP and the web to MD5" in outcome


@pytest.mark.parametrize("path", ["now.jpg", "cgi?n=1"])
@pytest.mark.parametrize("offers", [["Basic"], ["MD5"], ["SHA-256"], ["SHA-512-256", "MD5"]], ids=str)
def test_a_snapshot_takes_each_kind_of_login(offers, path, caplog):
    caplog.set_level("INFO")
    with serving(guarded(SNAPSHOT, *offers, login=("me", "hunter2%41@:é"))) as port:
        assert probe(f"http://me:hunter2%41@:é@{HOST}:{port}/{path}", seconds=0.01, fps=100).snapshots
        for login, cause in (("me:wrong@", "wrong user name"), ("", "password are needed")):
            with pytest.raises(InputError, match=cause):
                probe(f"http://{login}{HOST}:{port}/{path}")
    assert "hunter2" not in caplog.text
    assert "n=1" not in caplog.text


@pytest.fixture(scope="module", params=["rtsps", "stream", "snapshot"])
def secure_camera(request, tmp_path_factory, footage):
    """Gives the address of a camera with a self-signed certificate, and that certificate."""
    certificate = self_signed(tmp_path_factory.mktemp("tls") / "camera.pem")
    if request.param != "rtsps":
        with serving(STREAM if request.param == "stream" else SNAPSHOT, certificate) as port:
            yield f"https://{HOST}:{port}/{request.param}", certificate
        return
    if MISSING:
        pytest.skip(MISSING)
    with (
        Server(certificate.parent, certificate=certificate) as server,
        Publisher(server.url("a"), footage["h264"]),
    ):
        server.wait_for("a")
        yield f"rtsps://{HOST}:{server.tls_port}/a", certificate


def config_of(**camera):
    return parse_config({"cameras": {"yard": camera}, "goals": {"thing": {"when": "appears"}}})


def test_a_self_signed_camera_works_unverified_or_with_its_own_certificate(secure_camera, reader):
    url, certificate = secure_camera
    for keys in ({}, {"ca_file": str(certificate)}):
        read = reader(_open_source(config_of(source=url, **keys), "yard", packets=False))
        assert read(lambda items: isinstance(items[-1], Frame))[-1].bgr().any()


def test_the_watch_and_the_doctor_refuse_a_certificate_that_is_not_trusted(secure_camera, reader, tmp_path):
    url, certificate = secure_camera
    by_another_name = {"source": url.replace(HOST, "localhost"), "ca_file": str(certificate)}
    for keys in (
        {"verify_tls": True},
        {"ca_file": str(self_signed(tmp_path / "other.pem"))},
        by_another_name,
    ):
        config = config_of(**{"source": url} | keys)
        _, (finding,) = check_sources(config, set())
        assert "certificate is not trusted" in finding.message
        read = reader(_open_source(config, "yard", packets=False))
        assert (
            read(lambda items: "waiting" not in items[-1].detail)[-1].detail
            == "its certificate is not trusted"
        )


@pytest.mark.parametrize("url", ["rtsps://{}/a", "https://{}/video", "https://{}/now.jpg"])
def test_tls_to_a_plain_port_is_explained(url):
    with serving(SNAPSHOT) as port, pytest.raises(InputError, match="no TLS connection"):
        probe(url.format(f"{HOST}:{port}"))


def test_a_redirect_to_tls_keeps_the_cameras_settings(tmp_path):
    def redirect(connection, stop):
        connection.recv(4096)
        connection.sendall(f"HTTP/1.0 302 Found\r\nLocation: https://{HOST}:{secure}/\r\n\r\n".encode())

    with serving(STREAM, self_signed(tmp_path / "camera.pem")) as secure, serving(redirect) as port:
        assert probe(f"http://{HOST}:{port}/video", seconds=0.01).size == (64, 48)
        with pytest.raises(InputError, match="not trusted"):
            probe(f"http://{HOST}:{port}/video", verify_tls=True)


def test_a_wrong_ca_file_is_refused_at_once(tmp_path):
    (tmp_path / "text.pem").write_text("hello")
    for name, cause in (("none.pem", "no such file"), ("text.pem", "it holds none")):
        with pytest.raises(InputError, match=cause):
            open_source(f"rtsps://{HOST}/a", ca_file=tmp_path / name)
    with pytest.raises(InputError, match="no use while certificates are not verified"):
        config_of(source=f"rtsps://{HOST}/a", verify_tls=False, ca_file="text.pem")
