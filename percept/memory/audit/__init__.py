"""Checks site notes against the rules, the config and what the cameras show. It writes nothing."""

from percept.memory.audit.audit import audit_notes

__all__ = ["audit_notes"]
