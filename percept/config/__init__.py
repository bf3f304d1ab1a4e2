"""Reads and checks a config, and turns it into a plan for each camera.

`loader` is the way in. It has `syntax` parse the text into a `document` tree, and validates that as a
`config.Config`, whose sections are in `camera`, `goal`, `notify`, `judge` and `inference`. `editing` saves
changes back into the user's file.
"""

from percept.config.camera import CameraConfig
from percept.config.config import Config
from percept.config.evidence import EvidenceConfig
from percept.config.goal import GoalConfig
from percept.config.loader import config_for_source, is_config, load_config, parse_config

__all__ = [
    "CameraConfig",
    "Config",
    "EvidenceConfig",
    "GoalConfig",
    "config_for_source",
    "is_config",
    "load_config",
    "parse_config",
]
