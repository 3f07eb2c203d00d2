"""The job that `avdec preencode` replaces: a process pool over qwen-vl-utils.

The imports are paid once and shared by fork, and each worker keeps to one thread.
"""

import argparse
import importlib
import json
import multiprocessing
import os
from functools import partial
from pathlib import Path

import torch
from qwen_vl_utils import vision_process

from benchmarks.request import QWEN_SETTINGS


def encode(video: Path, output_dir: Path) -> None:
    message = {"role": "user", "content": [{"type": "video", "video": str(video), **QWEN_SETTINGS}]}
    _, videos, kwargs = vision_process.process_vision_info([message], return_video_kwargs=True)
    entry = output_dir / video.stem
    entry.mkdir()
    torch.save(videos, entry / "video_inputs.pt")
    (entry / "video_kwargs.json").write_text(json.dumps(kwargs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--output_dir", type=Path, required=True)
    parser.add_argument("--num_workers", type=int, required=True)
    parser.add_argument("--backend", required=True)
    arguments = parser.parse_args()

    importlib.import_module(arguments.backend)
    vision_process.FORCE_QWENVL_VIDEO_READER = arguments.backend
    # Its fallback would hide the backend's own error.
    readers = vision_process.VIDEO_READER_BACKENDS
    readers["torchvision"] = readers[arguments.backend]
    os.environ["TORCHCODEC_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    videos = sorted(arguments.folder.iterdir())
    with multiprocessing.get_context("fork").Pool(arguments.num_workers) as pool:
        list(pool.imap_unordered(partial(encode, output_dir=arguments.output_dir), videos))
        pool.close()
        pool.join()


if __name__ == "__main__":
    main()
