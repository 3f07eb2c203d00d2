"""AudioDataset. The examples read `videos/`, whose four files each have 4 s of sound."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from avdec._api.sound_span import nearest_sample
from avdec._base.arguments import (
    checked_channels,
    checked_choice,
    checked_integer,
    checked_positive,
    checked_sample_rate,
)
from avdec._catalog.catalog import Source
from avdec._catalog.choices import Choices
from avdec.data._audio_samples import AudioSamples
from avdec.data._row_dataset import (
    RowDataset,
    check_transform,
    checked_options,
    checked_rows,
    replaces_bad,
)
from avdec.data._samples import Transform
from avdec.data._stretch import Stretch

_TYPES = "float32", "float16", "bfloat16", "int16"


class AudioDataset(RowDataset):
    """The sound of each row, whole or as a random stretch. No file is opened before it is drawn.

    Every draw of a row is fresh, and a run is repeatable from `seed`. `dataset[row]` is a dict of:

    - `audio`: (channels, samples), resampled as by `resampler="high"`.
    - `audio_length`: how many of those samples are the file's. The rest are zeros.
    - `start`, `sample_rate`: the second in the file at which it begins, and its rate.
    - `valid`: false only for a sample that an evaluation must not count.
    - `path`, `index`: the file and its row.
    - `label`, `columns`: a number or a vector, and a dict of texts, if the source has them.

    Args:
        source: A `Catalog`, or any source of one: a folder, a manifest, tar shards, a list or a
            Hugging Face data set. Its files may be videos with sound.
        sample_rate: Of every sample, in Hz.
        seconds: Take a random stretch of this length from within the row, padded if the row is
            shorter. By default the row's whole sound.
        channels: One is the average of all.
        dtype: "float32", "float16", "bfloat16" or "int16", or such a type of torch.
        transform: `transform(sample, generator)` returns the sample, in any form. `generator` is a
            `torch.Generator` that is seeded for this draw.
        on_error: "replace" logs a bad file once and takes another row, or "raise". Outside a
            `ClipLoader`, a bad file always raises where a wrapper or a sampler of your own could
            make the other row a wrong one.
        seed: Of everything that is drawn, a loader's order included.
        decoder_options: Keywords for each `AVDecoder`, such as `timeout` and `audio_stream`.

    Raises:
        TypeError, ValueError: An argument or a manifest is wrong, or there is no file.
        OSError: The source cannot be read.
        InvalidMediaError: From a sample, when most of the files are bad.

    Example:
        >>> dataset = avdec.data.AudioDataset("videos", sample_rate=16000, seconds=1.5)
        >>> dataset[3]["audio"].shape, dataset[3]["label"]
        (torch.Size([1, 24000]), 1)
    """

    _samples: AudioSamples
    _doubt_remedy = "Use ClipLoader, a subclass in place of a wrapper, or a sampler with `indices`"

    def __init__(
        self,
        source: Source,
        *,
        sample_rate: int,
        seconds: float | None = None,
        channels: int = 1,
        dtype: Any = "float32",
        transform: Transform | None = None,
        on_error: Literal["replace", "raise"] = "replace",
        seed: int = 0,
        decoder_options: Mapping[str, Any] | None = None,
    ) -> None:
        rate, channel_count = checked_sample_rate(sample_rate), checked_channels(channels)
        if rate is None or channel_count is None:
            raise TypeError(
                "sample_rate and channels must be numbers, so that any files make a batch"
            )
        length = None
        if seconds is not None:
            length = nearest_sample(checked_positive("seconds", seconds), rate)
            if not length:
                raise ValueError(f"seconds={seconds} is less than one sample at {rate} Hz")
        type_name = checked_choice("dtype", str(dtype).removeprefix("torch."), _TYPES)
        check_transform(transform)
        replaces, seed = replaces_bad(on_error), checked_integer("seed", seed, 0)
        options = checked_options(decoder_options)

        rows = checked_rows(source, Choices(is_for_sound=True), options)
        stretch = Stretch(rate, length, channel_count, type_name)
        self._samples = AudioSamples(rows, stretch, transform, seed, replaces, options)

    def durations(self) -> NDArray[np.float64]:
        """Find how long each row's whole sound is, as `batch_seconds` takes it.

        A row's range or its column `duration` tells, and other files are opened once, in parallel.

        Returns:
            Seconds for each row, or NaN where the file cannot be read.

        Example:
            >>> avdec.data.AudioDataset("videos", sample_rate=16000).durations().round(1).tolist()
            [4.0, 4.0, 4.0, 4.0]
        """
        return self._samples.durations(np.arange(len(self)), has_slack=False)
