"""The page on Whisper runs as it is printed, with the real Whisper tiny, on synthesised speech.

The first run downloads the model and a Piper voice from Hugging Face.
"""

import json
import re
import wave

import numpy as np
import pytest
import torch
from support.manual import run_page
from support.sound import encode_audio, open_decoder

from avdec.data import AudioDataset, ClipLoader, LogMel

pytestmark = pytest.mark.integration
piper = pytest.importorskip("piper")
transformers = pytest.importorskip("transformers")
hub = pytest.importorskip("huggingface_hub")

MODEL = "openai/whisper-tiny"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
PIPER_RATE = 22_050
SENTENCES = [
    "The quick brown fox jumps over the lazy dog.",
    "Please bring the green book back to the library.",
]


def words(text):
    return re.findall(r"\w+", text.lower())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With `test.jsonl`, which lists each sentence as Piper speaks it."""
    try:
        hub.hf_hub_download(MODEL, "model.safetensors")
        hub.hf_hub_download("rhasspy/piper-voices", f"{VOICE}.json")
        voice = piper.PiperVoice.load(hub.hf_hub_download("rhasspy/piper-voices", VOICE))
    except hub.errors.LocalEntryNotFoundError:
        pytest.skip("Hugging Face cannot be reached")
    folder = tmp_path_factory.mktemp("speech")
    (folder / "clips").mkdir()
    without_chance = piper.SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0)
    with (folder / "test.jsonl").open("w") as manifest:
        for number, text in enumerate(SENTENCES, 1):
            path = f"clips/{number:04}.wav"
            with wave.open(str(folder / path), "wb") as file:
                voice.synthesize_wav(text, file, without_chance)
            print(json.dumps({"audio_filepath": path, "text": text}), file=manifest)
    return folder


def test_whisper_hears_the_same_words_as_from_transformers_extractor(folder):
    processor = transformers.WhisperProcessor.from_pretrained(MODEL)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(MODEL)
    dataset = AudioDataset(folder / "test.jsonl", sample_rate=16000, transform=LogMel())
    (batch,) = ClipLoader(dataset, len(SENTENCES), shuffle=False)
    pairs = zip(batch["audio"], batch["audio_length"], strict=True)
    sounds = [audio[0, :length].numpy() for audio, length in pairs]
    theirs = processor(sounds, sampling_rate=16000, return_tensors="pt").input_features
    torch.testing.assert_close(batch["features"], theirs, rtol=0, atol=1e-4)

    def transcribe(features):
        ids = model.generate(features, language="en", task="transcribe")
        return processor.batch_decode(ids, skip_special_tokens=True)

    texts = transcribe(batch["features"])
    assert texts == transcribe(theirs)
    assert list(map(words, texts)) == list(map(words, SENTENCES))


def test_the_page_on_whisper(folder, monkeypatch):
    monkeypatch.chdir(folder)
    talk = np.zeros((1, 60 * PIPER_RATE), np.float32)
    for second, number in (1, 1), (31, 2), (56, 1):  # one in each chunk, and none in an overlap
        speech = open_decoder(f"clips/{number:04}.wav").audio().data
        talk[:, second * PIPER_RATE :][:, : speech.shape[1]] = speech
    encoded = encode_audio("alac", "ipod", sound=talk, sample_rate=PIPER_RATE)
    (folder / "talk.m4a").write_bytes(encoded)

    def with_a_long_row(code):
        row = json.dumps({"audio_filepath": "talk.m4a", "text": "Too long."})
        return f"{code}{row}\n" if code.startswith('{"audio_filepath"') else code

    run = run_page("docs/whisper.md", with_a_long_row)

    names, losses = run.names, re.findall(r"loss (\S+)", run.printed["Fine-tune Whisper"])
    first_loss, last_loss = map(float, losses)
    # Labels that were shifted, or those of another row, would begin far higher.
    assert last_loss < first_loss < 1
    assert len(names["dataset"]) == 3 and names["short_rows"].tolist() == [0, 1]
    first, second = map(words, SENTENCES)
    assert list(map(words, names["transcripts"].values())) == [first, second]
    segments = [(start, words(text)) for start, text in names["segments"]]
    assert segments == [(0, first), (25, second), (50, first)]
    assert names["features"].shape == (1, 80, 3000) and names["chunk"].start == 50
    clean, noisy = (names[name][0]["features"] for name in ("dataset", "noisy_dataset"))
    assert noisy.shape == (80, 3000) and not noisy.equal(clean)
