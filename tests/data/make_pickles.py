"""Pickles each kind of decoder, result and data set with the installed avdec, as a stored sample.

    python tests/data/make_pickles.py tests/data/stored/pickles-N.zip

Add a sample whenever a pickled class moves or changes, and never rewrite an old one.
"""

import array
import io
import mmap
import pickle
import sys
import zipfile
from pathlib import Path

import fsspec
import numpy as np

import avdec

VIDEO = Path(__file__).resolve().parent / "samples" / "sync.mp4"
PATH, URL, CACHE = "/data/clip.mp4", "http://127.0.0.1:8000/clip.mp4", "/data/cache/"


def decoders():
    """The names say where the media is: in the pickle, at PATH, or at URL."""
    data = VIDEO.read_bytes()
    with open(VIDEO, "rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    # An open file is pickled by its name, unless that names another file by now.
    closed = open(VIDEO, "rb")  # noqa: SIM115
    closed.raw.name = PATH
    closed.close()
    sources = {
        "inside-bytes": data,
        "inside-bytearray": bytearray(data),
        "inside-memoryview": memoryview(data),
        "inside-array": array.array("B", data),
        "inside-numpy": np.frombuffer(data, np.uint8),
        "inside-mmap": mapped,
        "inside-bytesio": io.BytesIO(data),
        "inside-file-object": io.BufferedReader(io.BytesIO(data)),
        "path-str": PATH,
        "path-pathlib": Path(PATH),
        "path-open-file": closed,
        "path-file-url": f"file://{PATH}",
        "path-fsspec": fsspec.core.OpenFile(fsspec.filesystem("file"), PATH),
        "url-str": URL,
        "url-fsspec": fsspec.core.OpenFile(fsspec.filesystem("http"), URL),
    }
    found = {name: avdec.AVDecoder(source) for name, source in sources.items()}
    found["inside-slice"] = avdec.AVDecoder(b"tar" + data + b"end", offset=3, length=len(data))
    configured = found["inside-configured"] = avdec.AVDecoder(
        data, True, video_stream="best", output="numpy", limits=avdec.Limits(max_index_entries=500)
    )
    configured.export_index()
    configured.label = "flash"
    return {f"decoder-{name}": decoder for name, decoder in found.items()}


def results():
    decoder = avdec.AVDecoder(VIDEO.read_bytes())
    arrays = avdec.AVDecoder(VIDEO.read_bytes(), output="numpy")
    found = {
        "frames": decoder.frames([25, 3], width=16),
        "frames-numpy": arrays.frames([25, 3], width=16),
        "frames-bgr": decoder.frames([25, 3, 26], width=32, layout="CTHW", color="bgr"),
        "audio": decoder.audio(1, 1.01),
        "clip": decoder.clip(1, 0.01, num=1, width=16),
        "data": decoder.get_clips([(1, 1)], [(1, 1.01)], video_out_frame_size=(16, 9)),
        "metadata": decoder.get_metadata(),
        "info": decoder.info,
        "stats": avdec.Stats(1, 2, 3, 4),
        "limits": avdec.Limits(1, 2, 3, 4),
        "summary": avdec.preencode.Summary(done=2, failed=1),
        "entry": avdec.preencode.load(VIDEO.parents[2] / "stored_cache" / "clip"),
    }
    return {f"result-{name}": value for name, value in found.items()}


def data_sets():
    """The first reads fsspec's memory, and the second a cache at CACHE."""
    clips = avdec.data.ClipDataset([("memory://clip.mp4", "flash")], num=2, stride=3, width=16)
    clips.set_epoch(5)
    entries = avdec.preencode.Dataset(VIDEO.parents[2] / "stored_cache")
    entries._cache = CACHE
    rows = [{"path": "a.mp4", "label": ["x"], "video_end": 2, "note": "n"}]
    catalog = avdec.Catalog(rows, root="memory://videos", classes=["y", "x"])
    found = {"data-clips": clips, "data-entries": entries, "data-catalog": catalog}
    return found | {"data-recipe": clips_with_every_option(), "data-sounds": sounds()}


def sounds():
    """One draw has been made of it, and its lengths have been found."""
    fsspec.filesystem("memory").pipe("clip.mp4", VIDEO.read_bytes())
    dataset = avdec.data.AudioDataset(
        ["memory://clip.mp4"], sample_rate=16_000, seconds=2, transform=avdec.data.LogMel(seconds=2)
    )
    dataset[0], dataset.durations()
    return dataset


def clips_with_every_option():
    """One draw has been made of it."""
    fsspec.filesystem("memory").pipe("clip.mp4", VIDEO.read_bytes())
    steps = [avdec.data.RandAugment(), avdec.data.ColorJitter(0.2), avdec.data.RandomErasing(1)]
    clips = avdec.data.ClipDataset(
        ["memory://clip.mp4"],
        buckets=[(2, 16, 24), (3, 24, 16)],
        jitter=True,
        repeats=(2, 2),
        crop="random_resized",
        crop_scale=(0.5, 1),
        augment=steps,
    )
    clips[0]
    return clips


def everything():
    options = {"decoder_options": {"output": "numpy"}}
    handlers = {
        "handler-webdataset": avdec.AVWebdatasetDecoder(False, **options),
        "handler-energon": avdec.energon.SampleDecoder(**options),
    }
    return decoders() | results() | data_sets() | handlers


if __name__ == "__main__":
    with zipfile.ZipFile(sys.argv[1], "x", zipfile.ZIP_DEFLATED) as archive:
        for name, value in everything().items():
            # Protocol 3 has no frames, so that a test can put in its own path and port.
            is_located = name.startswith(("decoder-path", "decoder-url", "data-entries"))
            archive.writestr(name, pickle.dumps(value, 3 if is_located else 4))
