"""How much memory one call needs to make a model's input, over the size of that input."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from avdec._base.text import printable, readable_size
from benchmarks.cache import Cache
from benchmarks.model_input_workloads import MODEL_INPUT_WORKLOADS
from benchmarks.worker import Failure, Worker

TITLE = "Peak memory of one call, over the model's input"
_MOST, _AIM = 1.3, 1.1
_FLOAT_PIXEL_BYTES = 12


def measure_peaks(videos: list[Path], cache: Cache) -> dict[str, Any]:
    cases = []
    with contextlib.closing(Worker("avdec", cache)) as worker:
        for workload in MODEL_INPUT_WORKLOADS.values():
            for case in workload.cases(videos, cache):
                request, way = case.our_request or case.request, case.ours[1]
                worker.measure(way, request, is_trimmed=False)  # which brings the libraries in
                worker.drop_spare_outputs()
                sample = worker.measure(way, request, is_trimmed=True)
                found: dict[str, Any] = {"label": f"{way}, {case.label}"}
                if isinstance(sample, Failure):
                    cases.append(found | {"verdict": "avdec failed", "reason": sample.reason})
                    continue
                count = len(request.indices) + len(request.indices) % 2
                size_bytes = count * request.size[0] * request.size[1] * _FLOAT_PIXEL_BYTES
                ratio = sample.peak_bytes / size_bytes
                verdict = "met" if ratio <= _MOST else "MISSED"
                cases.append(found | {"size_bytes": size_bytes, "ratio": ratio, "verdict": verdict})
    return {"cases": cases}


def peak_lines(result: dict[str, Any]) -> Iterator[str]:
    yield f"{TITLE} [qwen-memory]: must reach {_MOST}x; aim {_AIM}x"
    for case in result["cases"]:
        figure = (
            case.get("reason") or f"{case['ratio']:.2f}x of {readable_size(case['size_bytes'])}"
        )
        yield printable(f"  {case['label']}: {figure}, {case['verdict']}")
