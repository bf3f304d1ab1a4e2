"""Scripted scenes, drawn and encoded to a video that a watch reads like any other."""

from replay.scenes.script import SceneScript, load_scene
from replay.scenes.video import render

__all__ = ["SceneScript", "load_scene", "render"]
