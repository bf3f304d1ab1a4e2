import av
import cv2
import numpy as np
import pytest

from percept.sources.decoding.frames import DecodedFrame


@pytest.mark.parametrize("layout", ["yuv420p", "yuvj420p", "yuv422p", "yuv444p", "nv12", "yuv420p10le"])
@pytest.mark.parametrize(("colorspace", "color_range"), [(5, 1), (1, 1), (1, 2)])
def test_a_shrunk_picture_has_the_places_and_colours_of_the_whole(layout, colorspace, color_range):
    patches = np.random.default_rng(0).integers(30, 225, (3, 4, 3), np.uint8)
    picture = av.VideoFrame.from_ndarray(cv2.resize(patches, (642, 362)), "bgr24").reformat(format=layout)
    picture.colorspace, picture.color_range = colorspace, color_range
    frame = DecodedFrame(0.0, 0, picture)
    whole = frame.bgr()
    for longest in (96, 385, 161, 640):
        small = frame.bgr(longest)
        expected = cv2.resize(whole, small.shape[1::-1], interpolation=cv2.INTER_AREA)
        assert small.shape[1] == longest and small.flags.c_contiguous
        assert cv2.absdiff(small, expected).mean() < 2.5 and cv2.absdiff(small, expected).max() < 16


@pytest.mark.parametrize("longest", [96, 200, 384])
def test_shrinking_averages_noise_away(longest):
    planes = np.full((540, 640), 128, np.uint8)
    planes[:360] = np.random.default_rng(0).normal(128, 20, (360, 640))
    frame = DecodedFrame(0.0, 0, av.VideoFrame.from_ndarray(planes, "yuv420p"))
    assert frame.bgr(longest).std() < 1.1 * frame.bgr().std() * longest / 640
