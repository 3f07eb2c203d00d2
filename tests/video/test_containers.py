"""Containers, edit lists and clocks, against a start-to-end decode."""

import av
import numpy as np
import pytest
from support.cases import cases
from support.encoding import draw_frame, encode_video, read_frame_number
from support.exactness import assert_exact, assert_reads, assert_same_clock, open_decoder
from support.mp4_boxes import with_edits, with_second_description, without_box
from support.odd_streams import PARAMETER_SETS, av1, h264, hevc, mpeg2, mpeg4, open_h264, vp9
from support.reference import DATA, SAMPLES, reference, video_files
from support.streams import CONTAINERS, PERIOD, without_units

STORED = video_files() + video_files(folder=DATA / "variants")
STREAMS = {
    "h264": h264,
    "open_h264": open_h264,
    "hevc": hevc,
    "mpeg2": mpeg2,
    "mpeg4": mpeg4,
    "vp9": vp9,
    "av1": av1,
}


def frame_numbers(decoder):
    return [read_frame_number(picture) for picture in decoder.frames(layout="NHWC").data]


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.name)
def test_stored_file(path):
    assert_exact(path)


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.name)
def test_the_name_does_not_matter(path, tmp_path):
    disguised = tmp_path / ("a.wav" if path.suffix == ".mp4" else "a.mp4")
    disguised.write_bytes(path.read_bytes())
    truth = reference(path)
    with open_decoder(disguised) as decoder:
        assert_same_clock(decoder, truth)
        assert_reads(decoder, [len(truth) - 1, 5], truth)


def test_the_stored_frames_all_differ():
    for path in [*STORED, SAMPLES / "sync.mp4"]:
        frames = reference(path).frames
        assert len({frame.tobytes() for frame in frames}) == len(frames), path.name


@pytest.mark.parametrize("container", [name for name in CONTAINERS if "webm" not in name])
def test_container_layout(container):
    assert_exact(open_h264().mux(container))


EDITS = {
    "cut_mid_gop": [(680, 900)],
    "cut_at_leading_picture": [(440, 1160)],
    "cut_between_frames": [(130, 1010)],
    "cut_before_the_end": [(0, 850)],
    "one_frame": [(720, 40)],
    "past_the_end": [(200, 9000)],
    "pause_then_cut": [(None, 700), (600, 800)],
    "two_parts": [(80, 320), (1000, 480)],
    "two_parts_of_one_gop": [(480, 120), (760, 160)],
    "backwards": [(1000, 400), (120, 400)],
    "repeated": [(200, 600), (200, 600), (0, 200)],
    "pause_between": [(0, 400), (None, 500), (400, 600)],
}


@pytest.mark.parametrize("edits", EDITS)
@pytest.mark.parametrize("codec", ["h264", "open_h264", "hevc", "mpeg4", "vp9", "av1"])
def test_edit_list(codec, edits):
    assert_exact(with_edits(STREAMS[codec]().mux("mp4"), *EDITS[edits]))


def test_an_edit_that_returns_to_a_start_mid_gop():
    file = hevc("open-gop=0", gop=26)[1:].mux("mp4")
    assert_exact(with_edits(file, (387, 1200), (511, 304)))


@pytest.mark.parametrize("start", [-200, 7000])
@cases(h264="mp4 fmp4 mkv ts flv", hevc="mp4", vp9="webm", mpeg2="ps")
def test_late_or_negative_start(codec, container, start):
    assert_exact(STREAMS[codec]().shifted(start).mux(container))


