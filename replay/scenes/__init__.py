"""Scripted scenes, drawn and encoded to a video that a watch reads like any other."""

from replay.scenes.script import Scene, load_scene
from replay.scenes.video import render

__all__ = ["Scene", "load_scene", "render"]
