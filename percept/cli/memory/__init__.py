"""The command group `percept memory`, with its commands in the order of the help."""

from __future__ import annotations

import re
from itertools import chain
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from percept.cli.memory import (
    bundles,
    consolidation,
    dumps,
    guard,
    ingest,
    lookups,
    maintenance,
    query,
    search,
    trust,
    vocabulary,
    writes,
)

_NEGATIVE = re.compile(r"-\d+(?:[.,]\d+)?$")
_MODULES = query, search, lookups, writes, vocabulary, ingest, trust, bundles, guard, maintenance
_COMMANDS = {
    name: each for module in (*_MODULES, consolidation, dumps) for name, each in module.COMMANDS.items()
}
_GROUPS = {
    "Everyday": "ask search facts assert mark",
    "Look further": "history neighbours coverage beliefs explain",
    "Teach and correct": "retract resolve alias rules notes lessons audit forget",
    "For agents": "check coach outcome guard bundle bundles calibration",
}
_REST = "Upkeep"


class _Command(TyperCommand):
    """Takes a negative number such as -18 for a value, and not for an option."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        unknown = [word for word in args if word.startswith("-") and not _NEGATIVE.match(word)]
        known = {name for param in self.get_params(ctx) for name in param.opts} | {"-", "--"}
        ctx.ignore_unknown_options = all(word.partition("=")[0] in known for word in unknown)
        return super().parse_args(ctx, args)


class _Group(TyperGroup):
    """Lists the commands in the help under the headings of `_GROUPS`."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        groups = {title: names.split() for title, names in _GROUPS.items()}
        groups[_REST] = [name for name in self.commands if name not in chain(*groups.values())]
        for title, names in groups.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), self.commands[name].help or "") for name in names])


def _make_group() -> typer.Typer:
    group = typer.Typer(
        cls=_Group, help="Question what is known of the site, and add to it.", no_args_is_help=True
    )
    for name, command in _COMMANDS.items():
        group.command(name, cls=_Command)(command)
    return group


memory = _make_group()
