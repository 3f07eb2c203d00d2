"""clip(), random sampling, stream selection and info."""

import io
import json

import numpy as np
import pytest
from support.encoding import encode_video, side_by_side
from support.reference import DATA, reference

import avdec
from avdec import AVDecoder


@pytest.fixture(scope="module")
def video():
    return encode_video("matroska", frames=50, audio="flac", channels=2)  # two seconds


@pytest.mark.parametrize(
    ("start", "choice", "indices", "valid"),
    [
        (0.2, {"num": 4}, [5, 11, 17, 23], 4),
        (0.2, {"fps": 2.5}, [5, 15, 25], 3),
        (1.5, {"num": 4}, [37, 43, 49, 49], 2),
        (1.48, {"num": 2}, [37, 49], 2),
        (7, {"fps": 2}, [49, 49], 0),
    ],
)
def test_shapes_do_not_depend_on_where_the_clip_lies(video, start, choice, indices, valid):
    decoder = AVDecoder(video, output="numpy")
    clip = decoder.clip(start, 1, **choice, sample_rate=16_000, channels=1, layout="NHWC")
    assert clip.video.indices.tolist() == indices
    assert np.array_equal(clip.video.data, reference(video).frames[indices])
    assert clip.video.valid.tolist() == [at < valid for at in range(len(indices))]
    assert clip.audio.data.shape == (1, 16_000)
    assert clip.audio.num_valid == round(16_000 * np.clip(2 - start, 0, 1))
    assert not clip.audio.data[:, clip.audio.num_valid :].any()


@pytest.mark.parametrize("name", ["wav_plain.wav", "h264_plain.mp4"])
def test_the_number_of_samples_is_rounded(name):
    decoder = AVDecoder(DATA / name, output="numpy")
    for duration, count in (0.1007, 101), (0.1003, 100):
        clip = decoder.clip(0, duration, num=1, sample_rate=1000, channels=1)
        assert clip.audio.data.shape == (1, count)


def test_sound_is_on_the_clock_without_a_decode_of_the_whole_picture():
    file = encode_video(
        "matroska", codec="ffv1", milliseconds=range(500, 8500, 40), frames=200, audio="flac"
    )
    fresh, indexed = (AVDecoder(file, output="numpy") for _ in range(2))
    assert indexed.num_frames == 200
    sound = fresh.audio(1, 1.1).data
    assert fresh.stats.packets_decoded < 50
    assert np.array_equal(sound, indexed.audio(1, 1.1).data)
    assert np.array_equal(sound, fresh.audio(72_000, 76_800, unit="samples").data)


def test_missing_streams():
    silent = AVDecoder(DATA / "h264_plain.mp4", output="numpy")
    clip = silent.clip(0, 0.5, num=2, sample_rate=8000)
    assert clip.audio is None
    assert list(clip) == ["video"]
    audio = silent.clip(0, 0.5, num=2, sample_rate=8000, channels=2).audio
    assert (audio.data.shape, audio.num_valid, audio.data.any()) == ((2, 4000), 0, False)
    assert AVDecoder(DATA / "wav_plain.wav", output="numpy").clip(0, 0.5).video is None


@pytest.mark.parametrize(
    ("times", "choice"),
    [((0, 1), {}), ((0, 1), {"num": 2, "fps": 2}), ((0, 0), {"num": 2}), ((-1, 1), {"num": 2})],
)
def test_bad_clips(video, times, choice):
    with pytest.raises(ValueError):
        AVDecoder(video).clip(*times, **choice)


def test_clips_collate_and_pin(video, monkeypatch):
    import torch
    from torch.utils.data._utils.pin_memory import pin_memory

    decoder = AVDecoder(video)
    batch = torch.utils.data.default_collate([decoder.clip(at, 1, num=2) for at in (0, 1.7)])
    assert batch.video.data.shape == (2, 2, 3, 64, 96)
    assert batch.audio.num_valid.tolist() == [48_000, 14_400]
    # Pinning proper needs an accelerator; the walk through the result does not.
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor, *_: torch.zeros_like(tensor))
    pinned = pin_memory(batch)
    assert isinstance(pinned, avdec.Clip)
    assert not pinned.video.data.any()


