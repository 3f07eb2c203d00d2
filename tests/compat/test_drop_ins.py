"""What the differential tests cannot show: the files and calls at which the real libraries fail."""

import io
import pickle
import threading

import numpy as np
import pytest
import torch
from support.reference import DATA, SAMPLES, reference, video_files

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
        assert np.array_equal(decord.VideoReader(DAMAGED)[:].asnumpy(), expected.data)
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


def test_a_thread_has_the_main_threads_bridge_until_it_chooses():
    reader, types = decord.VideoReader(VIDEO), []

    def read_twice():
        types.append(type(reader[0]))
        decord.bridge.set_bridge("native")
        types.append(type(reader[0]))

    decord.bridge.set_bridge("torch")
    try:
        (thread := threading.Thread(target=read_twice)).start()
        thread.join()
        types.append(type(reader[0]))
    finally:
        decord.bridge.reset_bridge()
    assert types == [torch.Tensor, decord.nd.NDArray, torch.Tensor]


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
        (lambda: VideoDecoder(VIDEO, custom_frame_mappings="{}"), "custom_frame_mappings"),
        (lambda: torchcodec.decoders.Demuxer(VIDEO), "torchcodec.decoders.Demuxer"),
        (lambda: torchcodec.decoders.decode_image(b"", mode="unchanged"), "unchanged"),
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
