"""What importing avdec costs, and that it lives beside the libraries with their own FFmpeg."""

import os
import subprocess
import sys

import numpy as np
import pytest
from support.peers import link_ffmpeg
from support.reference import DATA, reference

pytestmark = pytest.mark.integration

_IMPORTED = """
import sys
import numpy.typing
before = set(sys.modules)
import avdec
avdec.AVDecoder(sys.argv[1], output="numpy").clip(0, 1, num=2)
added = {name.partition(".")[0] for name in set(sys.modules) - before}
print(*sorted(added - sys.stdlib_module_names))
"""

# Each library is imported where it is first used, and avdec decodes again after each.
_SIDE_BY_SIDE = """
import sys
import numpy as np

folder, video, av1_video, *order = sys.argv[1:]

def with_avdec(path=video):
    import avdec
    return avdec.AVDecoder(path, output="numpy", threads=2).frames(layout="NHWC").data

def with_av():
    import av
    with av.open(video) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]

def with_torchcodec():
    from torchcodec.decoders import VideoDecoder
    return VideoDecoder(video, dimension_order="NHWC")[:].numpy()

def with_decord():
    import decord
    return decord.VideoReader(video)[:].asnumpy()

def with_cv2():
    import cv2
    capture = cv2.VideoCapture(video)
    return [capture.read()[1][..., ::-1] for _ in range(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))]

for number, name in enumerate(order):
    np.save(f"{folder}/{name}.npy", globals()[f"with_{name}"]())
    if "avdec" in sys.modules:
        np.save(f"{folder}/h264-{number}.npy", with_avdec())
        np.save(f"{folder}/av1-{number}.npy", with_avdec(av1_video))
"""


def test_importing_and_decoding_to_numpy_load_no_other_library():
    command = [sys.executable, "-c", _IMPORTED, DATA / "h264_b_pyramid_aac.mp4"]
    assert subprocess.check_output(command, text=True).split() == ["avdec"]


@pytest.mark.parametrize(
    "order",
    ["avdec av torchcodec decord cv2", "cv2 torchcodec decord av avdec", "decord avdec cv2"],
)
def test_avdec_decodes_beside_the_other_decoders(order, tmp_path):
    video, av1_video = DATA / "h264_plain.mp4", DATA / "av1_hidden_frames.mp4"
    command = [sys.executable, "-c", _SIDE_BY_SIDE, tmp_path, video, av1_video, *order.split()]
    subprocess.run(command, env=os.environ | {"LD_LIBRARY_PATH": link_ffmpeg(tmp_path)}, check=True)
    for name in order.split():
        error = np.load(tmp_path / f"{name}.npy").astype(int) - reference(video).frames
        assert np.abs(error).mean() < 2, name  # each converts colours in its own way
    for prefix, source in ("h264", video), ("av1", av1_video):
        decoded = list(tmp_path.glob(f"{prefix}-*.npy"))
        assert len(decoded) == len(order.split()) - order.split().index("avdec")
        assert all(np.array_equal(np.load(path), reference(source).frames) for path in decoded)
