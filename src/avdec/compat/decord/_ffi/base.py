"""decord's errors and version."""

__version__ = "0.6.0"


class DECORDError(Exception):
    """The file cannot be decoded as asked."""


class DECORDLimitReachedError(Exception):
    """More frames were damaged than `fault_tol` allows."""
