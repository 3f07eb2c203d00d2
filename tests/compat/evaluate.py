"""`evaluate.py LIBRARY FILE` reads jobs from that pickle, and replaces them with their results.

A job is a kind, a file's name and a call, which runs on whatever `import LIBRARY` gives.
"""

import dataclasses
import importlib
import io
import json
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from public_names import public_names

DATA = Path(__file__).parents[1] / "data"


def plain(value):
    """Without the library's classes, and with their names."""
    name = type(value).__name__
    if hasattr(value, "asnumpy") or isinstance(value, torch.Tensor):
        return {"type": name, "values": value.asnumpy() if name == "NDArray" else value.numpy()}
    if dataclasses.is_dataclass(value):
        return {"type": name} | plain(vars(value))
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return name if name.endswith(("Reader", "Decoder")) else value


def image(kind, mode="RGB", count=1, orientation=1):
    ramp = np.add.outer(np.arange(24) * 5, np.arange(32) * 4)
    if mode == "I;16":
        first = Image.fromarray((ramp * 257).astype(np.uint16))
    else:
        first = Image.fromarray(np.dstack([ramp, ramp[::-1], ramp // 2]).astype(np.uint8))
    others = [first.rotate(40 * turn) for turn in range(1, count)]
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x112] = orientation
    more = {"save_all": True, "append_images": others} if others else {}
    first.convert(mode).save(file, kind, exif=exif, **more)
    return file.getvalue()


class Minimal:
    """All that either library asks of a file object."""

    def __init__(self, data):
        self._file = io.BytesIO(data)

    def read(self, size=-1):
        return self._file.read(size)

    def seek(self, offset, whence):
        return self._file.seek(offset, whence)


class Failing(Minimal):
    def read(self, size=-1):
        raise KeyError("no such object")


def within(scope, call):
    with scope:
        return call()


def in_thread(call):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(call).result()


def mappings_of(decoder):
    """As ffprobe writes them."""
    frames, ticks = decoder.get_all_frames(), 1 / decoder.metadata.time_base
    keys = decoder._get_key_frame_indices().tolist()
    times = zip(frames.pts_seconds.tolist(), frames.duration_seconds.tolist(), strict=True)
    rows = [
        {"pts": round(pts * ticks), "duration": round(span * ticks), "key_frame": index in keys}
        for index, (pts, span) in enumerate(times)
    ]
    return json.dumps({"frames": rows})


def names_for(lib, path, kind):
    names = globals() | {
        "lib": lib,
        "own_names": lambda: public_names(lib, sys.argv[1]),
        "path": path,
        "data": Path(path).read_bytes(),
        "sound_path": str(DATA / "aac_priming.m4a"),
        "silent_path": str(DATA / "h264_plain.mp4"),
        "near": lambda value: value,  # the comparison looks for this word
        "fields": lambda record, wanted: {name: getattr(record, name) for name in wanted.split()},
    }
    if hasattr(lib, "decoders"):

        def wav(channels, **options):
            sound = torch.sin(torch.arange(4000) / torch.arange(5.0, 5 + channels)[:, None]) / 2
            return lib.encoders.AudioEncoder(sound, sample_rate=16000).to_tensor("wav", **options)

        names |= {
            "V": lib.decoders.VideoDecoder,
            "A": lib.decoders.AudioDecoder,
            "T": lib.transforms,
            "S": lib.samplers,
            "v2": importlib.import_module("torchvision.transforms.v2"),
            "wav": wav,
            "first": lambda decoder: max(decoder.metadata.begin_stream_seconds, 0),
        }
    if kind in ("video", "once"):
        names["r"] = reader = names["V"](path) if "V" in names else lib.VideoReader(path)
        names["n"] = len(reader)
        if "V" in names:
            names |= {"m": reader.metadata, "t0": reader.metadata.begin_stream_seconds}
    return names


def result_of(lib, kind, name, call, retries=5):
    torch.manual_seed(0)
    try:
        return plain(eval(call, names_for(lib, str(DATA / name), kind)))
    except NameError:
        raise
    except Exception as error:
        # The real decord's thread fails on VP9 if it gets too far ahead, which depends on timing.
        if retries and "Thread worker: Error sending packet" in str(error):
            return result_of(lib, kind, name, call, retries - 1)
        return {"raises": type(error).__name__}


if __name__ == "__main__":
    lib, file = importlib.import_module(sys.argv[1]), Path(sys.argv[2])
    torch.set_num_threads(1)
    jobs = pickle.loads(file.read_bytes())
    file.write_bytes(pickle.dumps([result_of(lib, *job) for job in jobs]))
