"""A folder with media of every kind that a loader treats differently at a URL."""

import csv
import io
import tarfile

import av
import numpy as np

from .encoding import encode_video
from .speech_folder import RATE, noise

COUNT = 12


def flac(samples):
    with av.open(data := io.BytesIO(), "w", format="flac") as output:
        stream = output.add_stream("flac", RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples, "s16", "mono")
        frame.sample_rate = RATE
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return data.getvalue()


def noisy_video(count, seed=0, **arguments):
    """Of about 9 KB a frame, and quick to encode."""
    frames = np.random.default_rng(seed).integers(0, 256, (count, 96, 160, 3), np.uint8)
    options = {"preset": "ultrafast", "qp": "10"}
    return encode_video(frames=frames, size=(160, 96), gop=16, options=options, **arguments)


def write_tar(path, members, **options):
    with tarfile.open(path, "w", **options) as archive:
        for name, data in members.items():
            (info := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(info, io.BytesIO(data))


def write_listed(folder, name, media, columns=None):
    """As files with `NAME.csv`, and as `NAME.tar` with `NAME-members.csv`."""
    for path, data in media.items():
        (folder / path).write_bytes(data)
    write_tar(folder / f"{name}.tar", media)
    with tarfile.open(folder / f"{name}.tar") as archive:
        members = [
            {"tar_path": f"{name}.tar", "tar_offset": m.offset_data, "tar_length": m.size}
            for m in archive
        ]
    files = [{"path": path, "label": n % 3} | (columns or {}) for n, path in enumerate(media)]
    for manifest, rows in (
        (name, files),
        (f"{name}-members", list(map(dict.__or__, files, members))),
    ):
        with open(folder / f"{manifest}.csv", "w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)


def write_remote_folder(folder):
    """`clips` have the columns of copies, and `sounds` are FLAC files."""
    clips = {f"{n}.mp4": noisy_video(40, seed=n, audio="aac") for n in range(COUNT)}
    write_listed(folder, "clips", clips, {"width": 160, "height": 96, "num_frames": 40})
    write_listed(folder, "sounds", {f"{n}.flac": flac(noise(n, 1 + n / 4)) for n in range(COUNT)})
    return folder


def dataset_of(root, source="clips.csv", **keywords):
    from avdec.data import AudioDataset, ClipDataset

    if source.startswith("sounds"):
        return AudioDataset(f"{root}/{source}", **{"sample_rate": RATE, "seconds": 1} | keywords)
    clip = {"num": 4, "stride": 2, "width": 24, "height": 16}
    return ClipDataset(f"{root}/{source}", **clip | keywords)


def without_paths(batches):
    return [{key: value for key, value in batch.items() if key != "path"} for batch in batches]
