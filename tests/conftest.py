import gc
import os
from pathlib import Path

import cv2
import pytest
from hypothesis import settings

cv2.setNumThreads(1)  # As in the command. Its pool would only take CPU from the other workers.
gc.set_threshold(20_000)  # With so much imported, the default spends seconds on full collections.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("PERCEPT_SHARED", Path(__file__).parents[2] / "shared"))

FIRST = "tests/vision/scheduling/", "tests/runtime/fleet/", "tests/visualizer/", "tests/howto/"
LAST = "tests/common/", "tests/config/", "tests/core/goals/"


def pytest_collection_modifyitems(items):
    """Starts with the longest files and ends with the shortest, so that no core is idle at the end."""
    items.sort(key=lambda item: item.nodeid.startswith(LAST) - item.nodeid.startswith(FIRST))


@pytest.fixture(scope="session")
def shared():
    """The folder of real video, labels and hard cases that lies beside the checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip(f"no test data at {SHARED}; set PERCEPT_SHARED to its folder")
    return SHARED
