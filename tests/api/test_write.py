"""`avdec.write` saves what `frames()` and `audio()` return."""

import copy
import os
import pickle
import resource
import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
import torch
from support.copies import opened, psnr
from support.encoding import draw_frame, encode_video, read_frame_number
from support.flashes import RATE, TIMINGS, flashing_video
from support.sound import remux

import avdec

FRAMES = np.stack([draw_frame(number) for number in range(10)])


@pytest.fixture(scope="module")
def decoder():
    return avdec.AVDecoder(encode_video(frames=10, audio="aac", channels=2))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.mp4"


def written(path):
    return opened(path).frames(layout="NHWC").data


@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "CTHW"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32", "bfloat16"])
@pytest.mark.parametrize("color", ["rgb", "gray"])
def test_every_layout_and_type_gives_the_same_picture(decoder, path, layout, dtype, color):
    avdec.write(path, decoder.frames(layout=layout, dtype=dtype, color=color).data, 25)
    assert psnr(written(path), decoder.frames(layout="NHWC", color=color).data) > 35


@pytest.fixture(scope="module")
def colourful(tmp_path_factory):
    """Seven flat frames. A swap of any two axes or colours shows."""
    path = tmp_path_factory.mktemp("colourful") / "a.mp4"
    levels = np.uint8([(230 - 20 * number, 90, 20 + 10 * number) for number in range(7)])
    avdec.write(path, np.broadcast_to(levels[:, None, None], (7, 16, 32, 3)), 25, crf=5)
    return avdec.AVDecoder(path)


def assert_shows(path, decoder, indices, color="rgb"):
    color = "gray" if color == "gray" else "rgb"
    expected = decoder.frames(indices, layout="NHWC", color=color).data.numpy()
    assert written(path).shape[:3] == expected.shape[:3]
    assert np.abs(written(path).astype(int) - expected).max() < 6


@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "CTHW"])
@pytest.mark.parametrize("color", ["rgb", "bgr", "gray"])
@pytest.mark.parametrize("batch_size", [3, 4])
def test_frames_know_their_layout_and_colours(colourful, path, layout, color, batch_size):
    avdec.write(path, colourful.iter_frames(batch_size, layout=layout, color=color), 25)
    assert_shows(path, colourful, range(7), color)


@pytest.mark.parametrize(
    "passed_on",
    [
        lambda frames: pickle.loads(pickle.dumps(frames)),
        copy.copy,
        copy.deepcopy,
        avdec.Frames,
        torch.utils.data.default_convert,
        lambda frames: avdec.Clip(frames),
    ],
)
def test_copies_of_frames_know_them_too(colourful, path, passed_on):
    frames = passed_on(colourful.frames([0, 3, 6], layout="CTHW", color="bgr", dtype="float16"))
    avdec.write(path, frames, 25)
    assert_shows(path, colourful, [0, 3, 6])


def test_what_frames_know_is_not_among_their_items(colourful):
    assert list(colourful.frames([0])) == ["data", "indices", "seconds", "durations", "valid"]


@pytest.mark.parametrize("layout", ["NCHW", "CTHW"])
@pytest.mark.parametrize(("color", "count"), [("rgb", 1), ("rgb", 3), ("gray", 3)])
def test_an_ambiguous_array_needs_its_layout(colourful, path, layout, color, count):
    data = colourful.frames(range(count), layout=layout, color=color).data
    with pytest.raises(ValueError, match='give layout="NCHW" or layout="CTHW"'):
        avdec.write(path, data, 25)
    avdec.write(path, data, 25, layout=layout)
    assert_shows(path, colourful, range(count), color)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "CTHW"])
@pytest.mark.parametrize("color", ["rgb", "gray"])
@pytest.mark.parametrize("batch_size", [4, 6])
def test_a_short_last_array_has_the_layout_of_those_before(
    colourful, path, layout, color, batch_size
):
    batches = colourful.iter_frames(batch_size, layout=layout, color=color)
    avdec.write(path, (batch.data for batch in batches), 25)
    assert_shows(path, colourful, range(7), color)


