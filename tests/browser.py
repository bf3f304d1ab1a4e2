"""Starts Chromium for the tests that need a browser."""

import shutil
from contextlib import contextmanager

import pytest

# The headless shell is the same engine without the browser's own windows, and takes far less CPU.
CHROMIUM = shutil.which("chromium-headless-shell") or shutil.which("chromium")


@contextmanager
def chromium():
    if CHROMIUM is None:
        pytest.skip("neither chromium-headless-shell nor chromium is on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)
