"""Turns crops and words into vectors that can be compared."""