@pytest.mark.parametrize(
    ("layout", "color", "count"), [("NHWC", "rgb", 3), ("NHWC", "gray", 3), ("CTHW", "gray", 1)]
)
def test_an_array_with_one_meaning_needs_no_layout(colourful, path, layout, color, count):
    avdec.write(path, colourful.frames(range(count), layout=layout, color=color).data, 25)
    assert_shows(path, colourful, range(count), color)


@pytest.mark.parametrize("layout", ["NCHW", "CTHW"])
def test_frames_made_by_hand_are_counted_by_their_indices(colourful, path, layout):
    frames = colourful.frames([0, 3, 6], layout=layout, color="gray")
    avdec.write(path, avdec.Frames(**frames), 25)
    assert_shows(path, colourful, [0, 3, 6], "gray")


def test_replaced_data_is_taken_as_an_array(colourful, path):
    frames = colourful.frames([0, 3, 6])
    frames.data = frames.data.swapaxes(0, 1)
    with pytest.raises(ValueError, match="give layout"):
        avdec.write(path, frames, 25)
    avdec.write(path, frames, 25, layout="CTHW")
    assert_shows(path, colourful, [0, 3, 6])

    frames = colourful.frames(color="bgr")
    frames["data"] = frames.data.flip(1)
    with pytest.raises(ValueError, match="order of colours is unknown"):
        avdec.write(path, frames, 25)


@pytest.mark.parametrize(
    ("options", "layout", "message"),
    [
        ({"color": "yuv420"}, None, 'color="yuv420" hold the video.s stored YUV'),
        ({"color": "gray", "dtype": "native"}, None, 'dtype="native" hold'),
        ({"dtype": "float32", "mean": 0.1}, None, "undo mean and std"),
        ({"layout": "CTHW"}, "NCHW", "layout is NCHW, but .* decoded as CTHW"),
    ],
)
def test_frames_that_would_show_otherwise_are_refused(colourful, path, options, layout, message):
    with pytest.raises(ValueError, match=message):
        avdec.write(path, colourful.frames([0, 3, 6], **options), 25, layout=layout)


def test_clips_bring_their_sound(path):
    source = opened(flashing_video())
    whole = source.clip(0, 1.6, fps=25)
    avdec.write(path, whole.video, 25, audio=whole.audio)
    expected = opened(path.rename(path.with_stem("expected")))
    for clips in whole, (source.clip(start, 0.8, fps=25) for start in (0, 0.8)):
        avdec.write(path, clips, 25)
        assert np.array_equal(opened(path).frames().data, expected.frames().data)
        assert np.allclose(opened(path).audio().data, expected.audio().data, atol=0.01)
    with pytest.raises(ValueError, match="all have audio"):
        avdec.write(path, [whole, avdec.Clip(whole.video)], 25)


@pytest.mark.parametrize(
    "give",
    [
        lambda decoder: decoder.iter_frames(3),
        lambda decoder: [batch.data.numpy() for batch in decoder.iter_frames(1, layout="NHWC")],
        lambda decoder: iter(decoder.frames().data),
        lambda decoder: (decoder.frames(dtype="float32").data * 1.05).requires_grad_(),
    ],
)
def test_batches_and_single_frames_are_taken_in_order(decoder, path, give):
    avdec.write(path, give(decoder), 25)
    assert list(map(read_frame_number, written(path))) == list(range(10))


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "h264"), ("a.MOV", "h264"), ("a:b.mkv", "av1"), ("a.mp4", "av1")]
)
@pytest.mark.parametrize("size", [(96, 64), (95, 63)])
def test_the_size_is_kept(name, codec, size, tmp_path):
    frames = FRAMES[:, : size[1], : size[0]]
    avdec.write(tmp_path / name, frames, 12.5, codec=codec)
    video = opened(tmp_path / name).info.video
    assert (video.codec, video.width, video.height, video.fps) == (codec, *size, 12.5)
    assert psnr(written(tmp_path / name), frames) > 33


