"""Where decoders of fsspec files that the first release pickled look for their source."""

from avdec._sources.remote import RemoteFile

__all__ = ["RemoteFile"]
