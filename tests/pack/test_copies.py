"""Frame i of a copy is frame i of its source, at the same time."""

import tracemalloc
from fractions import Fraction

import av
import numpy as np
import pytest
from support.copies import copy_of, opened, psnr
from support.encoding import (
    draw_frame,
    encode_video,
    read_frame_number,
    write_lossless,
    write_video,
)
from support.joined_clips import clips_of, join
from support.odd_streams import KINDS, with_large_head
from support.reference import DATA, decode_linearly, reference, video_files

from avdec import DamagedMediaError, pack, write
from avdec._encoding import writer
from avdec.pack import _copy, _recipe


def numbers_in(path):
    return [read_frame_number(f.to_ndarray(format="rgb24")) for f in decode_linearly(path)]


def times_in(path):
    return np.array([frame.time for frame in decode_linearly(path)])


def assert_shows(copy, source, least_psnr, **picture):
    copy, source = opened(copy), opened(source)
    size = {"width": copy.info.video.width, "height": copy.info.video.height}
    wanted, got = source.frames(interpolation="bicubic", **size, **picture).data, copy.frames().data
    assert min(map(psnr, wanted, got)) > least_psnr
    assert np.abs(np.mean(got - wanted.astype(float), axis=(0, 2, 3))).max() < 2.5


@pytest.mark.parametrize("path", video_files(), ids=lambda path: path.name)
def test_every_kind_of_video_keeps_its_frames_and_times(path, tmp_path):
    copy, source = copy_of(path, tmp_path, crf=14), opened(path)
    times = times_in(copy)  # The file's own clock begins with the sound, if that comes first.
    assert times - times[0] == pytest.approx(source.frame_seconds, abs=1e-3)
    lead_seconds = {"h264_fragmented.mp4": 0.08, "vp8_opus_browser.webm": 0.007}.get(path.name, 0)
    assert times[0] == pytest.approx(lead_seconds, abs=1e-3)
    # A GIF's pure colours do not survive 4:2:0.
    assert_shows(copy, path, 20 if path.suffix == ".gif" else 30)
    times = source.frame_seconds
    chosen = [each.frames(seconds=times, width=2, height=2) for each in (source, opened(copy))]
    assert chosen[0].indices.tolist() == chosen[1].indices.tolist()


@pytest.mark.parametrize("codec", ["h264", "av1"])
@pytest.mark.parametrize("count", [1, 2, 3, 16, 17, 18, 34])
def test_an_uneven_video_of_any_length_keeps_its_frames(codec, count, tmp_path):
    milliseconds = np.cumsum([0, *np.random.default_rng(count).integers(5, 900, count - 1)])
    source = write_video(tmp_path / "a.mkv", frames=count, milliseconds=milliseconds.tolist())
    copy = copy_of(source, tmp_path, codec=codec)
    assert numbers_in(copy) == list(range(count))
    assert times_in(copy) == pytest.approx(milliseconds / 1000, abs=1e-5)
    durations = [opened(path).frames([-1]).durations[0] for path in (source, copy)]
    assert durations[0] == pytest.approx(durations[1], abs=1e-3)


def test_a_rate_that_matroska_has_rounded_is_steady_again(tmp_path):
    source = write_video(tmp_path / "a.mkv", frames=40, rate=Fraction(30000, 1001))
    with av.open(copy_of(source, tmp_path)) as copy:
        assert copy.streams.video[0].average_rate == Fraction(30000, 1001)


def test_a_pause_of_hours_is_kept(tmp_path):
    milliseconds = [0, 40, 30_000_000, 30_000_040]
    copy = copy_of(write_video(tmp_path / "a.mkv", frames=4, milliseconds=milliseconds), tmp_path)
    assert opened(copy).frame_seconds * 1000 == pytest.approx(milliseconds)


@pytest.mark.parametrize(
    ("size", "aspect", "short_side", "kept", "square"),
    [
        ((192, 108), "1", 54, (96, 54), (96, 54)),
        ((108, 192), "1", 55, (54, 96), (54, 96)),
        ((96, 64), "1", 256, (96, 64), (96, 64)),
        ((97, 65), "1", 256, (96, 64), (96, 64)),
        ((99, 67), "1", 256, (98, 66), (98, 66)),
        ((96, 64), "4/3", 256, (96, 64), (96, 48)),
        ((96, 64), "4/3", 32, (48, 32), (64, 32)),
        ((96, 64), "1/2", 256, (96, 64), (48, 64)),
        ((340, 256), "1024/765", 256, (340, 256), (340, 192)),
    ],
)
def test_the_stored_proportions_and_the_pixel_aspect_are_kept_unless_pixels_are_to_be_square(
    size, aspect, short_side, kept, square, tmp_path
):
    params = f"sar={Fraction(aspect).numerator}/{Fraction(aspect).denominator}"
    source = tmp_path / "a.mp4"
    write_video(source, frames=3, size=size, pixel_format="yuv444p", params=params)

    def geometry(**settings):
        video = opened(copy_of(source, tmp_path, short_side=short_side, **settings)).info.video
        return video.width, video.height, video.pixel_aspect

    assert geometry() == geometry(codec="av1") == (*kept, float(Fraction(aspect)))
    assert geometry(square_pixels=True) == (*square, 1)


