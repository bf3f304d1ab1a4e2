"""Finds facts by their words or their meaning, and logs what was read."""
