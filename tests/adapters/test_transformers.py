"""avdec.transformers.register() with the real loader and video processors."""

import gc

import numpy as np
import pytest
from support.http_server import serving
from support.reference import DATA, SAMPLES, reference

import avdec

pytestmark = pytest.mark.integration

VIDEO = SAMPLES / "pattern.mkv"


@pytest.fixture
def transformers(register_transformers):
    import transformers

    register_transformers()
    return transformers


@pytest.mark.parametrize("sampling", [{}, {"num_frames": 7}, {"fps": 3}])
def test_load_video_gives_what_its_pyav_backend_gives(transformers, sampling):
    load_video, path = transformers.video_utils.load_video, str(DATA / "h264_open_gop.mp4")
    frames, metadata = load_video(path, backend="avdec", **sampling)
    expected, expected_metadata = load_video(path, backend="pyav", **sampling)
    gc.collect()  # PyAV's threaded objects would hang a later test's forked child that freed them
    assert np.array_equal(frames, expected)
    assert np.array_equal(metadata.frames_indices, expected_metadata.frames_indices)
    for name in "total_num_frames", "fps", "width", "height", "duration":
        assert metadata[name] == expected_metadata[name]


def test_load_video_takes_a_url(transformers):
    with serving(VIDEO.read_bytes()) as server:
        frames, found = transformers.video_utils.load_video(server.url, 4, backend="avdec")
    assert np.array_equal(frames, reference(VIDEO).frames[found.frames_indices])


@pytest.mark.parametrize("name", ["Qwen2VLVideoProcessor", "Qwen3VLVideoProcessor"])
def test_a_processor_gives_for_a_path_what_it_gives_for_the_true_frames(transformers, name):
    processor = getattr(transformers, name)()
    paths = [VIDEO, DATA / "h264_rotated_90.mov"]
    options = {"return_tensors": "pt", "return_metadata": True}
    found = processor(videos=list(map(str, paths)), do_sample_frames=True, fps=2, **options)
    assert [metadata.video_backend for metadata in found["video_metadata"]] == ["avdec"] * 2
    frames = [
        reference(path).frames[np.asarray(metadata.frames_indices)]
        for path, metadata in zip(paths, found["video_metadata"], strict=True)
    ]
    assert [len(video) for video in frames] == [10, 8]
    expected = processor(videos=frames, do_sample_frames=False, **options)
    for key in "pixel_values_videos", "video_grid_thw":
        assert np.array_equal(found[key], expected[key])


def test_a_bad_file_raises_avdecs_error(transformers, tmp_path):
    (path := tmp_path / "bad.mp4").write_text("no video")
    with pytest.raises(avdec.InvalidMediaError, match=r"bad\.mp4"):
        transformers.Qwen2VLVideoProcessor()(videos=[str(path)])
