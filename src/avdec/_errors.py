"""The exceptions that avdec raises."""


class AVDecError(Exception):
    """The base of avdec's own errors. A message names the source, the request and the cause."""


class InvalidMediaError(AVDecError, ValueError):
    """No stream of the file can be opened."""


class DamagedMediaError(AVDecError):
    """The file opens, but the data asked for is bad."""


class NoStreamError(AVDecError, AssertionError):
    """The file has no such stream. Handlers written for Energon's AssertionError catch it."""


class LimitError(AVDecError):
    """The file or the request exceeds one of the decoder's `Limits`."""


class DecodeTimeout(AVDecError, TimeoutError):
    """A call ran past the decoder's `timeout`. The decoder stays usable."""


class InternalError(AVDecError):
    """A bug in avdec."""


class UsageError(ValueError, AssertionError):
    """A bad argument for which Energon raises AssertionError."""


class OutOfRange(IndexError):
    """Reaches the caller as an IndexError that names the source."""


class IndexContradicted(Exception):
    """The stream is not as its index says. The decoder builds a dearer one and starts again."""
