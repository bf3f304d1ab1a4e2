"""The `percept` command. Each command imports what it needs when it runs, so that help is instant."""

from __future__ import annotations

import logging
import os
import sys

from percept.cli.output import discard_unwritten, note, open_closed_streams
from percept.common.errors import InputError, PerceptError
from percept.common.threads import thread_limits

_INTERRUPTED = 130


def main() -> None:
    """Runs the command line, and turns an error into one line on stderr and an exit status."""
    os.environ.update(thread_limits())
    open_closed_streams()
    try:
        sys.exit(_run())
    except PerceptError as error:
        logging.getLogger("percept").error("%s", error)
        sys.exit(error.status)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    finally:
        discard_unwritten()


def _run() -> int | None:
    """Returns the exit status. What the parser or the system refuses is raised like any other error."""
    import typer

    from percept.cli.app import make_app
    from percept.cli.logs import show_logs

    show_logs()
    try:
        status: int | None = make_app()(prog_name="percept", standalone_mode=False)
    except typer.TyperException as error:
        message, context = error.format_message(), getattr(error, "ctx", None)
        if context and message == context.get_help():
            note(message)
            return InputError.status
        hint = f"See: {context.command_path} --help" if context and not message.endswith("?") else None
        raise InputError(message[:1].lower() + message[1:].rstrip("."), hint=hint) from None
    except typer.Abort:
        return _INTERRUPTED
    except OSError as error:
        raise PerceptError(error.strerror or str(error), file=error.filename) from None
    return status
