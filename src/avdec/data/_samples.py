"""The sample that a draw of a row gives, as far as that is the same for clips and for sound."""

from __future__ import annotations

import functools
import logging
import os
import zlib
from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from avdec import AVDecError, AVDecoder
from avdec._base.text import printable
from avdec._base.url_secrets import without_secrets
from avdec._catalog.location import Location
from avdec._catalog.rows import Row, Rows
from avdec._sources.opening import Opening
from avdec._sources.outages import is_outage
from avdec._sources.read_ahead import ReadAhead
from avdec.data._counts import DrawCounts
from avdec.data._draws import Bucket, Draw, Purpose
from avdec.data._store import Store, aimed_at, open_for_facts, raise_if_of_store

LOG = logging.getLogger("avdec.data")

Sample: TypeAlias = dict[str, Any]
Transform: TypeAlias = Callable[[Sample, torch.Generator], Any]
Preparer: TypeAlias = Callable[[int, Draw], Callable[[], Any]]


class BadFile(AVDecError):
    """Goes up through any wrapper, so that all of an item is replaced and not just its media."""

    draw: Draw  # of its stand-in
    seed: int
    noun: str


class Samples:
    """What a data set and its loaders share. Any number of threads may read at once."""

    noun: ClassVar[str]  # what messages call a row

    def __init__(
        self,
        rows: Rows,
        transform: Transform | None,
        seed: int,
        replaces_bad: bool,
        decoder_options: dict[str, Any],
    ) -> None:
        self.rows = rows
        self.buckets: list[Bucket | None] = [None]
        self.bucket_numbers: NDArray[np.intp] | None = None  # each row's place among them
        self.seed = seed
        self.counts = DrawCounts(len(rows))
        self._transform = transform
        self._replaces_bad = replaces_bad
        self._decoder_options = decoder_options
        self._checksum: int | None = None
        self._is_logged = torch.zeros(len(rows), dtype=torch.bool, device="cpu")
        self._is_logged.share_memory_()  # type: ignore[no-untyped-call]
        self._logged_paths: dict[str, object] = {}
        self._store = Store()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_store"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if type(self) is Samples:  # Pickles from before `AudioDataset` name it for clips.
            from avdec.data._clip_samples import ClipSamples

            self.__class__ = ClipSamples
            self.__setstate__(state)
            return
        vars(self).update(state, _store=Store())
        self._is_logged.share_memory_()  # type: ignore[no-untyped-call]

    def read(self, number: int, draw: Draw) -> Any:
        raise NotImplementedError

    def preparer(self) -> Preparer | None:
        """It gives a function that does the rest of `read`. Most of the Python has run by then.

        That takes several times as long between two decodes, with the processor's caches cold, as
        for a whole batch in a row. And a thread that needs the GIL only once waits only once.
        """
        raise NotImplementedError

    def can_open(self, number: int) -> bool:
        try:
            with open_for_facts(self.rows.location(number), self._decoder_options) as decoder:
                return self._is_usable(decoder, number)
        except (AVDecError, OSError) as error:
            raise_if_of_store(error, self.rows, number, self._decoder_options)
            return False

    def _is_usable(self, decoder: AVDecoder, number: int) -> bool:
        raise NotImplementedError

    def fetch(self, number: int, draw: Draw, opening: Opening) -> ReadAhead:
        """A remote file, with as much at hand as it can keep of what the draw will read."""
        location, options = self.rows.location(number), self._decoder_options
        reader = self._store.open(location, aimed_at(location, options, opening))
        # Without a version, an index that takes a pass over the file would be built twice.
        if reader.whole is None and reader.version is not None:
            try:
                with location.open(opener=lambda _: reader, **options) as decoder:
                    self._announce(decoder, number, draw)
                reader.fetch_announced()
            except (AVDecError, OSError) as error:  # the sample will meet any other again
                if is_outage(error):
                    raise
        return reader

    def _announce(self, decoder: AVDecoder, number: int, draw: Draw) -> None:
        """Read or announce what the draw will need."""
        raise NotImplementedError

    def _open(self, location: Location, draw: Draw) -> AVDecoder:
        opener = functools.partial(self._remote_reader, location, draw)
        return location.open(opener=opener, **self._decoder_options)

    def _remote_reader(self, location: Location, draw: Draw, opening: Opening) -> ReadAhead:
        if draw.fetched is None:
            return self._store.open(location, opening)
        opening = opening._replace(cancellation=draw.fetched.cancellation)
        return draw.fetched.take(location) or self._store.open(location, opening)

    @property
    def has_transform(self) -> bool:
        return self._transform is not None

    def _bad_file(self, number: int, error: Exception, stand_ins_draw: Draw) -> BadFile:
        raise_if_of_store(error, self.rows, number, self._decoder_options)
        path, claim = self.rows.location(number).path, object()
        if self._logged_paths.setdefault(path, claim) is claim and not self._is_logged[number]:
            self._is_logged[number] = True
            LOG.warning(
                "replacing an unreadable %s with another one: %s", self.noun, printable(str(error))
            )
        failure = BadFile(str(error))
        failure.draw, failure.seed, failure.noun = stand_ins_draw, self.seed, self.noun
        return failure

    def _describe(self, sample: Sample, row: Row, number: int, draw: Draw) -> None:
        sample["path"], sample["index"] = row.location.path, number
        if row.label is not None:
            sample["label"] = row.label
        if row.columns:
            sample["columns"] = row.columns
        if not draw.is_for_collate:
            for name, value in sample.items():
                if isinstance(value, np.ndarray):
                    sample[name] = torch.from_numpy(value)

    def _transformed(self, sample: Sample, number: int, draw: Draw) -> Any:
        if self._transform is None:
            return sample
        (seed,) = draw.seeds(Purpose.TRANSFORM, self.seed, number).generate_state(1).tolist()
        transformed = self._transform(sample, torch.Generator().manual_seed(seed))
        if transformed is None:
            raise TypeError("transform must return the sample, but it returned None")
        return transformed

    def checksum(self) -> int:
        """Of the rows and the buckets. Moving all files to another folder does not change it."""
        if self._checksum is None:
            paths = [without_secrets(p) if "://" in p else p for p in self.rows.listed_paths()]
            common_length = os.path.commonprefix(paths).rfind("/") + 1  # noqa: RUF071
            text = "\n".join([str(self.buckets), *(path[common_length:] for path in paths)])
            times = np.nan_to_num(self.rows.times()).astype("<f8")
            self._checksum = zlib.crc32(text.encode(errors="surrogatepass") + times.tobytes())
        return self._checksum
