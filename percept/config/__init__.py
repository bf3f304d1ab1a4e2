"""Reading and checking a config, and turning it into a plan for each camera."""

from percept.config.camera import CameraConfig
from percept.config.config import Config, EvidenceConfig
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
