import pytest

from percept.common.errors import InputError
from percept.config import parse_config


def camera(**keys):
    config = {
        "cameras": {"yard": {"source": "rtsp://cam.test/sub", **keys}},
        "goals": {"a": {"when": "appears"}},
    }
    return parse_config(config).cameras["yard"]


def test_the_keys_of_a_live_camera():
    settings = camera(main_stream="rtsp://me:hunter2@cam.test/main", transport="UDP", hardware="CUDA:1")
    assert (settings.transport, settings.hardware) == ("udp", "cuda:1")
    assert "hunter2" not in repr(settings)
    assert [camera(hardware=word).hardware for word in ("yes", "off", True, False)] == ["auto", None] * 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"transport": "tpc"}, "tcp"),
        ({"hardware": "cdua"}, "Did you mean 'cuda'"),
        ({"main_stream": "main.mp4"}, "address of a live stream"),
        ({"main_stream": "rtsp:/me:hunter2@cam.test/main"}, "broken start"),
        ({"source": "a.mp4", "main_stream": "rtsp://me:hunter2@cam.test/main"}, "only a live camera"),
    ],
)
def test_wrong_keys_are_explained(keys, message):
    with pytest.raises(InputError, match=message) as caught:
        camera(**keys)
    assert "hunter2" not in str(caught.value)
