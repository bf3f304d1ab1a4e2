"""Finds the stays, absences and events that a selection means. `occurrences` is the way in."""
