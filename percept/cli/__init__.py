"""The `percept` command. Each command imports what it needs when it runs, so that help is instant."""

from __future__ import annotations

import logging
import os
import sys


def main() -> None:
    # Matrices and pictures are small and cameras have their own threads, so thread pools would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    from percept.cli.app import make_app
    from percept.cli.logs import show_logs
    from percept.errors import PerceptError

    show_logs()
    try:
        make_app()(prog_name="percept")
    except PerceptError as error:
        logging.getLogger("percept").error("%s", error)
        sys.exit(error.status)
