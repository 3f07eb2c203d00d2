"""The pages on reading audio and on training on it run as they are printed."""

import numpy as np
import pytest
import torch
from support.clip_folder import rows_of
from support.manual import run_page
from support.sound import encode_audio, open_decoder
from support.speech_folder import as_floats, noise, wav

pytestmark = pytest.mark.integration


def tone(hertz, seconds, rate):
    return np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)[None]


def test_the_page_on_reading_audio(readers_folder):
    stereo = noise(0, 1, channels=2)
    (readers_folder / "stereo.wav").write_bytes(wav(stereo))
    flac = bytearray(encode_audio("flac", "flac"))
    flac[len(flac) // 2] ^= 1
    (readers_folder / "damaged.flac").write_bytes(flac)

    names = run_page("docs/audio.md").names

    channels = as_floats(stereo)
    assert names["mono"].data.equal(channels.mean(0, keepdim=True))
    assert names["right"].data.equal(channels[[1]])
    assert names["right_twice"].data.equal(channels[[1, 1]])
    last_second = names["decoder"].audio(3.0, sample_rate=16_000, dtype="float16").data
    filled, padding = names["batch"][1].tensor_split([last_second.shape[1]], dim=1)
    assert filled.any() and filled.equal(last_second) and not padding.any()
    assert names["audio"].data.shape == (2, 144_000) and 0 < names["lost_samples"] < 10_000


@pytest.mark.parametrize(
    ("resampler", "least", "most"), [("default", -22.5, -21.5), ("high", -np.inf, -100)]
)
def test_the_alias_has_the_level_that_the_page_states(resampler, least, most):
    data = encode_audio("pcm_f32le", "wav", sound=np.float32(tone(8400, 1, 48_000)))
    alias = open_decoder(data).audio(0.1, 0.9, sample_rate=16_000, resampler=resampler).data
    assert least < 10 * np.log10(2 * np.mean(np.square(alias))) < most


def test_the_page_on_training_on_audio(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in "sounds/high", "sounds/low", "clips":
        (tmp_path / folder).mkdir(parents=True)
    for number in range(16):
        name, hertz = ("high", 2000) if number % 2 else ("low", 300)
        rate, seconds = (8000, 44_100)[number % 4 // 2], 0.4 + number / 4
        samples = 9000 * tone(hertz, seconds, rate)
        (tmp_path / "sounds" / name / f"{number}.wav").write_bytes(wav(samples, rate))
    for number, (seconds, rate) in enumerate([(2.5, 8000), (2.4, 44_100), (0.3, 16_000)], 1):
        (tmp_path / "clips" / f"{number:04}.wav").write_bytes(
            wav(noise(number, seconds, rate), rate)
        )
    torch.manual_seed(0)

    after = run_page("docs/speech.md").after

    crops = after["Train on random crops"]
    assert crops["scores"].argmax(1).equal(crops["batch"]["label"]) and crops["loss"] < 0.2
    whole = after["Train on whole recordings"]
    audio, mask = whole["audio"], whole["mask"]
    assert mask.shape == (3, 40_000) and audio[mask].all() and not audio[~mask].any()
    lengths = dict(zip(whole["texts"], mask.sum(1).tolist(), strict=True))
    assert lengths == {"Good morning.": 40_000, "How are you?": 38_400, "Oh.": 4800}
    assert sorted(rows_of(after["Filter recordings by length"]["loader"])) == [0, 1]
