import os
from pathlib import Path

import cv2
import pytest
from hypothesis import settings

cv2.setNumThreads(1)  # As in the command. Its pool would only take CPU from the other workers.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("PERCEPT_SHARED", Path(__file__).parents[2] / "shared"))

SLOWEST = "scheduling/test_outdoors.py", "scheduling/test_neural.py", "fleet/test_cluster.py"


def pytest_collection_modifyitems(items):
    """Starts the longest files first, so that no core is idle while they finish."""
    items.sort(key=lambda item: not item.path.as_posix().endswith(SLOWEST))


@pytest.fixture(scope="session")
def shared():
    """The folder of real video, labels and hard cases that lies beside the checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip(f"no test data at {SHARED}; set PERCEPT_SHARED to its folder")
    return SHARED
