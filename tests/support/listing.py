"""Makes the files of small data sets, whose videos are told apart by their first frames."""

import functools
import io
import tarfile
from pathlib import Path

from avdec.data import ClipDataset

from .encoding import encode_video, read_frame_number


@functools.cache
def video(first_number, container="mp4"):
    """Ten frames, which last 0.4 s."""
    codec = "libvpx-vp9" if container == "webm" else "libx264"
    return encode_video(container, codec=codec, frames=10, first_number=first_number)


def create(files):
    """From each path to its text, its bytes, or the number of a video's first frame."""
    for name, content in files.items():
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, int):
            content = video(content, path.suffix[1:].lower())
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def shard(members, mode="w"):
    """From a dict, or from pairs where a name comes twice. The contents are as in `create`."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=mode) as archive:
        for name, content in members.items() if isinstance(members, dict) else members:
            data = video(content) if isinstance(content, int) else content
            data = data.encode() if isinstance(data, str) else data
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def shown(source):
    """The number of each row's first frame, and the name or else the number of its label."""
    dataset = ClipDataset(source, num=2, layout="NHWC", on_error="raise")
    classes, rows = dataset.classes, []
    for sample in dataset:
        label = sample.get("label")
        rows.append(
            (read_frame_number(sample["video"][0].numpy()), classes[label] if classes else label)
        )
    return rows
