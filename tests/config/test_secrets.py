import json
import os
import pickle
import re

import pytest

from percept.common.errors import InputError, PerceptError
from percept.config import load_config, saving
from percept.config.editing import ConfigDraft
from percept.config.secrets import secrets_path

PASSWORD = "p@ss/w#rd ${HOME}é"


@pytest.fixture
def draft(tmp_path):
    draft = ConfigDraft(tmp_path / "watch.yaml")
    draft.data["cameras"]["yard"] = {"source": f"rtsp://me:{draft.secret('yard password', PASSWORD)}@cam/1"}
    return draft


def stored(draft):
    return json.loads(secrets_path(draft.path).read_text())


def test_a_password_is_only_in_the_private_file(draft, tmp_path):
    environment = dict(os.environ)
    draft.secret("never used", "other")
    source = draft.config().cameras["yard"].source
    assert source == "rtsp://me:p%40ss%2Fw%23rd%20%24%7BHOME%7D%C3%A9@cam/1"
    assert not list(tmp_path.iterdir())
    draft.save()
    ((name, value),) = stored(draft).items()
    assert re.fullmatch("YARD_PASSWORD_[0-9A-F]{4}", name) and value == PASSWORD
    assert draft.path.read_text() == f"cameras:\n  yard:\n    source: rtsp://me:${{{name}}}@cam/1\n"
    assert (tmp_path / "watch.yaml.secrets").stat().st_mode & 0o777 == 0o600
    (tmp_path / "link.yaml").symlink_to(draft.path)
    assert load_config(tmp_path / "link.yaml").cameras["yard"].source == source
    assert dict(os.environ) == environment


def test_a_secret_goes_when_nothing_names_it(draft):
    draft.save()
    draft.data["notify"].append({"mqtt": "hub", "password": draft.secret("門 1", "two")})
    draft.save()
    assert list(stored(draft).values()) == [PASSWORD, "two"]
    # A camera that is commented out may come back.
    draft.path.write_text(re.sub("(?m)^(  yard|    source)", r"#\1", draft.path.read_text()))
    draft = ConfigDraft(draft.path)
    draft.data["notify"].clear()
    draft.save()
    assert list(stored(draft).values()) == [PASSWORD]


def test_the_last_secret_takes_the_file_with_it(draft):
    draft.save()
    draft.data["cameras"].clear()
    draft.save()
    assert not secrets_path(draft.path).exists()


def test_a_failed_save_leaves_the_old_secrets(draft, monkeypatch):
    def full_disk(*args):
        assert list(stored(draft).values()) == [PASSWORD, "new"]
        raise OSError(28, "No space left on device")

    draft.save()
    draft.data["cameras"]["yard"]["source"] = f"rtsp://me:{draft.secret('yard', 'new')}@cam/1"
    monkeypatch.setattr(saving, "_replace", full_disk)
    with pytest.raises(PerceptError, match="No space"):
        draft.save()
    assert list(stored(draft).values()) == [PASSWORD]


def test_the_file_comes_before_the_environment_and_errors_hide_it(load, refused, tmp_path, monkeypatch):
    monkeypatch.setenv("A", "rtsp://environment")
    (tmp_path / "watch.yaml.secrets").write_text('{"A": "rtsp://file", "B": "hunter2"}')
    config = load("cameras: {yard: '${A}'}")
    assert config.cameras["yard"].source == "rtsp://file"
    assert b"hunter2" not in pickle.dumps(config)
    assert "'${B}' is not a number" in str(refused("cameras: {yard: {source: a.mp4, fps: '${B}'}}"))


@pytest.mark.parametrize("content", ['{"A": "hunter2', '["hunter2"]', '{"A": {"hunter2": 1}}', None])
def test_a_broken_file_matters_only_for_a_missing_variable(load, refused, draft, monkeypatch, content):
    secrets = secrets_path(draft.path)
    secrets.write_text(content) if content else secrets.mkdir()
    with pytest.raises(InputError, match=r"watch\.yaml\.secrets (is damaged|can't be read)"):
        draft.save()
    assert not draft.path.exists() and (not content or secrets.read_text() == content)
    monkeypatch.setenv("A", "rtsp://environment")
    assert load("cameras: {yard: '${A}'}").cameras["yard"].source == "rtsp://environment"
    monkeypatch.delenv("A")
    error = str(refused("cameras: {yard: '${A}'}"))
    assert "A is not set, and watch.yaml.secrets" in error and "hunter2" not in error
