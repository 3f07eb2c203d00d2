"""The exceptions that avdec raises."""


class AVDecError(Exception):
    """The base of avdec's own errors. A message names the source, the request and the cause.

    Example:
        >>> try:
        ...     avdec.AVDecoder(b"not a video").frames([0])
        ... except avdec.AVDecError as error:
        ...     print(type(error).__name__)
        InvalidMediaError
    """


class InvalidMediaError(AVDecError, ValueError):
    """No stream of the file can be opened, or the chosen one is encrypted or has no decoder.

    Example:
        >>> avdec.AVDecoder(b"not a video").info
        Traceback (most recent call last):
        InvalidMediaError: <11 bytes>: info: ...
    """


class DamagedMediaError(AVDecError):
    """The file opens, but the data asked for is bad. Its other parts may still be read.

    Example:
        >>> avdec.AVDecoder("damaged.mp4").frames([49])
        Traceback (most recent call last):
        DamagedMediaError: damaged.mp4: frames: ...
    """


class NoStreamError(AVDecError, AssertionError):
    """The file has no such stream. Handlers written for Energon's AssertionError catch it.

    Example:
        >>> avdec.AVDecoder("clip.mp4", audio_stream=1).audio()
        Traceback (most recent call last):
        NoStreamError: clip.mp4: audio: there is no audio stream 1: the file has 1
    """


class LimitError(AVDecError):
    """The file or the request exceeds one of the decoder's `Limits`.

    Example:
        >>> avdec.AVDecoder("clip.mp4", limits=avdec.Limits(max_output_bytes=1000)).frames([0])
        Traceback (most recent call last):
        LimitError: clip.mp4: frames: 172800 bytes of output exceed the limit of 1000; ...
    """


class DecodeTimeout(AVDecError, TimeoutError):
    """A call ran past the decoder's `timeout`. The decoder stays usable.

    Example:
        >>> avdec.AVDecoder("clip.mp4", timeout=1e-9).frames()
        Traceback (most recent call last):
        DecodeTimeout: clip.mp4: frames: ...
    """


class StoreTimeout(DecodeTimeout):
    """It was a server that took so long, and so nothing is known to be wrong with the file."""


class InternalError(AVDecError):
    """A bug in avdec."""


class UsageError(ValueError, AssertionError):
    """A bad argument for which Energon raises AssertionError."""


class OutOfRange(IndexError):
    """Reaches the caller as an IndexError that names the source."""


class IndexContradicted(Exception):
    """The stream is not as its index says. The decoder builds a dearer one and starts again."""
