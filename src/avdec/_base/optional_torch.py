"""What to tell someone who installed avdec without PyTorch, and asks for a tensor."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needs_torch(purpose: str, instead: str = "") -> Iterator[None]:
    """Goes around an import of torch."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        advice = f"run `pip install torch`, or {instead}" if instead else "run `pip install torch`"
        message = f"{purpose} needs PyTorch, which is not installed: {advice}"
        raise ModuleNotFoundError(message, name="torch") from None
