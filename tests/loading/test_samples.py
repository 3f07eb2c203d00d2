"""A sample is what torch makes of `frames()`."""

import os
import pickle

import pytest
import torch
from support.clip_folder import SMALL, assert_same
from support.encoding import write_video
from support.reference import DATA, SAMPLES
from torch.nn.functional import interpolate

import avdec
from avdec.data import ClipDataset

PRECISE = {"precise": True, "width": 32, "height": 32}


def whole_frames(sample, indices=None):
    indices = sample["indices"] if indices is None else indices
    return avdec.AVDecoder(sample["path"]).frames(indices)


def resized(data, width, height):
    return interpolate(data.float(), (height, width), mode="bilinear", antialias=True)


def is_close(video, wanted):
    return video.shape == wanted.shape and (video - wanted).abs().max() <= 1


def in_epochs(dataset, count, row=0):
    for epoch in range(count):
        dataset.set_epoch(epoch)
        yield dataset[row]


def test_a_normalised_central_clip(videos):
    picture = {"dtype": "float32", "mean": (0.4, 0.5, 0.6), "std": 0.25, "layout": "CTHW"}
    dataset = ClipDataset(videos, num=4, stride=3, **PRECISE, **picture)
    assert len(dataset) == len(list(dataset)) == 10
    sample = dataset[-3]
    assert list(sample) == ["video", "indices", "seconds", "valid", "path", "index", "label"]
    assert (sample["path"], sample["index"], sample["label"]) == (str(videos / "odd/5.mp4"), 7, 1)
    frames = whole_frames(sample)
    wanted = resized(frames.data[..., 16:80], 32, 32).transpose(0, 1) / 255
    wanted = (wanted - torch.tensor([0.4, 0.5, 0.6])[:, None, None, None]) / 0.25
    torch.testing.assert_close(sample["video"], wanted, atol=4 / 255, rtol=0)
    assert sample["video"].is_contiguous()
    assert sample["indices"].diff().tolist() == [3] * 3 and sample["valid"].all()
    assert torch.equal(sample["seconds"], frames.seconds)


@pytest.mark.parametrize(("timing", "last"), [({"stride": 12}, 3), ({"fps": 25 / 12}, 3), ({}, 0)])
def test_every_start_that_fits_is_drawn(videos, timing, last):
    samples = list(in_epochs(ClipDataset(videos, num=4, **timing, **SMALL), 40))
    assert {sample["indices"][0].item() for sample in samples} == set(range(last + 1))
    assert all(sample["valid"].all() for sample in samples)
    if not timing:
        assert samples[0]["indices"].tolist() == [0, 13, 26, 39]


def test_a_rate_follows_the_times_of_the_frames():
    path = DATA / "h264_variable_rate.mp4"
    for sample in in_epochs(ClipDataset([path], num=5, fps=7), 5):
        clip = avdec.AVDecoder(path).clip(sample["seconds"][0].item(), num=5, fps=7).video
        assert torch.equal(sample["indices"], clip.indices) and torch.equal(
            sample["video"], clip.data
        )


@pytest.mark.parametrize(
    ("timing", "indices", "valid"),
    [
        ({"stride": 2}, [0, 2, 2, 2], 2),
        ({"fps": 12.5}, [0, 2, 2, 2], 2),
        ({}, [0, 1, 2, 2], 3),
    ],
)
def test_a_short_video_repeats_its_last_frame(timing, indices, valid, tmp_path):
    sample = ClipDataset(write_video(tmp_path / "a.mp4", frames=3), num=4, **timing)[0]
    assert sample["indices"].tolist() == indices
    assert sample["valid"].tolist() == [True] * valid + [False] * (4 - valid)
    assert torch.equal(sample["video"], whole_frames(sample).data)


@pytest.mark.parametrize(("short_side", "side"), [(None, 64), (64, 32)])
def test_random_crops_and_flips(videos, short_side, side):
    dataset = ClipDataset(videos, num=1, crop="random", flip=0.5, short_side=short_side, **PRECISE)
    whole = whole_frames(dataset[0]).data
    places = [(x, y) for x in range(97 - side) for y in range(65 - side)]
    crops = torch.cat([resized(whole[..., y : y + side, x : x + side], 32, 32) for x, y in places])
    found = []
    for sample in in_epochs(dataset, 20):
        for flipped in False, True:
            errors = (crops - sample["video"].flip([3] * flipped)).abs().amax(dim=(1, 2, 3))
            if errors.min() <= 1:
                found.append((places[errors.argmin()], flipped))
    assert len(found) == 20 and len(set(found)) > 12
    assert 4 < sum(flipped for _, flipped in found) < 16


