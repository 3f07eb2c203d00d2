"""The sound that a draw of a row gives."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avdec import AVDecError, AVDecoder, InvalidMediaError
from avdec._catalog.rows import Row, Rows
from avdec.data._batch import new_memory
from avdec.data._draws import Draw, Purpose
from avdec.data._durations import Durations
from avdec.data._samples import Preparer, Sample, Samples, Transform
from avdec.data._stretch import Stretch

_MOST_REHEARSED_SECONDS = 60


class AudioSamples(Samples):
    noun = "recording"

    def __init__(
        self,
        rows: Rows,
        stretch: Stretch,
        transform: Transform | None,
        seed: int,
        replaces_bad: bool,
        decoder_options: dict[str, Any],
    ) -> None:
        super().__init__(rows, transform, seed, replaces_bad, decoder_options)
        self._stretch = stretch
        self._durations: Durations | None = None

    def read(self, number: int, draw: Draw) -> Any:
        return self._prepare(number, draw)()

    def preparer(self) -> Preparer:
        return self._prepare

    def _prepare(self, number: int, draw: Draw) -> Callable[[], Any]:
        row, random_number = self.rows[number], self._random_number(number, draw)
        description = {"sample_rate": self._stretch.sample_rate, "valid": not draw.is_filler}
        self._describe(description, row, number, draw)
        return functools.partial(self._read, number, draw, row, random_number, description)

    def _random_number(self, number: int, draw: Draw) -> int:
        if not self._stretch.length:
            return 0
        return int(draw.seeds(Purpose.SAMPLE, self.seed, number).generate_state(1, np.uint64)[0])

    def _announce(self, decoder: AVDecoder, number: int, draw: Draw) -> None:
        """Only decoding finds a stretch's bytes, but that takes less time than a round trip."""
        row, stretch = self.rows[number], self._stretch
        _, count = stretch.extent_of(decoder, row)
        if min(count, stretch.length or count) <= _MOST_REHEARSED_SECONDS * stretch.sample_rate:
            stretch.decode(decoder, row, self._random_number(number, draw), new_memory)

    def _read(
        self, number: int, draw: Draw, row: Row, random_number: int, description: Sample
    ) -> Any:
        stretch = self._stretch
        try:
            with self._open(row.location, draw) as decoder:
                sample = stretch.decode(decoder, row, random_number, draw.room)
            if sample["audio_length"] > draw.most_seconds * stretch.sample_rate:
                self._refuse_excess(number, sample["audio_length"], draw)
        except (AVDecError, OSError) as error:
            if not self._replaces_bad:
                raise
            is_filler = draw.is_filler or draw.is_evaluation  # in which no row may count twice
            raise self._bad_file(number, error, draw._replace(is_filler=is_filler)) from error
        return self._transformed(sample | description, number, draw)

    def _refuse_excess(self, number: int, length: int, draw: Draw) -> None:
        """Of a sound that is longer than its share of `batch_seconds`."""
        if self._durations is None:  # Its lengths play no part, as when a wrapper mixes it in.
            return
        name, planned = self.rows.location(number).name, self._durations.seconds[number]
        lasts = f"{name}: it lasts {length / self._stretch.sample_rate:g} s"
        if planned > draw.most_seconds:
            raise ValueError(
                f"{lasts}, but its batch has room for only {draw.most_seconds:g} s. With "
                "batch_seconds, a wrapper must keep the order of the dataset that it wraps"
            )
        raise InvalidMediaError(
            f"{lasts}, which is more than its row says, so it does not fit in its batch. "
            "Correct the row's duration in the manifest"
        )

    def durations(self, numbers: NDArray[np.intp], has_slack: bool) -> NDArray[np.float64]:
        if self._durations is None:
            rate = self._stretch.sample_rate
            self._durations = Durations(self.rows, rate, self._decoder_options)
        return self._durations.of(numbers, has_slack)

    def padded_durations(self, numbers: NDArray[np.intp], has_slack: bool) -> NDArray[np.float64]:
        if self._stretch.length is None:
            return self.durations(numbers, has_slack)
        return np.full(len(numbers), self._stretch.length / self._stretch.sample_rate)

    def _is_usable(self, decoder: AVDecoder, number: int) -> bool:
        stretch = self._stretch
        _, count = stretch.extent_of(decoder, self.rows[number])
        if stretch.length or self._durations is None:
            return True
        (most_seconds,) = self._durations.of(np.array([number]), has_slack=True)
        return not count - 1 > most_seconds * stretch.sample_rate