def test_the_pixel_aspect_turns_with_the_picture_and_outlasts_a_change_of_scene(tmp_path):
    pictures = [draw_frame(max(number, 16)) for number in range(40)]
    frames = [av.VideoFrame.from_ndarray(np.array(p)).reformat(format="yuv420p") for p in pictures]
    copy = copy_of(write_lossless(tmp_path, frames, Fraction(4, 3), rotation=90), tmp_path)
    video = opened(copy).info.video
    assert (video.width, video.height, video.pixel_aspect) == (64, 96, 0.75)


def test_a_turned_video_is_stored_upright(tmp_path):
    video = opened(copy_of(DATA / "h264_rotated_90.mov", tmp_path)).info.video
    assert (video.width, video.height, video.rotation) == (96, 160, 0)


def tags_of(path):
    video = opened(path).info.video
    return (
        video.color_matrix,
        video.color_range or "tv",
        video.color_primaries,
        video.color_transfer,
    )


@pytest.mark.parametrize("codec", ["h264", "av1"])
@pytest.mark.parametrize(
    "params",
    [
        "",
        "colormatrix=bt709:fullrange=on",
        "colormatrix=bt470bg:colorprim=bt470bg:transfer=bt470bg",
        "colormatrix=fcc:colorprim=bt470m:transfer=bt470m",
        "colormatrix=smpte240m:colorprim=smpte432:transfer=iec61966-2-1",
        "colormatrix=bt2020nc:colorprim=bt2020:transfer=arib-std-b67",
    ],
)
def test_colour_tags_are_those_of_the_source(params, codec, tmp_path):
    source = write_video(tmp_path / "a.mkv", frames=3, params=params)
    copy = copy_of(source, tmp_path, codec=codec, crf=10)
    assert tags_of(copy) == tags_of(source)
    assert_shows(copy, source, 35)


@pytest.mark.parametrize("pixel_format", ["bgr0", "gray", "yuv422p10le"])
def test_other_pixel_formats_keep_their_colours(pixel_format, tmp_path):
    source = write_video(tmp_path / "a.mkv", codec="ffv1", frames=3, pixel_format=pixel_format)
    assert_shows(copy_of(source, tmp_path, crf=10), source, 33)


@pytest.mark.parametrize("pixel_format", ["gray10le", "gray12le", "gray16le"])
def test_depth_is_refused_but_its_sound_is_not(pixel_format, tmp_path):
    source = tmp_path / "depth.mkv"
    write_video(source, codec="ffv1", frames=3, pixel_format=pixel_format, audio="flac")
    with pytest.raises(ValueError, match=rf"depth\.mkv is gray video of {pixel_format[4:6]} bits"):
        copy_of(source, tmp_path)
    assert copy_of(source, tmp_path, no_video=True).suffix == ".flac"


@pytest.mark.parametrize("formats", ["bt709+plain", "plain+full_bt709+rgb", "full+wide_bt709"])
@pytest.mark.parametrize("encoder", ["libx264", "libx265"])
def test_joined_clips_all_get_the_matrix_and_range_of_the_first(encoder, formats, tmp_path):
    source = tmp_path / "a.mkv"
    source.write_bytes(join(clips_of(encoder, formats)).mux("matroska"))
    assert_shows(copy_of(source, tmp_path, crf=5), source, 28 if "rgb" in formats else 35)


def test_hdr_keeps_its_tags_or_is_tone_mapped(tmp_path):
    source = DATA / "hevc_hdr_pq.mkv"
    assert tags_of(copy_of(source, tmp_path)) == ("bt2020nc", "tv", "bt2020", "smpte2084")
    copy = copy_of(source, tmp_path, tonemap=True, crf=10)
    assert tags_of(copy) == ("bt709", "tv", "bt709", "bt709")
    assert_shows(copy, source, 26, tonemap=True)


def test_tonemap_leaves_other_video_alone(tmp_path):
    source = DATA / "h264_444_full_range_bt709.mp4"
    plain = opened(copy_of(source, tmp_path)).frames().data
    assert np.array_equal(opened(copy_of(source, tmp_path, tonemap=True)).frames().data, plain)