@pytest.fixture
def resized_crops(monkeypatch):
    crops, draw = [], avdec.data._framing.draw_resized_crop

    def noted(*arguments):
        crops.append(draw(*arguments))
        return crops[-1]

    monkeypatch.setattr("avdec.data._framing.draw_resized_crop", noted)
    return crops


def test_random_resized_crops(videos, resized_crops):
    dataset = ClipDataset(videos, num=2, crop="random_resized", flip=1, **PRECISE)
    for sample in in_epochs(dataset, 6):
        x, y, width, height = resized_crops[-1]
        part = whole_frames(sample).data[..., y : y + height, x : x + width]
        assert is_close(sample["video"], resized(part, 32, 32).flip(3))
    assert len(set(resized_crops)) == 6


def test_the_ranges_of_random_resized_crops(videos, resized_crops):
    ranges = {"crop_scale": (0.2, 0.3), "crop_ratio": (0.5, 0.6)}
    ClipDataset(videos, num=1, repeats=(1, 40), crop="random_resized", **ranges, **SMALL)[0]
    assert len(set(resized_crops)) > 30
    for _, _, width, height in resized_crops:
        assert 0.19 < width * height / (96 * 64) < 0.31 and 0.48 < width / height < 0.62


@pytest.mark.parametrize("timing", [{"stride": 2}, {"fps": 10}, {"jitter": True}, {}], ids=str)
@pytest.mark.parametrize(
    "picture",
    [
        {},
        {"layout": "CTHW", "dtype": "bfloat16", "mean": 0.4, "std": 0.2},
        {"layout": "NHWC", "color": "bgr"},
        {"color": "yuv420"},
        {"color": "gray", "dtype": "uint16", "layout": "CTHW"},
    ],
    ids=str,
)
def test_each_repeat_is_exactly_what_frames_gives(videos, resized_crops, timing, picture):
    options = {"repeats": (3, 2), "crop": "random_resized", "flip": 0.5, "sample_rate": 8000}
    sample = ClipDataset(videos, num=4, **timing, **options, **SMALL, **picture)[3]
    indices, decoder = sample["indices"], avdec.AVDecoder(sample["path"])
    assert indices.shape == sample["valid"].shape == (6, 4) and sample["video"].is_contiguous()
    assert indices[::2].equal(indices[1::2]) and len(indices.unique(dim=0)) > 1
    assert len(set(resized_crops)) == 6
    flips = set()
    for view, crop in enumerate(resized_crops):
        for flip in False, True:
            frames = decoder.frames(indices[view], crop=crop, flip=flip, **SMALL, **picture)
            if frames.data.equal(sample["video"][view]):
                flips.add((view, flip))
        assert sample["seconds"][view].equal(frames.seconds)
        start, length = frames.seconds[0].item(), sample["audio"].shape[-1]
        sound = decoder.audio(start, start + length / 8000, sample_rate=8000, channels=1, pad=True)
        assert sample["audio"][view].equal(sound.data)
        assert sample["audio_length"][view] == sound.num_valid
    assert {view for view, _ in flips} == set(range(6)) and len({flip for _, flip in flips}) == 2


def test_repeats_of_one_picture_and_of_damage():
    path, options = DATA / "h264_blank_packet.mp4", {"on_damage": "previous"}
    dataset = ClipDataset(path, num=20, stride=2, repeats=(6, 2), decoder_options=options)
    sample = dataset[0]
    wanted = avdec.AVDecoder(path, **options).frames(sample["indices"].flatten())
    assert sample["video"].flatten(0, 1).equal(wanted.data)
    assert sample["valid"].flatten().equal(wanted.valid) and not wanted.valid.all()


def test_repeats_on_several_decoder_threads(videos):
    options = {"num": 8, "stride": 2, "repeats": (4, 3), "crop": "random_resized", **SMALL}
    one, three = (ClipDataset(videos, **options, decoder_options={"threads": n}) for n in (1, 3))
    assert_same(list(one), list(three))