def test_random_clips_lie_within_the_video_and_follow_their_seed(video):
    decoder = AVDecoder(video, output="numpy")
    runs = [avdec.random_clips(decoder, 0.8, 20, generator=seed, num=2) for seed in (1, 1, 2)]
    first, again, other = ([clip.audio.start for clip in run] for run in runs)
    assert first == again != other
    assert first == sorted(first)
    assert 0 <= first[0] < 0.3 and 0.9 < first[-1] <= 1.2
    assert all(clip.video.valid.all() for clip in runs[0])


def test_random_clips_of_sound_follow_a_torch_generator():
    import torch

    decoder = AVDecoder(DATA / "wav_plain.wav")  # four seconds
    clips = avdec.random_clips(decoder, 1, 5, generator=torch.Generator().manual_seed(3))
    shares = torch.rand(5, dtype=torch.float64, generator=torch.Generator().manual_seed(3))
    assert [clip.audio.start for clip in clips] == pytest.approx(sorted((3 * shares).tolist()))


@pytest.mark.integration
def test_random_clips_follow_the_seeds_of_a_data_loader(video):
    import torch

    class Starts(torch.utils.data.Dataset):
        def __len__(self):
            return 4

        def __getitem__(self, _):
            return avdec.random_clips(decoder, 0.5, num=1)[0].audio.start

    def two_epochs():
        torch.manual_seed(0)
        loader = torch.utils.data.DataLoader(
            Starts(), None, num_workers=2, multiprocessing_context="fork"
        )
        return [*loader, *loader]

    decoder = AVDecoder(video)
    starts = two_epochs()
    assert len(set(starts)) == 8
    assert two_epochs() == starts


def test_random_resized_crop_keeps_its_bounds():
    decoder = AVDecoder(DATA / "h264_rotated_90.mov")  # 96x160 when upright
    generator = np.random.default_rng(0)
    crops = [
        avdec.random_resized_crop(decoder, scale=(0.2, 0.4), generator=generator)
        for _ in range(200)
    ]
    x, y, width, height = np.array(crops).T
    assert x.min() == y.min() == 0 and (x + width).max() == 96 and (y + height).max() == 160
    areas, aspects = width * height / (96 * 160), np.log(width / height)
    assert [areas.min(), areas.max()] == pytest.approx([0.2, 0.4], abs=0.01)
    assert [aspects.min(), aspects.max()] == pytest.approx(np.log([3 / 4, 4 / 3]), abs=0.03)
    assert avdec.random_resized_crop(decoder, scale=(1, 1), ratio=(1, 1), generator=0) == (
        0,
        32,
        96,
        96,
    )


def test_stream_selection():
    parts = [encode_video(size=(64, 48), frames=5), encode_video(frames=9, first_number=50)]
    joined = io.BytesIO(side_by_side(parts, best=1))
    for choice, part in (None, parts[0]), (1, parts[1]), ("best", parts[1]):
        frames = AVDecoder(joined, video_stream=choice, output="numpy").frames(layout="NHWC")
        assert np.array_equal(frames.data, reference(part).frames)
    index = AVDecoder(joined).export_index()
    assert AVDecoder(joined, video_stream=1, index=index).num_frames == 9
    with pytest.raises(avdec.NoStreamError, match="no video stream 2: the file has 2"):
        AVDecoder(joined, video_stream=2).frames()


def test_info():
    video = AVDecoder(DATA / "hevc_hdr_pq.mkv").info.video
    assert (video.codec, video.pixel_format, video.bit_depth) == ("hevc", "yuv420p10le", 10)
    assert (video.color_primaries, video.color_transfer) == ("bt2020", "smpte2084")
    assert (video.rotation, video.mirrored, video.pixel_aspect) == (0, False, 1)
    assert AVDecoder(DATA / "h264_starts_at_10s.mp4").info.start_seconds == 10
    assert AVDecoder(DATA / "h264_plain.mp4").info.streams[0].language is None  # stored as "und"
    info = json.loads(json.dumps(AVDecoder(DATA / "mp3_cover_art.mp3").info.to_dict()))
    assert (info["format"], info["video"], info["audio"]["start"]) == ("mp3", None, 0)
    assert info["size_bytes"] == (DATA / "mp3_cover_art.mp3").stat().st_size
    assert [stream["kind"] for stream in info["streams"]] == ["audio", "cover_art"]
