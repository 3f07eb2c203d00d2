"""What the differential tests cannot show: the files and calls at which the real libraries fail."""

import io
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from support.reference import DATA, SAMPLES, reference, video_files
from support.sound import encode_audio

from avdec import AVDecoder
from avdec.compat import decord, torchcodec
from avdec.compat.torchcodec.decoders import AudioDecoder, VideoDecoder

VIDEO = SAMPLES / "sync.mp4"
DAMAGED = DATA / "h264_blank_packet.mp4"
each_video = pytest.mark.parametrize("path", video_files(), ids=lambda path: path.name)


def scattered(count):
    return [count - 1, 0, count // 2, count // 2 - 1, 1, 1, count // 3]


@each_video
def test_decord_gives_the_frames_of_a_start_to_end_decode(path):
    expected, reader = reference(path), decord.VideoReader(path)
    indices = scattered(len(expected))
    assert len(reader) == len(expected)
    assert all(map(expected.matches, reader.get_batch(indices).asnumpy(), indices))
    for index in indices:
        reader.seek(index)
        assert expected.matches(reader.next().asnumpy(), index)
    seconds = reader.get_frame_timestamp(range(len(reader)))
    assert np.allclose(seconds[:, 0], AVDecoder(path).frame_seconds)
    assert np.array_equal(seconds[1:, 0], seconds[:-1, 1])


@each_video
@pytest.mark.parametrize("seek_mode", ["exact", "approximate"])
def test_torchcodec_gives_the_frames_of_a_start_to_end_decode(path, seek_mode):
    expected = reference(path)
    decoder = VideoDecoder(path, dimension_order="NHWC", seek_mode=seek_mode)
    indices = scattered(len(expected))
    batch = decoder.get_frames_at(indices)
    assert len(decoder) == len(expected)
    assert all(map(expected.matches, batch.data.numpy(), indices))
    assert torch.equal(
        decoder.get_frames_played_at(batch.pts_seconds).pts_seconds, batch.pts_seconds
    )


@pytest.mark.parametrize(
    "name",
    ["opus_pre_skip.opus", "vorbis_overlap.ogg", "mp3_gapless.mp3", "mpeg2_program_stream.mpg"],
)
def test_both_give_avdecs_samples(name):
    expected = AVDecoder(DATA / name, video_stream=False).audio(None).data
    assert np.array_equal(decord.AudioReader(DATA / name, mono=False)[:].asnumpy(), expected)
    decoder = AudioDecoder(DATA / name)
    whole = decoder.get_all_samples()
    assert torch.equal(whole.data, expected)
    start = whole.pts_seconds + 50_000 / whole.sample_rate
    part = decoder.get_samples_played_in_range(start, start + 1)
    assert torch.allclose(part.data, expected[:, 50_000 : 50_000 + whole.sample_rate], atol=2e-3)


@pytest.mark.parametrize("name", ["h264_variable_rate.mp4", "gif_uneven_delays.gif"])
def test_approximate_mode_gives_the_true_rate_where_the_frames_are_uneven(name):
    metadata = VideoDecoder(DATA / name, seek_mode="approximate").metadata
    assert metadata.average_fps_from_header == 50
    assert metadata.average_fps == metadata.num_frames / metadata.duration_seconds < 20


def test_decords_seek_decodes_nothing():
    reader = decord.VideoReader(VIDEO)
    before = reader._decoder.stats
    reader.seek(0), reader.seek_accurate(70), reader.skip_frames(5)
    assert reader._decoder.stats == before


def test_decord_stands_the_last_good_frame_in_up_to_fault_tol():
    expected = AVDecoder(DAMAGED, on_damage="previous").frames(layout="NHWC")
    assert not expected.valid.all()
    with pytest.warns(RuntimeWarning, match="h264_blank_packet.mp4.* damaged"):
        assert np.array_equal(decord.VideoReader(DAMAGED, fault_tol=-1)[:].asnumpy(), expected.data)
    with pytest.raises(decord.DECORDError, match=r"h264_blank_packet\.mp4.* damaged"):
        decord.VideoReader(DAMAGED)[:]
    with pytest.raises(decord.DECORDLimitReachedError, match=r"h264_blank_packet\.mp4"):
        decord.VideoReader(DAMAGED, fault_tol=0)[:]


def test_torchcodec_raises_for_the_damaged_frames_of_a_loop_and_no_others():
    expected = AVDecoder(DAMAGED, on_damage="previous").frames()
    decoder = VideoDecoder(DAMAGED)
    assert expected.valid[:16].all() and not expected.valid.all()
    for index, is_valid in enumerate(expected.valid):
        if is_valid:
            assert torch.equal(decoder[index], expected.data[index])
        else:
            with pytest.raises(RuntimeError, match=r"h264_blank_packet\.mp4"):
                decoder[index]


def test_a_loop_gives_each_frame_afresh_whatever_was_done_to_the_others():
    expected, decoder = reference(VIDEO), VideoDecoder(VIDEO, dimension_order="NHWC")
    for index in *range(45), 44, 46, 45, *range(-60, 0), *range(100):
        frame = decoder.get_frame_at(index)
        assert expected.matches(frame.data.numpy(), index)
        assert frame.pts_seconds == pytest.approx(expected.seconds[index])
        frame.data.zero_()
    assert len(list(decoder)) == 100


def test_threads_that_share_a_reader_get_the_frames_that_they_ask_for():
    reader, barrier = decord.VideoReader(VIDEO), threading.Barrier(2, timeout=60)
    read_next = reader.next

    def next_once_both_have_asked():
        barrier.wait()
        return read_next()

    reader.next = next_once_both_have_asked
    with ThreadPoolExecutor(2) as pool:
        frames = [frame.asnumpy() for frame in pool.map(reader.__getitem__, [7, 60])]
    assert all(map(reference(VIDEO).matches, frames, [7, 60]))


def test_every_frame_leaves_where_datasets_3_converts_it(monkeypatch):
    """It turns the module's bridge off, and applies its own to `next` and `get_batch`."""
    monkeypatch.setattr(decord.video_reader, "bridge_out", lambda array: array)
    reader = decord.VideoReader(VIDEO)
    for name in "next", "get_batch":
        read = getattr(reader, name)
        setattr(reader, name, lambda *given, read=read: decord.bridge.to_torch(read(*given)))
    with decord.bridge.use_torch():
        frames = [reader[5], reader.next(), *reader[7:9], *reader.get_batch([9])]
    assert all(map(reference(VIDEO).matches, (frame.numpy() for frame in frames), range(5, 10)))


def test_a_range_that_ends_within_the_first_sample_of_late_sound_is_empty():
    options = {"output_ts_offset": "0.5"}
    decoder = AudioDecoder(encode_audio("flac", "matroska", seconds=1, container_options=options))
    assert decoder.get_samples_played_in_range(0, 0.5 + 1e-6).data.shape == (2, 0)
    with pytest.raises(RuntimeError, match="no audio"):
        decoder.get_samples_played_in_range(0, 0.4)


def test_a_later_layout_is_mixed_by_its_own_speakers():
    parts = [encode_audio("ac3", "ac3", seconds=0.5, layout=each) for each in ("3.0", "3.0(back)")]
    first, second, joined = (
        AudioDecoder(data, num_channels=1).get_all_samples().data[0]
        for data in (*parts, b"".join(parts))
    )
    assert torch.allclose(joined[: len(first)], first, atol=0.01)
    assert (joined[-9000:] - second[-9000:]).abs().mean() < 0.02  # AC-3's dither is random
    assert (joined[-9000:] - first[-9000:]).abs().mean() > 0.1


def test_mappings_of_other_frames_are_refused():
    with pytest.raises(ValueError, match="lists 1 frames, but there are 100"):
        VideoDecoder(VIDEO, custom_frame_mappings='{"frames": [{}]}')


def test_decord_outlives_its_file_object():
    with open(VIDEO, "rb") as file:
        reader = decord.VideoReader(file)
    assert reference(VIDEO).matches(reader[70].asnumpy(), 70)


def test_readers_can_be_pickled_after_use():
    reader, decoder = decord.VideoReader(VIDEO), VideoDecoder(VIDEO, dimension_order="NHWC")
    reader[40], decoder[40]
    reader, decoder = pickle.loads(pickle.dumps([reader, decoder]))
    assert reference(VIDEO).matches(reader.next().asnumpy(), 41)
    assert reference(VIDEO).matches(decoder[41].numpy(), 41)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: decord.VideoLoader([VIDEO]), "decord.VideoLoader"),
        (lambda: decord.bridge.set_bridge("tensorflow"), "tensorflow"),
        (lambda: decord.bridge.use_mxnet(), "decord.bridge.use_mxnet"),
        (lambda: torchcodec.decoders.Demuxer(VIDEO), "torchcodec.decoders.Demuxer"),
        (lambda: torchcodec.encoders.VideoEncoder(), "torchcodec.encoders.VideoEncoder"),
        (
            lambda: torchcodec.encoders.AudioEncoder(torch.zeros(9), sample_rate=8000).to_file_like(
                io.BytesIO(), "mp3"
            ),
            "mp3",
        ),
    ],
)
def test_what_is_not_supported_is_named(call, name):
    with pytest.raises(NotImplementedError, match=name):
        call()
