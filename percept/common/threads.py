"""Matrices and pictures are small and cameras have their own threads, so thread pools would only spin."""

from __future__ import annotations

import os

_LIMITS = "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"


def thread_limits() -> dict[str, str]:
    """Variables that NumPy and OpenCV read on import. A value that the user has set is kept."""
    return {name: os.environ.get(name, "1") for name in _LIMITS}
