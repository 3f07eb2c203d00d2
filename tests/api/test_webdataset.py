import gzip
import io
import pickle
import tarfile

import av
import numpy as np
import pytest
from support.reference import DATA, SAMPLES, reference

from avdec import AVData, AVDecoder, AVWebdatasetDecoder

VIDEOS = {
    "avi": DATA / "mpeg4_b_frames.avi",
    "flv": DATA / "h264_aac_live.flv",
    "m4v": DATA / "h264_open_gop.mp4",
    "mkv": DATA / "h264_10bit.mkv",
    "mov": DATA / "h264_rotated_90.mov",
    "mp4": DATA / "h264_b_pyramid_aac.mp4",
    "ts": DATA / "h264_interlaced_ac3.ts",
    "webm": DATA / "vp9_alt_ref.webm",
}
SOUNDS = {
    "flac": DATA / "flac_unknown_length.flac",
    "m4a": DATA / "aac_priming.m4a",
    "mp3": DATA / "mp3_cover_art.mp3",
    "ogg": DATA / "vorbis_overlap.ogg",
    "opus": DATA / "opus_pre_skip.opus",
    "wav": DATA / "wav_size_ffffffff.wav",
}
MEDIA = VIDEOS | SOUNDS


@pytest.fixture(scope="module")
def shard(tmp_path_factory):
    path = tmp_path_factory.mktemp("shard") / "shard.tar"
    members = {f"{extension}.{extension}": file.read_bytes() for extension, file in MEDIA.items()}
    members |= {"zipped.mp4.gz": gzip.compress(MEDIA["mp4"].read_bytes()), "zipped.txt": b"words"}
    with tarfile.open(path, "w") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path


def assert_decodes(decoder, extension):
    if extension in VIDEOS:
        frames = decoder.frames([-1, 30, 0], layout="NHWC").data
        assert np.array_equal(frames, reference(MEDIA[extension]).frames[[-1, 30, 0]])
    else:
        assert np.array_equal(decoder.audio().data, AVDecoder(MEDIA[extension]).audio().data)


@pytest.mark.parametrize("key", ["mp4", ".MP4", "left.camera.mp4"])
def test_a_media_key_gives_an_unopened_decoder(key):
    decoder = AVWebdatasetDecoder(False)(key, b"not yet read")
    assert isinstance(decoder, AVDecoder)
    assert decoder.stream.read() == b"not yet read"


@pytest.mark.parametrize("key", ["", "jpg", "notmp4", "mp4.json", "parts"])
def test_other_keys_are_left_to_the_next_handler(key):
    assert AVWebdatasetDecoder(False)(key, MEDIA["mp4"].read_bytes()) is None


@pytest.mark.parametrize("extension", MEDIA)
def test_torch_mode_decodes_every_claimed_format(extension):
    data = AVWebdatasetDecoder(False, "torch")(extension, MEDIA[extension].read_bytes())
    assert isinstance(data, AVData)
    expected = (1, 0) if extension in VIDEOS else (0, 1)
    assert (len(data.video_clips), len(data.audio_clips)) == expected


def test_the_other_modes_and_options():
    data = (SAMPLES / "sync.mp4").read_bytes()
    assert len(AVWebdatasetDecoder(True, "torch")("mp4", data).audio_clips) == 1
    with AVWebdatasetDecoder(False, "pyav")("mp4", data) as container:
        assert isinstance(container, av.container.InputContainer)
    handler = AVWebdatasetDecoder(False, decoder_options={"output": "numpy"})
    assert isinstance(pickle.loads(pickle.dumps(handler))("mp4", data).frames([0]).data, np.ndarray)
    with pytest.raises(ValueError, match="av_decode"):
        AVWebdatasetDecoder(False, "other")("mp4", data)


@pytest.mark.integration
def test_decoders_from_a_pipelines_worker_decode_in_the_parent(shard):
    import webdataset

    dataset = webdataset.WebDataset(str(shard), shardshuffle=False)
    loader = webdataset.WebLoader(
        dataset.decode(AVWebdatasetDecoder(False)), batch_size=None, num_workers=1
    )
    samples = {sample["__key__"]: sample for sample in loader}
    for extension in MEDIA:
        assert_decodes(samples[extension][extension], extension)
    assert_decodes(samples["zipped"]["mp4.gz"], "mp4")
    assert samples["zipped"]["txt"] == "words"


@pytest.mark.parametrize("extension", MEDIA)
def test_a_member_is_decoded_in_place(shard, extension):
    with tarfile.open(shard) as archive, open(shard, "rb") as file:
        member = archive.getmember(f"{extension}.{extension}")
        place = {"offset": member.offset_data, "length": member.size}
        decoders = [AVDecoder(source, **place) for source in (shard, file, shard.read_bytes())]
        for decoder in [*decoders, AVDecoder(archive.extractfile(member))]:
            assert_decodes(decoder, extension)
            pickled = pickle.dumps(decoder)
            assert len(pickled) < member.size + 20_000  # never the whole shard
            assert_decodes(pickle.loads(pickled), extension)
