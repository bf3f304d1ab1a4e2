"""Gives freed memory back to the system. Otherwise glibc keeps each thread's peak for good."""

from __future__ import annotations

import ctypes
import sys


def trim_heap() -> None:
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
