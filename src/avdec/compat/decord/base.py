"""Another place from which programs import decord's error."""

from avdec.compat.decord._ffi.base import DECORDError

__all__ = ["DECORDError"]