def test_jitter_takes_any_frame_of_each_segment(videos):
    indices = ClipDataset(videos, num=6, jitter=True, repeats=(150, 1), **SMALL)[0]["indices"]
    segments = [column.unique().tolist() for column in indices.T]
    assert [frame for segment in segments for frame in segment] == list(range(40))
    assert {len(segment) for segment in segments} == {6, 7}
    assert len(indices.diff().unique(dim=0)) > 100


@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "CTHW"])
def test_each_repeat_is_augmented_on_its_own_before_it_is_normalised(videos, layout):
    options = {"num": 3, "repeats": (1, 4), "layout": layout, **SMALL}
    plain = ClipDataset(videos, **options)[0]["video"].float()
    darker = [avdec.data.ColorJitter(brightness=(0.3, 0.9))]
    floats = {"dtype": "float32", "mean": 0.5, "std": 0.25}
    levels = (ClipDataset(videos, augment=darker, **options, **floats)[0]["video"] / 4 + 0.5) * 255
    factors = (levels + 0.5).mean(dim=(1, 2, 3, 4)) / plain.mean()
    assert (levels - plain * factors.view(4, 1, 1, 1, 1)).abs().max() < 2
    assert len(factors.round(decimals=2).unique()) == 4 and factors.max() < 0.91


def test_a_transform_gives_the_sample_and_has_random_numbers_of_its_own(videos):
    def transform(sample, generator):
        return sample["video"][:, 0], torch.rand(1, generator=generator).item()

    dataset, plain = (
        ClipDataset(videos, num=2, stride=1, transform=each, **SMALL) for each in (transform, None)
    )
    items = [dataset[row] for row in (0, 0, 1)]
    assert_same([video for video, _ in items], [plain[row]["video"][:, 0] for row in (0, 0, 1)])
    assert len({number for _, number in items}) == 3
    dataset.set_epoch(0)
    assert dataset[0][1] == items[0][1]


def test_a_transforms_errors_are_not_taken_for_bad_files(videos):
    with pytest.raises(FileNotFoundError, match="caption"):
        ClipDataset(videos, num=1, transform=lambda sample, _: os.stat("no caption"))[0]
    with pytest.raises(TypeError, match="must return the sample"):
        ClipDataset(videos, num=1, transform=lambda sample, _: None)[0]


@pytest.mark.parametrize(
    "picture",
    [
        {"fit": "contain", "width": 20, "height": 20},
        {"short_side": 20},
        {"color": "yuv420"},
        {"color": "gray", "dtype": "native", "layout": "NHWC"},
        {"dtype": torch.bfloat16},
    ],
    ids=str,
)
def test_other_keywords_mean_what_they_do_in_frames(videos, picture):
    sample = ClipDataset(videos, num=3, **picture)[0]
    assert_same(sample["video"], avdec.AVDecoder(sample["path"]).frames(num=3, **picture).data)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "CTHW"])
def test_views_are_evenly_placed_and_not_random(videos, layout):
    options = {"sample_rate": 8000, "layout": layout}
    dataset = ClipDataset(videos, num=4, stride=2, views=(3, 3), **PRECISE, **options)
    first, second = in_epochs(dataset, 2)
    assert_same(first, second)
    assert first["indices"][:, 0].tolist() == [0] * 3 + [17] * 3 + [33] * 3
    assert first["audio"].shape == (9, 1, 2560) and first["valid"].shape == (9, 4)
    axes = {"NCHW": (0, 1, 2, 3), "NHWC": (0, 2, 3, 1), "CTHW": (1, 0, 2, 3)}[layout]
    for view, x in enumerate([0, 8, 16] * 3):
        whole = resized(whole_frames(first, first["indices"][view]).data, 48, 32)
        assert is_close(first["video"][view], whole[..., x : x + 32].permute(axes))


