"""avdec.energon.SampleDecoder on a data set that Energon has prepared."""

import io
import pickle

import numpy as np
import pytest
from support.reference import DATA, reference

import avdec

pytestmark = pytest.mark.integration

# Energon's own decoder returns wrong frames for the first and the last.
VIDEOS = [DATA / name for name in ("h264_open_gop.mp4", "h264_plain.mp4", "h264_edit_list_cut.mp4")]
WANTED = [23, 50, 70]


def png_bytes():
    from PIL import Image

    Image.new("RGB", (4, 2)).save(file := io.BytesIO(), "png")
    return file.getvalue()


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    import webdataset
    from megatron.energon import BaseWebdatasetFactory

    folder = tmp_path_factory.mktemp("energon")
    with webdataset.TarWriter(str(folder / "shard.tar")) as writer:
        for number, path in enumerate(VIDEOS):
            parts = {"mp4": path.read_bytes(), "txt": path.name, "png": png_bytes()}
            writer.write({"__key__": f"{number:03}", **parts})
    BaseWebdatasetFactory.prepare_dataset(
        folder, ["shard.tar"], split_parts_ratio=[("train", 1.0)], workers=1
    )
    (folder / ".nv-meta" / "dataset.yaml").write_text(
        "sample_type: {__module__: megatron.energon, __class__: VidQASample}\n"
        "field_map: {video: mp4, context: txt}\n"
    )
    return folder


@pytest.mark.parametrize("num_workers", [0, 1])
def test_a_loader_yields_avdecs_decoders(dataset, num_workers):
    from megatron import energon

    class TaskEncoder(energon.DefaultTaskEncoder):
        decoder = avdec.energon.SampleDecoder()

        def encode_sample(self, sample):
            sample.answers = sample.video.frames(WANTED, layout="NHWC").data
            return sample

    samples = energon.get_val_dataset(
        dataset,
        split_part="train",
        batch_size=None,
        task_encoder=TaskEncoder(),
        worker_config=energon.WorkerConfig(rank=0, world_size=1, num_workers=num_workers),
    )
    found = {sample.context: sample for sample in energon.get_loader(samples)}
    for path in VIDEOS:
        sample, frames = found[path.name], reference(path).frames
        assert np.array_equal(sample.answers, frames[WANTED])
        assert np.array_equal(sample.video.frames([-1], layout="NHWC").data[0], frames[-1])


def test_the_rest_of_a_sample_and_the_options_stay_energons():
    options = {"image_decode": "pil", "decoder_options": {"output": "numpy"}}
    decoder = pickle.loads(pickle.dumps(avdec.energon.SampleDecoder(**options)))
    sound = (DATA / "opus_pre_skip.opus").read_bytes()
    parts = {"png": png_bytes(), "opus": sound, "json": b"[1]", "bin": b"raw"}
    sample = decoder({"__key__": "a", **parts})
    assert list(sample) == ["__key__", *parts]
    assert (sample["png"].size, sample["json"], sample["bin"]) == ((4, 2), [1], b"raw")
    assert isinstance(sample["opus"].audio(0, 1).data, np.ndarray)
    assert decoder.config()["image_decode"] == "pil"


def test_auxiliary_stores_guessed_content_and_torch_mode():
    data, SampleDecoder = VIDEOS[0].read_bytes(), avdec.energon.SampleDecoder
    assert isinstance(SampleDecoder().decode("folder/clip.mp4", data), avdec.AVDecoder)
    assert SampleDecoder().decode("clip.bin", data) == data
    assert isinstance(SampleDecoder(guess_content=True).decode("clip.bin", data), avdec.AVDecoder)
    assert isinstance(SampleDecoder(av_decode="torch").decode("clip.mp4", data), avdec.AVData)
