"""Renders a scene to frames, and encodes them as an MP4 file."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from percept.common.errors import InputError
from percept.common.files import replacing
from replay.scenes.backdrop import Backdrop
from replay.scenes.script import SceneActor, SceneScript
from replay.scenes.sprites import draw

_KEYFRAME_SECONDS = 2
# Incident ids hash the file, so nothing in it may depend on threads, the processor or the date.
_ENCODER = {
    "preset": "superfast",
    "qp": "20",
    "x264-params": "threads=1:cpu-independent=1:bframes=0:scenecut=0:colormatrix=smpte170m",
}
_CONTAINER = {"movflags": "+faststart", "fflags": "+bitexact"}


def frames(scene: SceneScript) -> Iterator[NDArray[np.uint8]]:
    """Yields every frame, in RGB."""
    backdrop = Backdrop(scene)
    for index in range(round(scene.duration * scene.fps)):
        t = index / scene.fps
        picture = backdrop.picture.copy()
        present = [actor for actor in scene.actors.values() if actor.path[0].t <= t <= actor.path[-1].t]
        for actor in sorted(present, key=lambda actor: actor.place(t)[0][1]):
            _add(actor, t, picture, backdrop, scene.horizon)
        yield picture


def _add(actor: SceneActor, t: float, picture: NDArray[np.uint8], backdrop: Backdrop, horizon: float) -> None:
    height, width = picture.shape[:2]
    feet = actor.place(t)[0][1]
    if feet <= horizon:
        return
    sprite = draw(actor, t, scale=(feet - horizon) / (height - horizon))
    colours, alpha = sprite.finish()
    left, right = max(sprite.left, 0), min(sprite.left + alpha.shape[1], width)
    top, bottom = max(sprite.top, 0), min(sprite.top + alpha.shape[0], height)
    if left >= right or top >= bottom:
        return
    region = np.s_[top:bottom, left:right]
    part = np.s_[top - sprite.top : bottom - sprite.top, left - sprite.left : right - sprite.left]
    view = backdrop.clear_view(region, feet)[..., None]
    blended = picture[region] * (1 - alpha[part][..., None] * view) + colours[part] * view
    picture[region] = blended.round().clip(0, 255)


def render(scene: SceneScript, out: Path) -> None:
    """Writes H.264 in MP4, with the same bytes each time. `out` appears whole or not at all."""
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(out, durable=False) as temporary:
            _encode(scene, temporary)
    except OSError as error:
        raise InputError(f"can't write the video: {error.strerror}", file=out) from None


def _encode(scene: SceneScript, file: Path) -> None:
    with av.open(str(file.absolute()), "w", format="mp4", container_options=_CONTAINER) as container:
        options = _ENCODER | {"g": str(_KEYFRAME_SECONDS * scene.fps)}
        stream = container.add_stream("libx264", rate=scene.fps, options=options)
        stream.codec_context.width, stream.codec_context.height = scene.size
        stream.codec_context.pix_fmt = "yuv420p"
        for index, picture in enumerate(frames(scene)):
            planes = np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420), np.uint8)
            frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
