"""The tables of `memory.db`. Step n takes it from format n to n + 1, and released steps never change.

Several processes may migrate at once, so each step must be safe to repeat.
"""

from pathlib import Path

MIGRATIONS = tuple(
    Path(__file__).with_name(f"format-{number}.sql").read_text(encoding="utf-8") for number in (1, 2)
)
