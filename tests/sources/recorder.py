"""Writes small videos the way recorders do."""

import os
import struct
from datetime import UTC, datetime
from fractions import Fraction

import av
import numpy as np

RATE = 5
T0 = datetime(2025, 3, 9, 23, 59, 50, tzinfo=UTC).timestamp()


def scene(t, visits=(), view=0):
    """A textured yard. In each (start, end) of `visits` a bright thing paces about in it."""
    image = np.random.default_rng(view).integers(20, 160, (12, 20, 1), np.uint8)
    image = image.repeat(8, 0).repeat(8, 1).repeat(3, 2)
    for start, end in visits:
        if start <= t < end:
            x = 10 + round(abs((t - start) * 15 % 200 - 100))
            image[40:80, x : x + 16] = 250
    return image


def write(path, begins=0, seconds=4, *, tag=None, stamp=0, modified=None, noisy=True, **drawn):
    """Writes the scene from `begins` on. `stamp` is the first timestamp, and `tag` the creation time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w") as container:
        if tag is not None:
            container.metadata["creation_time"] = datetime.fromtimestamp(tag, UTC).isoformat()
        stream = container.add_stream("libx264", RATE, options={"preset": "ultrafast", "threads": "1"})
        stream.codec_context.width, stream.codec_context.height = 160, 96
        for number in range(round(seconds * RATE)):
            image = scene(begins + number / RATE, **drawn)
            if noisy:  # No two files of a real camera are the same.
                image[:4, :4] = np.random.default_rng(list(path.name.encode())).integers(0, 255, (4, 4, 1))
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts, frame.time_base = round(stamp * RATE) + number, Fraction(1, RATE)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    if modified is not None:
        os.utime(path, (modified, modified))
    return path


def named(pattern, at, number=0):
    """Fills in a strftime pattern in UTC, with {n} for a counter."""
    return datetime.fromtimestamp(at, UTC).strftime(pattern).format(n=number)


def write_dahua(path, at, seconds=4):
    """Wraps H.264 in DHAV frames, each of which has the recorder's clock to the second."""
    with av.open(str(write(path.with_suffix(".h264"), seconds=seconds))) as raw:
        packets = [(bytes(packet), packet.is_keyframe) for packet in raw.demux() if packet.size]
    path.with_suffix(".h264").unlink()
    with path.open("wb") as file:
        for number, (data, keyframe) in enumerate(packets):
            clock = datetime.fromtimestamp(at + number // RATE, UTC)
            day = (clock.year - 2000) << 9 | clock.month << 5 | clock.day
            date = day << 17 | clock.hour << 12 | clock.minute << 6 | clock.second
            extra = bytes([0x80, 0, 160 // 8, 96 // 8, 0x81, 0, 8, RATE])
            size = 24 + len(extra) + len(data) + 8
            fields = 0xFD if keyframe else 0xFC, number, size, date, number * 1000 // RATE, len(extra)
            file.write(b"DHAV" + struct.pack("<B3xIIIHBx", *fields) + extra + data)
            file.write(b"dhav" + struct.pack("<I", size))
    return path
