"""The data set and the loader under torch's DataLoader, several ranks, Lightning and Accelerate."""

import json
import logging
import os
import subprocess
import sys

import pytest
import torch
from support.clip_folder import SMALL, assert_same, rows_of
from torch.utils.data import DataLoader

from avdec.data import ClipDataset, ClipLoader

pytestmark = pytest.mark.integration

RANDOM = {"num": 3, "fps": 10, "crop": "random", "flip": 0.5, "dtype": "float32", **SMALL}


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_data_loader_workers_give_the_same_samples_in_each_epoch(own_videos, start):
    (own_videos / "odd/3.mp4").write_bytes(b"")
    dataset = ClipDataset(own_videos, sample_rate=8000, **RANDOM)
    options = {"num_workers": 2, "multiprocessing_context": start, "persistent_workers": True}
    theirs = DataLoader(dataset, 4, **options)
    for epoch in range(2):
        dataset.set_epoch(epoch)
        assert_same(list(theirs), list(ClipLoader(dataset, 4, shuffle=False)))


def test_forked_workers_log_a_bad_file_once_between_them(own_videos, tmp_path, monkeypatch):
    (own_videos / "odd/3.mp4").write_bytes(b"")
    handler = logging.FileHandler(tmp_path / "log")
    monkeypatch.setattr(logging.getLogger("avdec.data"), "handlers", [handler])
    loader = DataLoader(
        ClipDataset(own_videos, **RANDOM), num_workers=2, multiprocessing_context="fork"
    )
    assert [len(list(loader)) for _ in range(3)] == [10] * 3
    handler.close()
    assert (tmp_path / "log").read_text().count("3.mp4") == 1


RANK = """
import json, sys, torch, avdec.data

loader = avdec.data.ClipLoader(avdec.data.ClipDataset(sys.argv[1], num=2), 2)
torch.distributed.init_process_group(
    "gloo", init_method=f"file://{sys.argv[2]}", rank=int(sys.argv[3]), world_size=2
)
epochs = []
for epoch in range(2):
    epochs.append([])
    for batch in loader:  # this would hang or fail if the ranks' batches differed in count or size
        rows = [torch.empty_like(batch["index"]) for _ in range(2)]
        torch.distributed.all_gather(rows, batch["index"])
        epochs[-1] += torch.cat(rows).tolist()
print(json.dumps([len(loader), epochs, loader.state_dict()]))
torch.distributed.destroy_process_group()
"""


def test_two_processes_on_gloo(own_videos, tmp_path):
    (own_videos / "odd/3.mp4").unlink()
    command = [sys.executable, "-c", RANK, own_videos, tmp_path / "meeting"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    ranks = [
        subprocess.Popen([*command, rank], env=environment, stdout=subprocess.PIPE) for rank in "01"
    ]
    try:
        first, second = (json.loads(rank.communicate(timeout=300)[0]) for rank in ranks)
    finally:
        for rank in ranks:
            rank.kill()
    assert first == second
    length, epochs, state = first
    assert length == 2 and state["epoch"] == 2 and epochs[0] != epochs[1]
    assert [len(set(rows)) for rows in epochs] == [8, 8]


def test_the_interpreter_exits_in_the_middle_of_a_pass(videos):
    script = (
        f"from avdec.data import *; dataset = ClipDataset({str(videos)!r}, num=2); "
        "batches = iter(ClipLoader(dataset, 1)); next(batches)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("steps", [3, 4])
def test_lightning_trains_and_resumes(videos, tmp_path, steps):
    import lightning

    seen = []

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(24, 2)

        def training_step(self, batch):
            seen.append(batch)
            scores = self.layer(batch["video"].mean(dim=(1, 2, 3)))
            return torch.nn.functional.cross_entropy(scores, batch["label"])

        def validation_step(self, batch):
            assert batch["video"].shape[1:] == (3, 3, 16, 24)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    def new_loader():
        return ClipLoader(ClipDataset(videos, **RANDOM), 4)

    def fit(**options):
        saver = lightning.pytorch.callbacks.ModelCheckpoint(
            tmp_path, "{step}", every_n_train_steps=1, save_top_k=-1
        )
        trainer = lightning.Trainer(
            accelerator="cpu",
            max_epochs=3,
            logger=False,
            enable_progress_bar=False,
            callbacks=saver,
        )
        trainer.fit(Model(), new_loader(), new_loader(), **options)

    fit()
    wanted = [batch for loader in [new_loader()] * 3 for batch in loader]
    assert_same(seen, wanted)
    del seen[steps:]
    fit(ckpt_path=tmp_path / f"step={steps}.ckpt")
    assert_same(seen, wanted)


def test_accelerate_prepares_and_checkpoints_it(videos, tmp_path):
    from accelerate import Accelerator
    from accelerate.utils import send_to_device

    accelerator, model = Accelerator(cpu=True), torch.nn.Linear(24, 2)
    model, loader = accelerator.prepare(model, ClipLoader(ClipDataset(videos, **RANDOM), 4))
    accelerator.register_for_checkpointing(loader)
    rows = []
    for step, batch in enumerate(loader):
        batch = send_to_device(batch, accelerator.device)
        accelerator.backward(model(batch["video"]).mean())
        rows += batch["index"].tolist()
        if step == 0:
            accelerator.save_state(tmp_path)
    accelerator.load_state(tmp_path)
    assert sorted(rows) == list(range(10)) and rows_of(loader) == rows[4:]
