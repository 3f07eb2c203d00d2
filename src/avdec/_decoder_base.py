"""A decoder's life: its making, pickling and closing."""

from __future__ import annotations

import os
from typing import IO, TYPE_CHECKING, Any, Self, TypeAlias

from avdec._limits import Limits
from avdec._media import Media
from avdec._options import OnDamage, Options, StreamChoice
from avdec._results import Output
from avdec._source import source_of

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

Stream: TypeAlias = "str | os.PathLike[str] | ReadableBuffer | IO[bytes]"

_PICKLE_VERSION = 1


class DecoderBase:
    def __init__(
        self,
        stream: Stream,
        suppress_warnings: bool = False,
        *,
        offset: int = 0,
        length: int | None = None,
        video_stream: StreamChoice = None,
        audio_stream: StreamChoice = None,
        threads: int = 1,
        output: Output = "torch",
        rotate: bool = True,
        on_damage: OnDamage = "raise",
        timeout: float | None = None,
        index: bytes | None = None,
        limits: Limits | None = None,
    ) -> None:
        if not isinstance(index, bytes | bytearray | memoryview | None):
            raise TypeError(f"index must be bytes from export_index(), not {type(index).__name__}")
        options = Options(
            offset=offset,
            length=length,
            video_stream=video_stream,
            audio_stream=audio_stream,
            threads=threads,
            output=output,
            rotate=rotate,
            on_damage=on_damage,
            timeout=timeout,
            limits=limits,
        )
        self._attach(stream, options, None if index is None else bytes(index), suppress_warnings)

    def _attach(self, stream: Any, options: Options, index: bytes | None, is_quiet: bool) -> None:
        self._media = Media(source_of(stream), options, index, warns=not is_quiet)
        self._stream = stream

    @property
    def stream(self) -> Any:
        """The source, as it was given."""
        return self._stream

    @stream.setter
    def stream(self, stream: Stream) -> None:
        self._attach(stream, self._media.options, None, self.suppress_warnings)

    @property
    def suppress_warnings(self) -> bool:
        return not self._media.warns

    @suppress_warnings.setter
    def suppress_warnings(self, value: bool) -> None:
        self._media.warns = not value

    def close(self) -> None:
        """Release the file and the codecs. A later call opens them again."""
        self._media.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._media.source.name!r})"

    def __getstate__(self) -> dict[str, Any]:
        media = self._media
        stream, offset = media.source.portable(media.options.offset, media.options.length)
        return {
            "version": _PICKLE_VERSION,
            "stream": stream,
            "suppress_warnings": self.suppress_warnings,
            "options": media.options.to_dict() | {"offset": offset},
            "index": media.known_indexes(),
            # Those of a subclass, or of whoever labelled the decoder.
            "attributes": {k: v for k, v in vars(self).items() if k not in ("_media", "_stream")},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > _PICKLE_VERSION:
            raise ValueError(f"a decoder pickled in format {state['version']} needs a newer avdec")
        options = Options.from_dict(state["options"])
        self._attach(state["stream"], options, state["index"], state["suppress_warnings"])
        vars(self).update(state["attributes"])

    def _describe(self) -> dict[str, Any]:
        """What a trace needs to make this decoder again."""
        options = self._media.options.to_dict()
        del options["limits"]
        return {
            "name": self._media.source.name,
            "path": self._media.source.path,
            "options": options,
        }
