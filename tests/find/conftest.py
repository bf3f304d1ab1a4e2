"""The first run downloads both models."""

import shutil
from types import SimpleNamespace

import pytest

from percept import find_incidents
from percept.store.state import State
from tests.find.site import make_site
from tests.visualizer.conftest import browser, serve, visit  # noqa: F401


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    site = make_site(tmp_path_factory.mktemp("site"))
    find_incidents(like=site.ball, state=site.folder)
    find_incidents("a red ball", state=site.folder)
    return site


@pytest.fixture
def site(original, tmp_path):
    """Indexed in both ways."""
    folder = shutil.copytree(original.folder, tmp_path / "state")
    return SimpleNamespace(**vars(original) | {"folder": folder, "state": State(folder)})


@pytest.fixture
def unindexed(site):
    shutil.rmtree(site.state.search)
    return site
