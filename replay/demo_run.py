"""Stays only until tests/test_packaging.py imports `replay.demo`."""

from replay.demo import _files

__all__ = ["_files"]
