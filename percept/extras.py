"""Optional parts of the install, which are imported only when they are used."""

from __future__ import annotations

from importlib import import_module

from percept.errors import InputError


def require(extra: str, purpose: str, *modules: str) -> None:
    """Imports the modules, or says which extra brings them. `purpose` reads like 'a neural detector'."""
    for module in modules:
        try:
            import_module(module)
        except ImportError as error:
            absent = isinstance(error, ModuleNotFoundError) and error.name == module
            state = "is not installed" if absent else f"can't be imported ({error})"
            raise InputError(
                f"{purpose} needs {module}, which {state}", hint=f"Run: pip install 'percept-watch[{extra}]'"
            ) from None
