"""Finding facts by their words or their meaning, and the log of what was read."""
