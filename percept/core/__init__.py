"""The pure core: from observations to incidents, with no I/O, wall clock, thread or randomness."""
