"""Limits the thread pools of NumPy and OpenCV.

Matrices and pictures are small and each camera has its own thread, so those pools would only use up CPU.
"""

from __future__ import annotations

import os

_LIMITS = "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"


def thread_limits() -> dict[str, str]:
    """Returns the variables that NumPy and OpenCV read on import. A value that the user has set is kept."""
    return {name: os.environ.get(name, "1") for name in _LIMITS}
