"""The recall guard, which stops an agent's draft that states a fact without a recent read of the memory."""

from percept.memory.guard.recall import GuardDecision, GuardReason, RecallGuard
from percept.memory.language.assertions import assertions_in

__all__ = ["GuardDecision", "GuardReason", "RecallGuard", "assertions_in"]