def uneven(frame_number):
    return PERIOD * (frame_number + 3 * (frame_number // 7) + 60 * (frame_number > 25))


@cases(
    h264="mp4 fmp4 mp4_negative_ctts mkv ts flv avi asf",
    hevc="mp4 ts",
    mpeg4="avi mkv",
    vp9="live_webm ivf",
    av1="mp4",
)
def test_variable_rate(codec, container):
    file = STREAMS[codec]().retimed(uneven).mux(container)
    assert_exact(file, reference(file).at_times([uneven(n) for n in range(40)]))


@cases(h264="mp4 mkv ts flv", hevc="mp4 mkv", vp9="webm mp4")
def test_repeated_timestamps(codec, container):
    assert_exact(STREAMS[codec]().retimed(lambda n: PERIOD * (n - (n % 5 == 4))).mux(container))


@cases(h264="mp4 mkv ts")
def test_timestamps_that_disagree_with_the_order_of_frames(codec, container):
    swapped = {17: 18, 18: 17, 30: 27}
    assert_exact(STREAMS[codec]().retimed(lambda n: PERIOD * swapped.get(n, n)).mux(container))


@pytest.mark.parametrize("milliseconds", [-1600, 10_000])
@cases(h264="mp4_no_edits mkv ts flv", hevc="mp4_no_edits", vp9="webm")
def test_one_stray_timestamp_moves_no_other_frame_in_time(codec, container, milliseconds):
    stream = STREAMS[codec]().shifted(4000)
    wrong = stream.changed(
        pts=lambda at, packet: packet.pts + milliseconds * (at == 15),
        dts=lambda _, packet: packet.dts - 2000,
    )
    assert_exact(wrong.mux(container), reference(stream.mux(container)).evenly_timed())


@cases(h264="mp4 mkv flv ts", hevc="mp4 mkv")
def test_decode_times_stored_as_pts(codec, container):
    file = STREAMS[codec]().changed(pts=lambda _, packet: packet.dts).shifted(400).mux(container)
    assert_exact(file, reference(file).evenly_timed())


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_mp4_without_composition_offsets(codec):
    file = without_box(STREAMS[codec]().mux("mp4_no_edits"), b"ctts")
    assert_exact(file, reference(file).evenly_timed())


@cases(h264="ts", hevc="ts", mpeg2="ts ps")
def test_clock_wraps(codec, container):
    file = STREAMS[codec]().shifted(2**33 // 90 - 800).mux(container)
    assert_exact(file, reference(file).evenly_timed())


@pytest.mark.parametrize("second_start", [0, 1600, 30_000])
@cases(h264="ts", open_h264="ts", hevc="ts", mpeg2="ts")
def test_files_joined_end_to_end(codec, container, second_start):
    first, second = STREAMS[codec]().shifted(200), STREAMS[codec](first_number=40).shifted(200)
    file = first.mux(container) + second.shifted(second_start).mux(container)
    times = [n * PERIOD + (n >= 40) * max(second_start - 1600, 0) for n in range(80)]
    assert_exact(file, reference(file).at_times(times))
    assert frame_numbers(open_decoder(file)) == list(range(80))


@cases(h264="ts raw", hevc="raw", mpeg2="ts ps")
def test_a_file_joined_to_itself(codec, container):
    file = STREAMS[codec](frames=30).mux(container) * 3
    assert_exact(file, reference(file).evenly_timed())


@pytest.mark.parametrize("returns", [False, True])
@pytest.mark.parametrize(
    ("make", "changes"),
    [(h264, {"crf": 33}), (h264, {"size": (80, 48)}), (hevc, {"params": "cbqpoffs=8"})],
)
def test_two_sample_descriptions(make, changes, returns):
    first, second = make(frames=24), make(frames=30, first_number=24, **changes)
    joined = first + second + make(frames=24, first_number=54) if returns else first + second
    bare = without_units(joined, PARAMETER_SETS[joined.codec]).mux("mp4")
    file = with_second_description(bare, second.mux("mp4"), range(24, 54))
    assert_exact(file)
    assert frame_numbers(open_decoder(file)) == list(range(len(joined.packets)))


@pytest.mark.parametrize("container", ["mp4", "mkv"])
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_and_mirroring(container, degrees, mirrored):
    file = h264(frames=14).mux(container, rotation=(degrees, mirrored))
    stored = reference(file, rotate=False)
    assert_reads(open_decoder(file, rotate=False), [13, 2], stored)
    assert_reads(open_decoder(file), [13, 2], reference(file))
    assert open_decoder(file).info.video.mirrored == mirrored
    turned = np.rot90(stored.frames, degrees // 90, axes=(1, 2))
    assert np.array_equal(reference(file).frames, turned[:, :, ::-1] if mirrored else turned)


@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts", "avi"])
def test_several_video_streams(container, tmp_path):
    path = tmp_path / "streams"
    with av.open(str(path), "w", format=container) as output:
        streams = [output.add_stream(codec, 25, {"g": "8"}) for codec in ("libx264", "mpeg4")]
        for stream, size in zip(streams, [(96, 64), (64, 48)], strict=True):
            stream.width, stream.height = size
        for number in range(30):
            for at, stream in enumerate(streams):
                picture = draw_frame(100 * at + number, stream.width, stream.height)
                output.mux(stream.encode(av.VideoFrame.from_ndarray(picture.copy(), "rgb24")))
        for stream in streams:
            output.mux(stream.encode(None))
    for at in range(2):
        assert_exact(path, reference(path, at), video_stream=at)
        assert frame_numbers(open_decoder(path, video_stream=at))[0] == 100 * at


@pytest.mark.parametrize(
    ("container", "codec", "audio"),
    [
        ("mp4", "libx264", "aac"),
        ("matroska", "libx265", "flac"),
        ("mpegts", "libx264", "mp2"),
        ("flv", "flv", "aac"),
        ("asf", "wmv2", "mp2"),
        ("ogg", "libvpx", "libopus"),
        ("vob", "mpeg1video", "mp2"),
        ("avi", "libx264", "pcm_s16le"),
    ],
)
def test_video_beside_sound(container, codec, audio):
    assert_exact(encode_video(container, codec=codec, audio=audio))


def test_a_clock_rate_is_not_taken_for_the_frame_rate():
    dv = encode_video("dv", codec="dvvideo", size=(720, 576), frames=3)
    assert open_decoder(dv).info.video.fps == 25
    stamps = [40 * n + n * n % 7 for n in range(50)]
    recording = encode_video("webm", codec="libvpx", frames=50, rate=1000, milliseconds=stamps)
    assert open_decoder(recording).get_video_fps() == pytest.approx(25, abs=0.6)
