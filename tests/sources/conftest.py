from fractions import Fraction

import av
import numpy as np
import pytest


def _picture(number, size):
    """Draws fixed noise, with a bar on top whose length is the frame's number."""
    width, height = size
    image = np.random.default_rng(0).integers(60, 120, (height, width, 3), np.uint8)
    image[:16] = 0
    image[:16, : 2 * number] = 255
    return image


@pytest.fixture
def number_of():
    """Reads back a frame's number from a picture that `write_video` wrote."""
    return lambda image: round(int((image[8, :, 1] > 128).sum()) / 2)


@pytest.fixture
def write_video(tmp_path):
    """Writes a small video with numbered frames, at `times` in seconds or at a constant rate."""

    def write(
        name,
        count=30,
        *,
        codec="libx264",
        rate=10,
        times=None,
        size=(160, 96),
        pixels="yuv420p",
        prepare=lambda container, stream: None,
        options=None,
    ):
        path = tmp_path / name
        with av.open(f"file:{path}", "w", options=options) as container:
            stream = container.add_stream(codec, rate=rate)
            stream.width, stream.height, stream.pix_fmt = *size, pixels
            stream.codec_context.gop_size = 10
            stream.codec_context.thread_count = 1
            if codec == "libx264":
                stream.options = {"x264-params": "bframes=2:b-adapt=0:scenecut=0"}
            if times:
                stream.codec_context.time_base = Fraction(1, 1000)
            prepare(container, stream)
            for number in range(len(times) if times else count):
                frame = av.VideoFrame.from_ndarray(_picture(number, size), "bgr24")
                frame.pts = round(times[number] * 1000) if times else number
                frame.time_base = Fraction(1, 1000) if times else 1 / Fraction(rate)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    return write
