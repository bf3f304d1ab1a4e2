"""Keeping the memory small: digests, aliases and forgetting."""
