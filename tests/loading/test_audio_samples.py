"""What an AudioDataset gives of a row, alone and in a batch."""

import pickle

import numpy as np
import pytest
import torch
from support.clip_folder import assert_same
from support.reference import SAMPLES
from support.sound import encode_audio
from support.speech_folder import RATE, as_floats, assert_right, noise, wav, write_recordings
from torch.utils.data import ConcatDataset, DataLoader, Subset

import avdec
from avdec.data import AudioDataset, ClipDataset, ClipLoader, LogMel, collate

SECONDS = [0.5, 2, 1, 0.25, 1.5, 3]


@pytest.fixture
def folder(tmp_path):
    return write_recordings(tmp_path / "speech", SECONDS)


def test_a_sample_is_the_whole_sound(folder):
    sample = AudioDataset(folder, sample_rate=RATE)[-2]
    assert sample.pop("audio").equal(as_floats(noise(4, 1.5)))
    assert sample == {
        "audio_length": 12_000,
        "start": 0,
        "sample_rate": RATE,
        "valid": True,
        "path": str(folder / "004.wav"),
        "index": 4,
    }


@pytest.mark.parametrize("seconds", [None, 1])
def test_a_batch_is_padded_with_zeros(folder, seconds):
    loader = ClipLoader(AudioDataset(folder, sample_rate=RATE, seconds=seconds), 3, shuffle=False)
    batches = list(loader)
    longest = [seconds or 2, seconds or 3]
    assert [batch["audio"].shape for batch in batches] == [(3, 1, s * RATE) for s in longest]
    lengths = torch.cat([batch["audio_length"] for batch in batches]).tolist()
    assert lengths == [min(s, seconds or s) * RATE for s in SECONDS]
    for batch in batches:
        assert_right(batch)


@pytest.mark.parametrize("seconds", [None, 1])
def test_padding_is_silent_in_memory_that_was_used_before(folder, seconds, monkeypatch):
    monkeypatch.setattr("avdec.data._batch.empty_pixels", lambda n, _: np.full(n, 7, np.uint8))
    assert_right(next(iter(ClipLoader(AudioDataset(folder, sample_rate=RATE, seconds=seconds), 6))))


def test_stretches_are_decoded_into_the_batch(folder):
    def places(samples):
        return [sample["audio"].data_ptr() for sample in samples], collate(samples)["audio"]

    dataset = AudioDataset(folder, sample_rate=RATE, seconds=1, channels=2)
    ((pointers, audio),) = ClipLoader(dataset, 6, collate_fn=places)
    assert pointers == [row.data_ptr() for row in audio]


def test_a_range_is_cut_exactly_and_its_stretches_reach_both_ends_but_no_further(folder):
    rows = [{"path": str(folder / "005.wav"), "offset": 1.25, "duration": 0.5}]
    whole = AudioDataset(rows, sample_rate=RATE)[0]
    assert whole["start"] == 1.25 and whole["audio"].equal(as_floats(noise(5, 1.75)[:, 10_000:]))
    dataset = AudioDataset(rows, sample_rate=RATE, seconds=3997 / RATE)
    batch = collate([dataset[0] for _ in range(60)])
    assert_right(batch)
    assert set((batch["start"] * RATE).round().tolist()) == {10_000, 10_001, 10_002, 10_003}
    padded = collate([AudioDataset(rows, sample_rate=RATE, seconds=1)[0]])
    assert_right(padded)
    assert padded["audio_length"] == 4000


def test_a_stretch_stays_in_the_file_where_its_row_runs_past_the_end(folder):
    rows = [{"path": str(folder / "001.wav"), "video_start": 1, "video_end": 9}]
    dataset = AudioDataset(rows, sample_rate=RATE, seconds=0.9)
    batch = collate([dataset[0] for _ in range(20)])
    assert_right(batch)
    assert (batch["audio_length"] == 7200).all()
    assert AudioDataset(rows, sample_rate=RATE)[0]["audio_length"] == RATE


@pytest.mark.parametrize(
    ("codec", "container"), [("flac", "flac"), ("libmp3lame", "mp3"), ("libopus", "webm")]
)
@pytest.mark.parametrize("bounds", [{}, {"offset": 0.30003, "duration": 1.1}])
def test_a_resampled_stretch_is_a_slice_of_the_rows_whole_sound(codec, container, bounds):
    data = encode_audio(codec, container, seconds=2, sample_rate=48_000)
    rows, options = [{"audio": data} | bounds], {"sample_rate": 22_050}
    whole = AudioDataset(rows, **options)[0]
    expected = avdec.AVDecoder(data).audio(
        *((0.30003, 1.40003) if bounds else ()), channels=1, resampler="high", **options
    )
    assert whole["audio"].equal(expected.data)
    length = whole["audio_length"] - 2
    dataset, firsts = AudioDataset(rows, seconds=length / 22_050, **options), set()
    for sample in (dataset[0] for _ in range(20)):
        firsts.add(first := round((sample["start"] - whole["start"]) * 22_050))
        assert (sample["audio"] - whole["audio"][:, first : first + length]).abs().max() < 0.005
    assert firsts == {0, 1, 2}
    assert 0 <= round(dataset.durations()[0] * 22_050) - whole["audio_length"] <= 1