@pytest.mark.parametrize(
    ("cut", "fps", "numbers"),
    [
        ((None, None), 5, [0, 5, 10, 15, 20, 25]),
        ((0.2, 0.4), None, [5, 6, 7, 8, 9]),
        ((0.21, 0.41), None, [5, 6, 7, 8, 9, 10]),
        ((1.1, 99), None, [27, 28, 29]),
        ((0.3, 0.7), 10, [7, 10, 12, 15]),
        ((1.1, None), 50, [27, 28, 28, 29, 29]),
    ],
)
def test_fps_and_cuts_keep_the_frames_on_screen(cut, fps, numbers, tmp_path):
    copy = copy_of(write_video(tmp_path / "a.mp4", frames=30), tmp_path, cut, fps=fps)
    assert numbers_in(copy) == numbers
    assert times_in(copy) == pytest.approx(np.arange(len(numbers)) / (fps or 25))


@pytest.mark.parametrize(
    ("name", "cut", "kind", "cause"),
    [
        ("h264_blank_packet.mp4", (None, None), DamagedMediaError, "frame 49 is damaged"),
        ("h264_truncated.mp4", (None, None), DamagedMediaError, "is truncated: 30%"),
        ("h264_truncated.mp4", (1, 3.9), DamagedMediaError, "is truncated"),
        ("h264_plain.mp4", (60, 70), IndexError, "second 60 is out of range"),
        ("missing.mp4", (None, None), FileNotFoundError, "No such file"),
    ],
)
def test_a_bad_source_fails_with_its_cause_and_leaves_no_file(name, cut, kind, cause, tmp_path):
    with pytest.raises(kind, match=cause) as caught:
        copy_of(DATA / name, tmp_path, cut)
    assert name in str(caught.value) and "on_damage" not in str(caught.value)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize("name", ["h264_blank_packet.mp4", "h264_truncated.mp4"])
def test_a_cut_before_the_damage_is_packed(name, tmp_path):
    assert opened(copy_of(DATA / name, tmp_path, (0, 0.4))).num_frames == 10


def test_a_cut_is_planned_again_if_the_list_of_frames_proves_wrong(tmp_path, unchecked_tables):
    source = tmp_path / "a.mp4"
    source.write_bytes(with_large_head(KINDS["hevc_broken_link"][0]()).mux("mp4"))
    wanted = reference(source).frames
    assert opened(source).num_frames > len(wanted)
    got = opened(copy_of(source, tmp_path, (0, None))).frames(layout="NHWC").data
    assert len(got) == len(wanted) and min(map(psnr, got, wanted)) > 30


def without_last(video, sound):
    return video._replace(pictures=list(video.pictures)[:-1]), sound


def slower(video, sound):
    return video._replace(ticks_per_second=video.ticks_per_second - 100), sound


def cut_short(video, sound):
    return video, sound._replace(chunks=[chunk[:, :-2000] for chunk in sound.chunks])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(without_last, "29 frames instead of 30"), (slower, "shows frame 29"), (cut_short, "audio")],
)
def test_a_wrong_copy_is_not_kept(spoil, cause, tmp_path, monkeypatch):
    source = write_video(tmp_path / "a.mp4", audio="aac")
    good = copy_of(source, tmp_path).read_bytes()

    def write_spoiled(file, video, sound, **options):
        writer.write_streams(file, *spoil(video, sound), **options)

    monkeypatch.setattr(_copy, "write_streams", write_spoiled)
    with pytest.raises(_copy.BadCopyError, match=cause):
        copy_of(source, tmp_path)
    assert (tmp_path / "copy.mp4").read_bytes() == good


def test_a_source_that_changes_on_the_way_is_blamed_and_not_the_disk(tmp_path, monkeypatch):
    source = write_video(tmp_path / "a.mp4", frames=80)
    pictures = _recipe.Recipe._pictures

    def replacing(recipe, decoder):
        for number, picture in enumerate(pictures(recipe, decoder)):
            if number == 5:
                decoder.close()
                source.write_bytes(encode_video(frames=80, first_number=200))
            yield picture

    monkeypatch.setattr(_recipe.Recipe, "_pictures", replacing)
    with pytest.raises(OSError, match=r"the file changed.*a\.mp4"):
        copy_of(source, tmp_path)


def test_memory_does_not_grow_with_the_length(tmp_path):
    def peak_bytes(seconds):
        frames = [draw_frame(n % 8) for n in range(5 * seconds)]
        sound = np.zeros((1, 16_000 * seconds), np.float32)
        options = {"rate": 5, "audio": "flac", "sound": sound, "sample_rate": 16_000}
        source = write_video(tmp_path / "a.mkv", frames=frames, **options)
        tracemalloc.start()
        try:
            copy_of(source, tmp_path, crf=30)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # The longer one has 5.5 MB of pictures and 7.7 MB of samples.
    assert peak_bytes(120) < peak_bytes(20) + 500_000


def test_av1_takes_a_slow_motion_video(tmp_path, out):
    write(tmp_path / "a.mp4", np.zeros((8, 64, 64, 3), np.uint8), 480)
    assert pack.run(tmp_path / "a.mp4", out, codec="av1", num_workers=1).done == 1
    assert opened(out / "a.mp4").info.video.fps == 480
