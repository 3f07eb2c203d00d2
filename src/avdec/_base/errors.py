"""The exceptions that avdec raises."""


class AVDecError(Exception):
    """The base class of avdec's own errors.

    The message names the source, the method that was called and the cause. Every error can be
    pickled, so it can be passed from a worker process to its parent.

    Example:
        >>> try:
        ...     avdec.AVDecoder(b"not a video").frames([0])
        ... except avdec.AVDecError as error:
        ...     print(type(error).__name__)
        InvalidMediaError
    """


class InvalidMediaError(AVDecError, ValueError):
    """The file cannot be opened as media, or the chosen stream is encrypted or has no decoder.

    This error is also a `ValueError`.

    Example:
        >>> avdec.AVDecoder(b"not a video").info
        Traceback (most recent call last):
        InvalidMediaError: <11 bytes>: info: ...
    """


class DamagedMediaError(AVDecError):
    """The requested frames or samples are damaged. Other parts of the file may still be readable.

    Example:
        >>> avdec.AVDecoder("damaged.mp4").frames([49])
        Traceback (most recent call last):
        DamagedMediaError: damaged.mp4: frames: ...
    """


class NoStreamError(AVDecError, AssertionError):
    """The file does not have the requested video or audio stream.

    This error is also an `AssertionError`, so handlers written for Energon's decoder catch it.

    Example:
        >>> avdec.AVDecoder("clip.mp4", audio_stream=1).audio()
        Traceback (most recent call last):
        NoStreamError: clip.mp4: audio: there is no audio stream 1: the file has 1, ...
    """


class LimitError(AVDecError):
    """The file or the request exceeds one of the decoder's `Limits`, or memory has run out.

    Example:
        >>> avdec.AVDecoder("clip.mp4", limits=avdec.Limits(max_output_bytes=1000)).frames([0])
        Traceback (most recent call last):
        LimitError: clip.mp4: frames: 172800 bytes of output exceed the limit of 1000; ...
    """


class DecodeTimeout(AVDecError, TimeoutError):
    """A call took longer than the decoder's `timeout`. The decoder remains usable.

    This error is also a `TimeoutError`.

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
