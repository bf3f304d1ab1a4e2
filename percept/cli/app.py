"""The list of commands. Other packages add theirs through the entry-point group `percept.commands`."""

from __future__ import annotations

import sys
from importlib.metadata import EntryPoint, entry_points, version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from percept.common.errors import InputError, PerceptError, suggest

_PLUG_INS = "percept.commands"
_CLOSED_PIPE = 141
_BUILT_IN = {
    "answer": "questions:answer",
    "arm": "arming:arm",
    "backup": "backup:backup",
    "claim": "claims:claim",
    "claims": "claims:claims",
    "counts": "counts:counts",
    "disarm": "arming:disarm",
    "doctor": "doctor:doctor",
    "episodes": "listing:episodes",
    "evidence": "evidence:evidence",
    "find": "find:find",
    "incidents": "listing:incidents",
    "init": "init:init",
    "mcp": "mcp:mcp",
    "memory": "memory:memory",
    "mode": "mode:mode",
    "outbox": "outbox:outbox",
    "questions": "questions:questions",
    "schema": "schema:schema",
    "snooze": "arming:snooze",
    "summary": "summary:summary",
    "track": "track:track",
    "visits": "visits:visits",
    "watch": "watch:watch",
    "why": "why:why",
}
_START_HERE = {
    "start": "Watch, and set up cameras and alerts in a browser.",
    "demo": "See it work on a short scene, with no camera or model.",
    "init": "Write a config for your camera.",
    "doctor": "Check the set-up, and say what to mend.",
    "watch": "Watch cameras or recordings, and print each new incident.",
    "view": "See incidents and draw zones in a browser.",
}
_GROUPS = {
    "Look back": ("summary", "incidents", "visits", "find", "counts", "episodes", "evidence", "why"),
    "Alarms": ("mode", "arm", "disarm", "snooze", "claim", "claims", "outbox"),
    "Memory and questions": ("memory", "questions", "answer", "mcp"),
    "Test and tune": ("export", "replay", "eval", "track", "experiment"),
    "Upkeep": ("backup", "schema"),
}


class _LazyCommands(TyperGroup):
    """Imports only the command that is called, so a slow or broken one costs the others nothing."""

    def list_commands(self, ctx: Any) -> list[str]:
        return sorted({*_BUILT_IN, *entry_points(group=_PLUG_INS).names})

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name in _BUILT_IN:
            entry = EntryPoint(cmd_name, f"percept.cli.{_BUILT_IN[cmd_name]}", _PLUG_INS)
        elif cmd_name in (known := self.list_commands(ctx)):
            entry = entry_points(group=_PLUG_INS)[cmd_name]
        else:
            hint = suggest(cmd_name, known) or "See: percept --help"
            raise InputError(f"there is no command '{cmd_name}'", hint=hint)
        wrapper = typer.Typer(rich_markup_mode=None)
        try:
            if isinstance(loaded := entry.load(), typer.Typer):
                wrapper.add_typer(loaded, name=cmd_name)
            else:
                wrapper.command(cmd_name)(loaded)
            return typer.main.get_group(wrapper).commands[cmd_name]
        except Exception as error:  # A plug-in may raise anything.
            raise PerceptError(f"the command '{cmd_name}' cannot be loaded: {error!r}") from error

    def format_options(self, ctx: Any, formatter: Any) -> None:
        grouped = set(_START_HERE).union(*_GROUPS.values())
        groups = _GROUPS | {"Plug-ins": tuple(n for n in self.list_commands(ctx) if n not in grouped)}
        with formatter.section("Start here"):
            formatter.write_dl(list(_START_HERE.items()))
        with formatter.section("More commands"):
            formatter.write_dl([(title, ", ".join(names)) for title, names in groups.items() if names])
        formatter.write_paragraph()
        formatter.write_text("'percept COMMAND --help' explains one. 'percept --version' prints the version.")

    def invoke(self, ctx: Any) -> None:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            raise typer.Exit(_CLOSED_PIPE) from None


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"percept {version('percept-watch')}")
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Watches fixed cameras and tells you once when something happens."""


def make_app() -> typer.Typer:
    """Builds the root command, without importing any subcommand."""
    return typer.Typer(
        cls=_LazyCommands,
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
