"""The arguments of PyAV's that only some of its releases take."""

from __future__ import annotations

from typing import Any


def one_scaler_thread() -> dict[str, Any]:
    """For `reformat`, which has had threads since av 17."""
    return {"threads": 1} if _release() >= 17 else {}


def lenient_metadata() -> dict[str, Any]:
    """For `av.open`, which before av 19 fails on tags that are not UTF-8."""
    return {"metadata_errors": "replace"} if _release() < 19 else {}


def _release() -> int:
    import av

    return int(av.__version__.partition(".")[0])
