"""What pretrained models see of training copies, beside an ordinary re-encode and a resize."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np

import avdec
from avdec._base.text import printable
from avdec._encoding.codecs import COPY_CRF
from benchmarks import copies
from benchmarks.cache import Cache
from benchmarks.workloads import spread_indices

TITLE = "What a model sees of a copy"

_MODELS = {"DINOv2": "facebook/dinov2-small", "ResNet": "microsoft/resnet-50"}
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_FIRST_FRAMES, _FRAMES_SEEN, _SIDE = 96, 24, 224
_READ_ROUNDS = 15
_DEFAULT, _ORDINARY, _RESIZED = f"crf {COPY_CRF['h264']}", "ordinary", "resized"
_SETTINGS = {f"crf {crf}": {"crf": crf} for crf in (18, COPY_CRF["h264"], 28)}
_SETTINGS |= {"av1": {"codec": "av1"}}
# What each must reach, and what it aims for. The first is over an ordinary re-encode's distance.
_TARGETS = {"distance": (1.15, 0.7), "worst jump": (4, 1.5)}


def measure_fidelity(videos: list[Path], cache: Cache) -> dict[str, Any]:
    try:
        features = _load_models()
    except (ImportError, OSError) as error:  # The weights have to be downloaded once.
        return {"missing": str(error).partition("\n")[0], "cases": []}
    by_video = {video.name: _ways_of(video, features, cache) for video in videos}
    means = {
        way: {
            name: float(np.mean([ways[way][name] for ways in by_video.values()])) for name in values
        }
        for way, values in by_video[videos[0].name].items()
    }
    for way, values in means.items():
        values["jump"] = max(ways[way]["jump"] for ways in by_video.values())
    found = {
        "distance": means[_DEFAULT]["DINOv2"] / means[_ORDINARY]["DINOv2"],
        "worst jump": means[_DEFAULT]["jump"],
    }
    cases = [
        {"label": name, "value": found[name], "verdict": "met" if found[name] <= most else "MISSED"}
        for name, (most, _) in _TARGETS.items()
    ]
    return {"videos": by_video, "means": means, "cases": cases}


def fidelity_lines(result: dict[str, Any]) -> Iterator[str]:
    yield f"{TITLE} [pack-fidelity]"
    if "missing" in result:
        yield printable(f"  not measured, for lack of the models: {result['missing']}")
        return
    for name, ways in (*result["videos"].items(), ("all, with the worst jump", result["means"])):
        yield f"  {printable(name)}"
        for way, values in ways.items():
            costs = f"{values['bytes'] / 1e6:6.2f} MB {values['read_seconds'] * 1e3:7.1f} ms"
            distances = "  ".join(f"{model} {values[model]:.4f}" for model in _MODELS)
            yield f"    {way:9}{costs}  {distances}  jump {values['jump']:.1f}"
    for case in result["cases"]:
        most, aim = _TARGETS[case["label"]]
        verdict = f"{case['value']:.2f}, {case['verdict']}"
        yield f"  {case['label']} of the default copy: {verdict} (must reach {most}; aim {aim})"


def _load_models() -> Callable[[Any], dict[str, Any]]:
    """Gives each model's features of the middle of frames (N, 3, H, W)."""
    import torch
    from transformers import AutoModel, logging

    logging.set_verbosity_error()
    models = {name: AutoModel.from_pretrained(path).eval() for name, path in _MODELS.items()}
    mean, std = (torch.tensor(values).view(3, 1, 1) for values in (_MEAN, _STD))

    def features(frames: Any) -> dict[str, Any]:
        seen = frames[list(spread_indices(len(frames), min(len(frames), _FRAMES_SEEN)))]
        for axis in 2, 3:
            length = min(seen.shape[axis], _SIDE)
            seen = seen.narrow(axis, (seen.shape[axis] - length) // 2, length)
        with torch.inference_mode():
            pixels = (seen / 255 - mean) / std
            return {name: model(pixels).pooler_output.flatten(1) for name, model in models.items()}

    return features


def _ways_of(
    video: Path, features: Callable[[Any], dict[str, Any]], cache: Cache
) -> dict[str, dict[str, float]]:
    import torch

    source, default = avdec.AVDecoder(video), avdec.AVDecoder(copies.packed(video, cache))
    indices, shape = range(min(source.num_frames, _FIRST_FRAMES)), default.info.video
    size = {"width": shape.width, "height": shape.height, "interpolation": "bicubic"}
    wanted = source.frames(indices, **size).data
    wanted_features = features(wanted)
    keyframes = [int(key) for key in default.keyframes if 0 < key < len(indices)]

    def change_at_keyframes(frames: Any) -> float:
        return sum((frames[key].float() - frames[key - 1]).abs().mean().item() for key in keyframes)

    def measured(path: Path, frames: Any) -> dict[str, float]:
        values = {
            model: 1 - torch.cosine_similarity(found, wanted_features[model]).mean().item()
            for model, found in features(frames).items()
        }
        change = change_at_keyframes(wanted)
        values["jump"] = change_at_keyframes(frames) / change if change else 0
        return values | {"bytes": path.stat().st_size, "read_seconds": _read_seconds(path)}

    with tempfile.TemporaryDirectory(dir=cache.folder) as folder:
        paths = {way: Path(folder, f"{way}.mp4") for way in (*_SETTINGS, _ORDINARY)}
        for way, settings in _SETTINGS.items():
            copies.pack_into(paths[way], video, **settings)
        _encode_ordinarily(paths[_ORDINARY], source, size)
        ways = {
            way: measured(path, avdec.AVDecoder(path).frames(indices).data)
            for way, path in paths.items()
        }
    resized = [
        torch.nn.functional.interpolate(
            batch.data, wanted.shape[2:], mode="bicubic", antialias=True
        )
        for batch in source.iter_frames(8, indices=indices)
    ]
    return ways | {_RESIZED: measured(video, torch.cat(resized))}


def _encode_ordinarily(path: Path, source: avdec.AVDecoder, size: dict[str, Any]) -> None:
    """With x264's defaults."""
    with av.open(path, "w") as output:
        stream = output.add_stream("libx264", 30, {"x264-params": "threads=1"})
        stream.width, stream.height = size["width"], size["height"]
        for batch in source.iter_frames(32, layout="NHWC", **size):
            for pixels in batch.data.numpy():
                output.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        output.mux(stream.encode(None))


def _read_seconds(path: Path) -> float:
    """The median CPU time for opening the file and reading 16 spread frames at 224x224."""

    def one_round() -> float:
        began = time.process_time()
        with avdec.AVDecoder(path, threads=1) as decoder:
            decoder.frames(num=min(16, decoder.num_frames), width=_SIDE, height=_SIDE)
        return time.process_time() - began

    return statistics.median(one_round() for _ in range(_READ_ROUNDS))
