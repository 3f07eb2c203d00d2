"""avdec.lhotse.AvdecBackend under the real lhotse."""

import tarfile

import numpy as np
import pytest
from support.reference import DATA, SAMPLES

import avdec

pytestmark = pytest.mark.integration


@pytest.fixture
def lhotse():
    import lhotse

    with lhotse.audio_backend(avdec.lhotse.AvdecBackend()):
        yield lhotse


@pytest.mark.parametrize("name", ["wav_plain.wav", "wav_24bit_extensible.wav"])
@pytest.mark.parametrize("span", [{}, {"offset": 0.31, "duration": 0.5}, {"offset": 1.2345}])
def test_a_recording_is_what_lhotses_own_backend_makes_of_it(lhotse, name, span):
    recording = lhotse.Recording.from_file(DATA / name)
    samples = recording.load_audio(**span)
    with lhotse.audio_backend("LibsndfileBackend"):
        assert recording == lhotse.Recording.from_file(DATA / name)
        assert np.array_equal(samples, recording.load_audio(**span))


@pytest.mark.parametrize(
    "name", ["mp3_vbr_no_header.mp3", "wav_size_zero.wav", "aac_priming.m4a", "aac_adts.aac"]
)
def test_the_samples_are_counted_whatever_the_header_says(lhotse, name):
    expected = avdec.AVDecoder(DATA / name, video_stream=False, output="numpy").audio(None).data
    recording = lhotse.Recording.from_file(DATA / name)
    assert (recording.num_channels, recording.num_samples) == expected.shape
    assert np.array_equal(recording.load_audio(), expected)


def test_a_video_is_described(lhotse):
    video = lhotse.Recording.from_file(SAMPLES / "sync.mp4").video
    assert (video.fps, video.num_frames, video.width, video.height) == (25, 100, 320, 180)


def test_opus_comes_at_the_rate_that_is_forced(lhotse):
    path = DATA / "opus_pre_skip.opus"
    recording = lhotse.Recording.from_file(path, force_opus_sampling_rate=16000)
    expected = avdec.AVDecoder(path, output="numpy").audio(1, 1.5, sample_rate=16000).data
    assert (recording.sampling_rate, recording.num_samples) == (16000, 64000)
    assert np.array_equal(recording.load_audio(offset=1, duration=0.5), expected)


def test_a_member_of_a_tar_and_saving_work_by_the_backends_name(lhotse, tmp_path):
    with tarfile.open(tmp_path / "shard.tar", "w") as archive:
        archive.add(DATA / "wav_plain.wav", "a.wav")
    lhotse.set_current_audio_backend("AvdecBackend")
    samples, rate = lhotse.audio.read_audio(f"{tmp_path}/shard.tar/a.wav")
    lhotse.audio.save_audio(tmp_path / "a.flac", samples, rate)
    expected = avdec.AVDecoder(DATA / "wav_plain.wav", output="numpy").audio(None).data
    assert np.array_equal(lhotse.Recording.from_file(tmp_path / "a.flac").load_audio(), expected)
