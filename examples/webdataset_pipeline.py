"""Packs videos into a tar shard, streams it with WebDataset, and reads one member in place.

python examples/webdataset_pipeline.py tests/data/samples out/shard.tar
"""

import sys
import tarfile
from pathlib import Path

import webdataset
from torch.utils.data import DataLoader

import avdec

EXTENSIONS = ("avi", "mkv", "mov", "mp4", "webm")


def write_shard(folder, shard):
    paths = sorted(path for path in Path(folder).rglob("*") if path.suffix[1:] in EXTENSIONS)
    Path(shard).parent.mkdir(parents=True, exist_ok=True)
    with webdataset.TarWriter(shard) as writer:
        for number, path in enumerate(paths):
            key = f"{number:06}"
            writer.write({"__key__": key, path.suffix[1:]: path.read_bytes(), "txt": path.stem})


def sample_frames(decoder):
    return decoder.frames(num=8, width=112, height=112).data


def stream(shard):
    dataset = (
        webdataset.WebDataset(shard, shardshuffle=False)
        # Each video becomes an unopened AVDecoder, so only the frames asked for are decoded.
        .decode(avdec.AVWebdatasetDecoder(video_decode_audio=False))
        .to_tuple(";".join(EXTENSIONS), "txt")
        .map_tuple(sample_frames, None)
    )
    for frames, captions in DataLoader(dataset, batch_size=2, num_workers=1):
        print(f"frames {tuple(frames.shape)}, captions {list(captions)}")


def read_in_place(shard):
    with tarfile.open(shard) as archive:
        member = next(member for member in archive if member.name.endswith(EXTENSIONS))
    with avdec.AVDecoder(shard, offset=member.offset_data, length=member.size) as decoder:
        print(f"{member.name} has {decoder.num_frames} frames")


if __name__ == "__main__":
    folder, shard = sys.argv[1:]
    write_shard(folder, shard)
    stream(shard)
    read_in_place(shard)
