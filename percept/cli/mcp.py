"""The command `percept mcp`, which starts the MCP server."""

from __future__ import annotations

from typing import Annotated

import typer

from percept.cli.options import StateOption
from percept.cli.output import say


def mcp(
    state: StateOption = None,
    allow_pixels: Annotated[
        bool, typer.Option("--allow-pixels", help="Let the agent see the cameras' pictures.")
    ] = False,
    actor: Annotated[
        str, typer.Option("--actor", metavar="NAME", help="The agent's claims are stored as agent:NAME.")
    ] = "assistant",
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Leave out the tools that write. Reads are still logged.")
    ] = False,
    skill: Annotated[
        bool, typer.Option("--skill", help="Print the skill file for agents, and exit.")
    ] = False,
) -> None:
    """Serve the memory and the incidents to an agent, over MCP on stdio."""
    from percept.common.extras import require
    from percept.mcp import skill_text
    from percept.store.state import State

    if skill:
        say(skill_text().rstrip())
        return
    require("mcp", "the MCP server", "mcp", "mcp.server.mcpserver")
    from percept.mcp.server import make_server

    make_server(State.at(state), actor, allow_pixels=allow_pixels, read_only=read_only).run("stdio")
