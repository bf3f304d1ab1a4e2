"""Sets how large a config may be. The table in docs/config.md states these limits."""

FILE_BYTES = 2_000_000
VALUES = 200_000
"""Values are counted with every alias expanded, which stops an alias bomb."""
ALIASES = 1_000
DEPTH = 20
CAMERAS = 2_000
GOALS = 1_000
SHAPES = 100
"""This holds for each kind on one camera: zones, lines and ignored areas."""
POINTS = 200
NAME_LENGTH = 100
