"""Opens the set-up in the desktop's browser."""

from __future__ import annotations

import html
import os
import shutil
import subprocess
import sys
import threading
from contextlib import suppress

from percept.common.files import write_atomically
from percept.store.state import State

_TEXT_BROWSERS = ("www-browser", "links", "links2", "elinks", "lynx", "w3m")


def open_browser(url: str, link_with_token: str | None, state: State) -> None:
    """Does nothing unless a person is at a terminal on this machine's own display."""
    opener = _opener()
    if opener is None or not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return
    with suppress(OSError):
        if link_with_token:
            # Other users can read a command line, so the browser gets a private file that sends it on.
            page, link = state.folder / "setup.html", html.escape(link_with_token)
            content = f'<meta http-equiv="refresh" content="0;url={link}"><a href="{link}">Set up Percept</a>'
            write_atomically(page, content.encode(), private=True)
            url = page.as_uri()
        # In a session of its own it has no terminal, so a text browser that it falls back on ends at once.
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(
            [opener, url], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
        )
        threading.Thread(target=process.wait, name="percept-browser", daemon=True).start()


def _opener() -> str | None:
    if sys.platform == "darwin":
        return None if "SSH_CONNECTION" in os.environ else shutil.which("open")
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return None
    chosen = os.environ.get("BROWSER", "").split(os.pathsep)
    names = [name for name in chosen if name and name.rpartition("/")[2] not in _TEXT_BROWSERS]
    return next(filter(None, map(shutil.which, (*names, "xdg-open", "x-www-browser"))), None)