def test_views_of_a_tall_video_of_one_crop_and_of_spread_frames(tmp_path):
    path = write_video(tmp_path / "tall.mp4", size=(64, 96), frames=40)
    sample = ClipDataset(path, num=4, views=(2, 2), **PRECISE)[0]
    assert sample["indices"][::2].tolist() == [[0, 10, 20, 30], [9, 19, 29, 39]]
    whole = resized(whole_frames(sample, sample["indices"][1]).data, 32, 48)
    assert is_close(sample["video"][1], whole[..., 16:, :])
    middle = ClipDataset(path, num=4, fps=25, views=(1, 1), **PRECISE)[0]
    assert middle["indices"].tolist() == [[18, 19, 20, 21]]
    central = whole_frames(middle, middle["indices"][0]).data[..., 16:80, :]
    assert is_close(middle["video"][0], resized(central, 32, 32))


@pytest.mark.parametrize("kind", ["views", "repeats"])
def test_several_clips_decode_each_frame_once(videos, monkeypatch, kind):
    decoded = []
    monkeypatch.setattr(avdec.AVDecoder, "close", lambda d: decoded.append(d.stats.packets_decoded))
    sample = ClipDataset(videos, num=30, stride=1, **{kind: (4, 3)}, **PRECISE)[0]
    assert len(sample["indices"].unique()) <= decoded[0] <= 40