def test_a_tone_above_the_new_nyquist_rate_is_gone():
    tone = 16_000 * np.sin(2 * np.pi * 8400 * np.arange(48_000) / 48_000)
    sample = AudioDataset([wav(tone[None].round(), 48_000)], sample_rate=16_000)[0]
    assert sample["audio"][0, 2000:-2000].abs().max() < 1e-4


@pytest.mark.parametrize("seconds", [None, 1])
@pytest.mark.parametrize("dtype", [torch.int16, torch.float16, torch.bfloat16], ids=str)
def test_types_and_channels(folder, seconds, dtype):
    def batch(**options):
        dataset = AudioDataset(folder, sample_rate=RATE, seconds=seconds, **options)
        return next(iter(ClipLoader(dataset, 6)))["audio"]

    expected = (batch() * (32768 if dtype == torch.int16 else 1)).to(dtype).expand(-1, 2, -1)
    assert_same(batch(dtype=dtype, channels=2), expected)


def test_the_sound_of_a_video_is_on_the_clock_of_its_picture():
    path = SAMPLES / "sync.mp4"
    sample = AudioDataset([path], sample_rate=16_000, seconds=2)[0]
    expected = avdec.AVDecoder(path).audio(
        sample["start"], sample["start"] + 2, sample_rate=16_000, channels=1, resampler="high"
    )
    assert sample["start"] > 0 and sample["audio"].any() and sample["audio"].equal(expected.data)


def test_draws_are_fresh_and_repeatable_on_any_number_of_threads(folder):
    def passes(threads, seed=0):
        def noted(sample, generator):
            return sample | {"drawn": torch.rand(1, generator=generator)}

        dataset = AudioDataset(folder, sample_rate=RATE, seconds=0.1, seed=seed, transform=noted)
        loader = ClipLoader(ConcatDataset([dataset, dataset]), 12, threads=threads, shuffle=False)
        return [next(iter(loader)) for _ in range(2)]

    assert_same(passes(1), passes(3))
    for key in "start", "drawn":
        assert len(torch.cat([batch[key] for batch in passes(1) + passes(1, 5)]).unique()) >= 47


def test_log_mel_as_the_transform(folder):
    dataset = AudioDataset(folder, sample_rate=16_000, transform=LogMel(seconds=3))
    (batch,) = ClipLoader(dataset, 6, shuffle=False)
    assert batch["features"].shape == (6, 80, 300)
    assert batch["features"][3].equal(dataset[3]["features"])
    with pytest.raises(ValueError, match="16000 Hz, not 8000"):
        AudioDataset(folder, sample_rate=RATE, transform=LogMel())[0]
    clips = ClipDataset([SAMPLES / "sync.mp4"], num=1, sample_rate=16_000, transform=LogMel())
    assert clips[0]["features"].shape == (80, 3000)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int64], ids=str)
def test_large_tensors_of_a_transform_are_stacked_as_torch_would(dtype):
    tensors = list((torch.rand(3, 1000, 800) * 100).to(dtype).mT)
    assert_same(collate(tensors), torch.stack(tensors))
    with pytest.raises(RuntimeError, match="equal size"):
        collate([tensors[0][:, 1:], *tensors])


def test_padding_keeps_a_gradient():
    sounds = [torch.ones(1, length, requires_grad=True) for length in (1, 2)]
    batch = collate([{"path": "", "audio": sound, "audio_length": 1} for sound in sounds])
    assert batch["audio"].tolist() == [[[1, 0]], [[1, 1]]] and batch["audio"].requires_grad


def test_a_pickled_data_set_and_a_loaded_state_go_on_with_the_same_draws(folder):
    dataset, other = (AudioDataset(folder, sample_rate=RATE, seconds=1) for _ in range(2))
    first = dataset[5]
    copy = pickle.loads(pickle.dumps(dataset))
    other.load_state_dict(dataset.state_dict())
    second = dataset[5]
    assert_same([copy[5], other[5]], [second, second])
    assert first["start"] != second["start"]


@pytest.mark.integration
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_data_loader_workers_give_the_same_samples_in_each_epoch(folder, start):
    (folder / "002.wav").write_bytes(b"")
    stretches = AudioDataset(folder, sample_rate=RATE, seconds=1)
    both = ConcatDataset([stretches, Subset(AudioDataset(folder, sample_rate=RATE), [0, 1, 2, 3])])
    options = {"num_workers": 1, "multiprocessing_context": start, "persistent_workers": True}
    theirs = DataLoader(both, 3, collate_fn=collate, **options)
    for epoch in range(2):
        stretches.set_epoch(epoch)
        ours = ClipLoader(both, batch_sampler=theirs.batch_sampler)
        batches = list(theirs)
        assert_same(batches[:2], list(ours)[:2])
        for batch in batches:
            assert_right(batch)


