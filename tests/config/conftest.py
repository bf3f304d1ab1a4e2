import pytest

from percept.common.errors import InputError
from percept.config import load_config

YARD = """\
cameras:
  yard:
    source: yard.mp4
    zones:
      porch: [[0.1, 0.5], [0.5, 0.5], [0.5, 1.0], [0.1, 1.0]]
    lines:
      gate: [[0.6, 0.2], [0.6, 1.0]]
goals:
"""


@pytest.fixture
def yard():
    """Eight lines, so the first goal added to it is on line 9."""
    return YARD


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "watch.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path)

    return load


@pytest.fixture
def refused(load, tmp_path):
    def refused(content):
        with pytest.raises(InputError) as caught:
            load(content)
        assert caught.value.file == tmp_path / "watch.yaml"
        return caught.value

    return refused