@pytest.mark.parametrize("rate", [Fraction(30000, 1001), Fraction(1, 3), Fraction(240)])
def test_the_rate_is_exact(rate, path):
    avdec.write(path, FRAMES, float(rate))
    with av.open(path) as container:
        assert container.streams.video[0].average_rate == rate
    assert opened(path).info.video.duration == pytest.approx(10 / rate)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("fps", [0.001, 240, 480_000 / 1001, 480, 960])
def test_av1_takes_every_rate(fps, name, tmp_path):
    avdec.write(tmp_path / name, FRAMES, fps, codec="av1")
    decoder = opened(tmp_path / name)
    assert decoder.info.video.header_fps == pytest.approx(fps, rel=1e-4)
    assert np.allclose(decoder.frame_seconds, np.arange(10) / fps, rtol=0, atol=0.00051)
    assert list(map(read_frame_number, written(tmp_path / name))) == list(range(10))


def test_av1_leaves_no_thread_with_real_time_priority(path):
    """SVT-AV1 takes it where it may, which is for root."""
    policies = set()

    def frames():
        for frame in FRAMES:
            policies.update(os.sched_getscheduler(int(t)) for t in os.listdir("/proc/self/task"))
            yield frame[None]

    before = os.sched_getscheduler(0)
    avdec.write(path, frames(), 25, codec="av1")
    assert policies | {os.sched_getscheduler(0)} == {before}


def test_without_x264_the_error_names_the_codec_that_works(path, without_x264):
    with pytest.raises(ValueError, match=r'lacks libx264.*use codec="av1"'):
        avdec.write(path, FRAMES, 25)
    avdec.write(path, FRAMES, 25, codec="av1")
    av.codecs_available.remove("libsvtav1")
    with pytest.raises(ValueError, match="the encoder for h264; install"):
        avdec.write(path, FRAMES, 25)


def test_a_lower_crf_is_better_and_larger(path):
    found = []
    for crf in 5, 35:
        avdec.write(path, FRAMES, 25, crf=crf)
        found.append((psnr(written(path), FRAMES), path.stat().st_size))
    assert found[0][0] > found[1][0] and found[0][1] > found[1][1]


TONE = np.sin(np.arange(16_000, dtype=np.float32) / 9)[None] / 2


@pytest.mark.parametrize(
    "audio",
    [
        TONE,
        torch.from_numpy(TONE[0]).double(),
        (TONE * 32768).astype(np.int16),
        (TONE * 128 + 128).round().astype(np.uint8),
        np.split(TONE, [5, 5, 9000], axis=1),
        avdec.Audio(TONE, 16_000, 7.0, 16_000),
    ],
)
def test_sound_of_every_form_is_the_same(audio, path):
    avdec.write(path, FRAMES, 25, audio=audio, sample_rate=16_000)
    sound = opened(path).audio(0, 1)
    assert sound.sample_rate == 16_000
    assert np.abs(sound.data - TONE).mean() < 0.01


@pytest.mark.parametrize("timing", ["together", "audio-late", "video-late"])
@pytest.mark.parametrize("sample_rate", [RATE, 20_000])
def test_results_keep_their_places_beside_each_other(timing, sample_rate, path):
    source = opened(remux(flashing_video(), "matroska", delay=TIMINGS[timing]))
    sound = source.iter_audio(0.3, sample_rate=sample_rate)
    avdec.write(path, source.iter_frames(start=0.2), 25, audio=sound)
    result = opened(path)
    flash = result.frame_seconds[np.argmax(written(path).mean(axis=(1, 2, 3)) > 128)]
    click = np.argmax(np.abs(result.audio(sample_rate=RATE).data[0]) > 0.4) / RATE
    assert click == pytest.approx(flash, abs=0.003)