def test_each_kind_of_bad_row_is_logged_once_and_replaced(folder, caplog):
    (folder / "empty.wav").write_bytes(wav(noise(0, 0)))
    (folder / "text.wav").write_text("no sound")
    causes = {
        "empty.wav": "no samples|no audio",
        "text.wav": "text",
        "gone.wav": "No such file",
        SAMPLES / "more" / "fractal.webm": "no audio stream",
        "003.wav": "the row from 5 to inf s has no audio, because .* runs from 0 to 0.25 s",
    }
    rows = [{"path": str(folder / name), "video_start": 5 * (name == "003.wav")} for name in causes]
    rows += [{"path": str(folder / "001.wav")}] * 20
    for seconds in None, 1:
        caplog.clear()
        options = {"sample_rate": RATE, "seconds": seconds}
        loader = ClipLoader(AudioDataset(rows, **options), 25)
        for batch in *loader, *loader:
            assert_right(batch)
            assert batch["valid"].all() and batch["index"].min() >= 5
        assert len(caplog.messages) == 5 and "video " not in caplog.text
        strict = AudioDataset(rows, on_error="raise", **options)
        for row, (name, cause) in enumerate(causes.items()):
            with pytest.raises((avdec.AVDecError, OSError), match=cause) as caught:
                strict[row]
            assert str(name) in str(caught.value) and str(name) in caplog.text


def test_an_evaluation_counts_no_row_twice(folder):
    (folder / "002.wav").write_bytes(b"")
    dataset = AudioDataset(folder, sample_rate=RATE)
    ranks = [list(ClipLoader(dataset, 1, shuffle=False, rank=r, world_size=4)) for r in range(4)]
    assert list(map(len, ranks)) == [2] * 4
    counted = [int(batch["index"]) for rank in ranks for batch in rank if batch["valid"]]
    assert sorted(counted) == [0, 1, 3, 4, 5]


def test_a_data_set_that_is_mostly_missing_stops(folder):
    rows = [folder / "000.wav", *(str(folder / f"gone{number}.wav") for number in range(20))]
    with pytest.raises(avdec.InvalidMediaError, match="most recordings cannot be read"):
        list(ClipLoader(AudioDataset(rows, sample_rate=RATE), 4))
    with pytest.raises(avdec.InvalidMediaError, match="none of the 20 recordings"):
        AudioDataset(rows[1:], sample_rate=RATE)[0]


def test_what_a_subclass_or_a_wrapper_adds_belongs_to_the_stand_in(folder):
    class Numbered(AudioDataset):
        def __getitem__(self, index):
            return super().__getitem__(index) | {"number": index}

    class Wrapper:
        dataset = AudioDataset(folder, sample_rate=RATE, seconds=1)

        def __len__(self):
            return 6

        def __getitem__(self, index):
            return self.dataset[index] | {"number": index}

    (folder / "002.wav").write_bytes(b"")
    subclass = Numbered(folder, sample_rate=RATE, seconds=1)
    for loader in DataLoader(subclass, 6), ClipLoader(subclass, 6), ClipLoader(Wrapper(), 6):
        (batch,) = loader
        assert batch["number"].equal(batch["index"]) and 2 not in batch["index"]
    with pytest.raises(avdec.InvalidMediaError, match=r"002\.wav.* Wrapper may label"):
        list(DataLoader(Wrapper(), 6))


@pytest.mark.parametrize("other", [{"sample_rate": 16_000}, {"channels": 2}, {"dtype": "int16"}])
def test_sounds_of_two_forms_make_no_batch(folder, other):
    sets = [AudioDataset(folder, **{"sample_rate": RATE} | options) for options in ({}, other)]
    with pytest.raises(ValueError, match=r"one rate, .* channels, but .*\.wav gives"):
        list(ClipLoader(ConcatDataset(sets), 12))


@pytest.mark.parametrize(
    "wrong",
    [
        {"sample_rate": None},
        {"sample_rate": 0},
        {"seconds": 0},
        {"seconds": 1e-6},
        {"seconds": float("inf")},
        {"channels": None},
        {"dtype": "native"},
        {"transform": "log_mel"},
        {"on_error": "skip"},
        {"seed": -1},
        {"decoder_options": {"output": "numpy"}},
        {"decoder_options": {"timeot": 1}},
    ],
    ids=str,
)
def test_a_wrong_argument_is_refused_at_once(folder, wrong):
    ((name, value),) = wrong.items()
    with pytest.raises((TypeError, ValueError), match=next(iter(value)) if "opt" in name else name):
        AudioDataset(folder, **{"sample_rate": RATE} | wrong)


def test_clip_dataset_points_to_audio_dataset(folder):
    for source in folder, [{"audio_filepath": str(folder / "000.wav"), "duration": 0.5}]:
        with pytest.raises(ValueError, match="only audio, which AudioDataset reads"):
            ClipDataset(source, num=1)
    with pytest.raises(avdec.AVDecError, match=r"no video stream.*AudioDataset"):
        ClipDataset([wav(noise(0, 1))] * 2, num=1)[0]
