"""Keeps the memory small and consistent: digests, conflict resolution, alias discovery and forgetting."""
