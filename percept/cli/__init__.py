"""The `percept` command. Each command imports what it needs when it runs, so that help is instant."""

from __future__ import annotations

import os
import sys


def main() -> None:
    # Matrices and pictures are small and cameras have their own threads, so thread pools would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    from percept.cli.app import make_app
    from percept.cli.output import complain
    from percept.errors import PerceptError

    try:
        make_app()(prog_name="percept")
    except PerceptError as error:
        complain(error)
        sys.exit(error.status)