def test_nothing_is_decoded_for_a_next_request(tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.mp4", frames=17, gop=17, b_frames=15, params="b-pyramid=none")
    decoded = []
    monkeypatch.setattr(avdec.AVDecoder, "close", lambda d: decoded.append(d.stats.packets_decoded))
    assert ClipDataset(path, num=2, stride=2, views=(1, 1))[0]["indices"].tolist() == [[7, 9]]
    assert decoded == [4]


@pytest.mark.parametrize(
    ("timing", "seconds"), [({"fps": 10}, 0.4), ({"stride": 5}, 0.8), ({}, 1.6)]
)
def test_the_sound_begins_with_the_first_frame(videos, timing, seconds):
    for sample in in_epochs(
        ClipDataset(videos, num=4, sample_rate=16_000, channels=2, **timing), 3
    ):
        whole = avdec.AVDecoder(sample["path"]).audio(
            0, 3, sample_rate=16_000, channels=2, pad=True
        )
        first = round(sample["seconds"][0].item() * 16_000)
        assert torch.equal(sample["audio"], whole.data[:, first : first + round(seconds * 16_000)])


def test_files_with_any_sound_or_none_give_one_shape():
    dataset = ClipDataset(sorted(SAMPLES.rglob("*.*")), num=25, fps=25, sample_rate=8000, **SMALL)
    assert [sample["audio"].shape for sample in dataset] == [(1, 8000)] * 4
    assert [bool(sample["audio"].any()) for sample in dataset] == [True, False, True, True]
    assert [sample["audio_length"] for sample in dataset][:2] == [8000, 0]


@pytest.mark.parametrize("timing", [{"stride": 2}, {"fps": 12.5}, {}])
def test_nothing_is_taken_from_outside_a_rows_times(videos, timing, tmp_path):
    rows = [f"{videos / 'even/0.mp4'},{times}" for times in ("0.4,0.8", "0.4,0.52", "1.2,")]
    (tmp_path / "list.csv").write_text("\n".join(["path,video_start,video_end", *rows]))
    dataset = ClipDataset(tmp_path / "list.csv", num=4, sample_rate=8000, **timing, **SMALL)
    for row, (first, last) in enumerate([(10, 19), (10, 12), (30, 39)]):
        seen = torch.cat([sample["indices"] for sample in in_epochs(dataset, 25, row)])
        assert (seen.min(), seen.max()) == (first, last)
    short = dataset[1]
    assert short["valid"].sum() == (2 if timing else 3)
    assert short["audio"][0, 950:960].all() and not short["audio"][0, 961:].any()
    assert short["audio_length"] in (960, 961)


def test_a_sample_follows_from_the_seed_the_epoch_and_the_row(videos):
    def draw(seed=0, epoch=0, rows=range(10)):
        dataset = ClipDataset(videos, num=2, stride=1, crop="random_resized", seed=seed, **SMALL)
        dataset.set_epoch(epoch)
        dataset = pickle.loads(pickle.dumps(dataset))
        torch.seed()
        return [dataset[row] for row in rows]

    def starts(samples):
        return [sample["indices"][0].item() for sample in samples]

    assert_same(draw(3, 5), draw(3, 5, range(9, -1, -1))[::-1])
    drawn = [starts(draw()), starts(draw(seed=1)), starts(draw(epoch=1)), starts(draw(seed=2**70))]
    assert len({tuple(each) for each in drawn}) == 4 and len(set(drawn[0])) > 5


def test_sound_alone_and_a_start_beyond_the_end_are_bad_files(videos, tmp_path):
    rows = f"path,video_start\n{DATA / 'wav_plain.wav'},\n{videos / 'even/0.mp4'},9"
    (tmp_path / "list.csv").write_text(rows)
    dataset = ClipDataset(tmp_path / "list.csv", num=2, on_error="raise")
    for row, cause in enumerate(
        ["no video stream", "starts at 9 s, but the video lasts only 1.6 s"]
    ):
        with pytest.raises(avdec.AVDecError, match=cause):
            dataset[row]


def test_a_row_that_is_drawn_again_reads_little_of_its_file(tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.mkv", frames=3000, audio="flac")
    read = []
    monkeypatch.setattr(avdec.AVDecoder, "close", lambda d: read.append(d.stats.bytes_read))
    list(in_epochs(ClipDataset(path, num=4, fps=8, sample_rate=8000), 2))
    assert read[1] < path.stat().st_size / 2 < read[0]


def test_decoder_options_reach_each_decoder():
    damaged = {"source": [DATA / "h264_blank_packet.mp4"], "num": 50, "stride": 1, "views": (2, 1)}
    sample = ClipDataset(**damaged, decoder_options={"on_damage": "previous"})[0]
    assert sample["indices"][~sample["valid"]].unique().tolist() == [49]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"num": 0}, ValueError, "num must be"),
        ({"stride": 2, "fps": 2}, ValueError, "not both"),
        ({"views": 3}, ValueError, r"\(clips, crops\)"),
        ({"views": (1, 3)}, ValueError, "both width and height"),
        ({"views": (1, 3), "color": "yuv420", **SMALL}, ValueError, "cannot be cut"),
        ({"views": (1, 3), "fit": "contain", **SMALL}, ValueError, "there are no crops"),
        ({"views": (2, 1), "flip": 0.5}, ValueError, "flip cannot be given"),
        ({"views": (2, 1), "crop": "random", **SMALL}, ValueError, "crop cannot be given"),
        ({"views": (2, 1), "jitter": True}, ValueError, "jitter cannot be given"),
        ({"views": (2, 1), "repeats": (2, 1)}, ValueError, "repeats cannot be given"),
        ({"views": (2, 1), "augment": [avdec.data.RandAugment()]}, ValueError, "augment cannot"),
        ({"repeats": (0, 1)}, ValueError, "repeats must be at least 1"),
        ({"jitter": True, "stride": 2}, ValueError, "for spread frames"),
        ({"crop_scale": (0.5, 1)}, ValueError, "need crop='random_resized'"),
        ({"crop": "random_resized", "crop_ratio": (2, 1), **SMALL}, ValueError, "lowest, highest"),
        ({"augment": [abs]}, TypeError, "go in transform"),
        ({"transform": 3}, TypeError, "must be a function"),
        ({"num": None}, TypeError, "needs num, or buckets"),
        ({"buckets": [(2, 16, 16)]}, ValueError, "take the place of num"),
        ({"num": None, "buckets": (2, 16, 16)}, ValueError, r"list of \(num, height, width\)"),
        ({"crop": "random"}, ValueError, "both width and height"),
        ({"crop": (0, 0, 4, 4)}, ValueError, "crop must be"),
        ({"flip": 2}, ValueError, "probability"),
        ({"channels": 2}, ValueError, "needs a sample_rate"),
        ({"on_error": "skip"}, ValueError, "on_error must be"),
        ({"mean": 0.5}, ValueError, "need a float dtype"),
        ({"size": 224}, TypeError, "unexpected keyword argument 'size'"),
        ({"decoder_options": {"timeout": -1}}, ValueError, "timeout must be"),
        ({"decoder_options": {"output": "numpy"}}, ValueError, "cannot hold 'output'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_argument_is_named_at_once(videos, arguments, error, message):
    with pytest.raises(error, match=message):
        ClipDataset(videos, **{"num": 2} | arguments)
