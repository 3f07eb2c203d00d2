"""The page on Whisper runs as it is printed, with the real Whisper tiny, on synthesised speech.

The first run downloads the model and a Piper voice from Hugging Face.
"""

import contextlib
import json
import re
import shutil
import wave

import pytest
import torch
from support.listing import code_blocks
from support.reference import ROOT
from support.sound import encode_audio

from avdec.data import AudioDataset, ClipLoader, LogMel

pytestmark = pytest.mark.integration
piper = pytest.importorskip("piper")
transformers = pytest.importorskip("transformers")
hub = pytest.importorskip("huggingface_hub")

MODEL = "openai/whisper-tiny"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SENTENCES = [
    "The quick brown fox jumps over the lazy dog.",
    "Please bring the green book back to the library before Friday, and close the door behind you.",
]


def words(text):
    return re.findall(r"\w+", text.lower())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With `test.jsonl`, which lists each sentence as Piper speaks it, at 22,050 Hz."""
    try:
        hub.hf_hub_download(MODEL, "model.safetensors")
        hub.hf_hub_download("rhasspy/piper-voices", f"{VOICE}.json")
        voice = piper.PiperVoice.load(hub.hf_hub_download("rhasspy/piper-voices", VOICE))
    except hub.errors.LocalEntryNotFoundError:
        pytest.skip("Hugging Face cannot be reached")
    folder = tmp_path_factory.mktemp("speech")
    without_chance = piper.SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0)
    with (folder / "test.jsonl").open("w") as manifest:
        for number, text in enumerate(SENTENCES):
            with wave.open(str(folder / f"{number}.wav"), "wb") as file:
                voice.synthesize_wav(text, file, without_chance)
            print(json.dumps({"audio_filepath": f"{number}.wav", "text": text}), file=manifest)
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


def test_the_page_on_whisper(folder, capsys):
    (folder / "talk.m4a").write_bytes(encode_audio("alac", "ipod", seconds=31))
    shutil.copy(folder / "test.jsonl", folder / "train.jsonl")
    with (folder / "train.jsonl").open("a") as manifest:
        print(json.dumps({"audio_filepath": "talk.m4a", "text": "Too long."}), file=manifest)
    names = {}
    with contextlib.chdir(folder):
        for language, block in code_blocks((ROOT / "docs" / "whisper.md").read_text()):
            if language == "python":
                exec(compile(block, "whisper.md", "exec"), names)

    first_loss, last_loss = map(float, re.findall(r"loss (\S+)", capsys.readouterr().out))
    # Labels that were shifted, or those of another row, would begin far higher.
    assert last_loss < first_loss < 1
    assert names["short_rows"].tolist() == [0, 1]
    assert list(map(words, names["transcripts"].values())) == list(map(words, SENTENCES))
    assert names["features"].shape == (80, 3000)
