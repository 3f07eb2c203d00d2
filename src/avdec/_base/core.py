"""The C++ core, as the layers above import it."""

from avdec import _native as native

__all__ = ["native"]
