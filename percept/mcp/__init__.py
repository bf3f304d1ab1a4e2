"""Serves the memory and the incidents to agents: an MCP server, and a skill file on how to use it."""

from importlib.resources import files


def skill_text() -> str:
    """Return the skill file, which tells an agent when to read and write the memory."""
    return files(__name__).joinpath("SKILL.md").read_text(encoding="utf-8")