@pytest.mark.parametrize(
    ("change", "kind", "message"),
    [
        ({"frames": []}, ValueError, "no frames"),
        ({"frames": FRAMES[:0]}, ValueError, "no frames"),
        ({"frames": "a.mp4"}, TypeError, "frames must be an array"),
        ({"frames": FRAMES[..., 0]}, ValueError, r"RGB or gray.*\(10, 64, 96\)"),
        ({"frames": FRAMES[None]}, ValueError, "RGB or gray"),
        ({"frames": FRAMES.astype(int)}, TypeError, "not int64"),
        ({"frames": FRAMES / 127.5 - 1}, ValueError, "undo mean and std"),
        ({"frames": FRAMES.astype(float)}, ValueError, "divide by 255"),
        ({"frames": FRAMES * np.nan}, ValueError, "from nan"),
        ({"frames": [FRAMES, FRAMES[:, :32]]}, ValueError, "96x64 are followed by one of 96x32"),
        ({"layout": "NCHW"}, ValueError, r"in the layout NCHW, not \(10, 64, 96, 3\)"),
        ({"layout": "HWC"}, ValueError, "layout must be"),
        ({"frames": avdec.Clip()}, ValueError, "all have video"),
        ({"fps": 0}, ValueError, "fps must be positive"),
        ({"fps": 1e12}, ValueError, "fps must be from"),
        ({"codec": "gif"}, ValueError, "codec must be"),
        ({"codec": "av1", "frames": FRAMES[:, :8, :8]}, ValueError, "at least 16 pixels"),
        ({"crf": 99}, ValueError, "crf must be"),
        ({"audio": TONE}, ValueError, "give sample_rate"),
        ({"audio": TONE.T, "sample_rate": 8000}, ValueError, r"\(channels, samples\)"),
        ({"audio": TONE + np.inf, "sample_rate": 8000}, ValueError, "NaN or infinity"),
        ({"audio": avdec.Audio(TONE, 16_000, 0, 0), "sample_rate": 8000}, ValueError, "of 16000"),
    ],
)
def test_a_wrong_argument_leaves_the_old_file(change, kind, message, path):
    path.write_bytes(b"old")
    with pytest.raises(kind, match=message):
        avdec.write(path, **{"frames": FRAMES, "fps": 25} | change)
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"old"]


def test_a_wrong_path_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"a\.gif: the name must end in"):
        avdec.write(tmp_path / "a.gif", FRAMES, 25)
    with pytest.raises(FileNotFoundError, match=r"cannot write to .*nowhere"):
        avdec.write(tmp_path / "nowhere" / "a.mp4", FRAMES, 25)


def test_an_error_of_the_callers_iterator_comes_back_as_it_was(path):
    error = FileNotFoundError("mine")

    def batches():
        yield FRAMES
        raise error

    with pytest.raises(FileNotFoundError) as caught:
        avdec.write(path, batches(), 25)
    assert caught.value is error and not list(path.parent.iterdir())


@pytest.mark.integration
def test_a_file_that_lacks_room_for_its_last_byte_does_not_appear(path):
    script = "import avdec, numpy, sys; avdec.write(sys.argv[1], numpy.zeros((9, 64, 64, 3)), 25)"
    command = [sys.executable, "-B", "-c", script, path]
    subprocess.run(command, check=True)
    limit = (path.stat().st_size - 1,) * 2
    path.unlink()
    result = subprocess.run(
        command,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
    )
    assert "File too large" in result.stderr and not list(path.parent.iterdir())


@pytest.mark.parametrize("is_in_parts", [False, True])
@pytest.mark.parametrize("channels", [6, 7, 8])
def test_every_channel_keeps_its_sound_and_its_place(channels, is_in_parts, path):
    turns = (1000 + 300 * np.arange(channels))[:, None] * np.arange(16_000) / 16_000
    sound = 0.3 * np.sin(2 * np.pi * turns)
    audio = np.split(sound, 4, axis=1) if is_in_parts else sound
    avdec.write(path, FRAMES, 10, audio=audio, sample_rate=16_000)
    errors = np.abs(opened(path).audio(0.1, 0.9).data - sound[:, 1600:-1600])
    assert errors.mean(axis=1).max() < 0.02
