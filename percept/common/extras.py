"""Imports the optional parts of the install, or says how to add them."""

from __future__ import annotations

import shlex
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from percept.common.errors import InputError


def install_command(extra: str) -> str:
    """Returns the command for this environment. A bare `pip` may belong to another one."""
    wanted, python = f"'percept-watch[{extra}]'", shlex.quote(sys.executable)
    prefix = Path(sys.prefix)
    if (prefix / "pipx_metadata.json").exists():
        return f"pipx runpip {shlex.quote(prefix.name)} install {wanted}"
    if find_spec("pip"):
        return f"{python} -m pip install {wanted}"
    return f"uv pip install {wanted} --python {python}"


def require(extra: str, purpose: str, *modules: str) -> None:
    """Imports the modules, or says which extra brings them. `purpose` reads like 'a neural detector'."""
    for module in modules:
        try:
            import_module(module)
        except ImportError as error:
            absent = isinstance(error, ModuleNotFoundError) and error.name == module
            state = "is not installed" if absent else f"can't be imported ({error})"
            raise InputError(
                f"{purpose} needs {module}, which {state}", hint=f"Run: {install_command(extra)}"
            ) from None
