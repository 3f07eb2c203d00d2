"""The data set and the loader under torch's DataLoader, several ranks and the trainers."""

import functools
import itertools
import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from support.clip_folder import SMALL, assert_same, rows_of
from support.two_ranks import run_on_two_ranks
from torch.utils.data import DataLoader

from avdec._cli import main
from avdec._inspection.trace_reader import read_trace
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


@pytest.fixture(scope="module")
def under(videos, tmp_path_factory):
    """Gives what each of two ranks found under a host of `rank_programs.py`."""

    @functools.cache
    def run(host):
        program = Path(__file__).with_name("rank_programs.py")
        return run_on_two_ranks(program, host, videos, folder=tmp_path_factory.mktemp(host))

    return run


def test_two_processes_on_gloo(under):
    first, second = under("plain")
    assert first["training"] == second["training"]
    length, epochs, state = first["training"]
    assert length == 2 and state["epoch"] == 2 and epochs[0] != epochs[1]
    assert [len(set(rows)) for rows in epochs] == [8, 8]
    assert first["evaluated"] == [[0, 2], [4, 6], [7]]
    assert second["evaluated"] == [[1, 3], [5], [8]]


def are_fresh(*ranks):
    samples = [tuple(sample) for batches in ranks for batch in batches for sample in batch]
    return len(set(samples)) == len(samples) > 0


def test_two_ranks_with_a_stateful_data_loader(under):
    ranks = under("stateful")
    assert all(rank["resumed"] == rank["whole"][4:] for rank in ranks)
    assert are_fresh(*(rank["whole"] for rank in ranks))


def test_two_ranks_under_accelerate(under):
    for rank in under("accelerated"):
        for name, (ours, torchs) in rank["beside torch"].items():
            assert ours == torchs, name
        for steps in rank["random"]:
            assert sorted(itertools.chain(*steps)) == list(range(9))
        second, third = rank["whole"]
        assert [batch[1:] for batch in second] == [[False, True]] * 4 + [[True, True]]
        assert are_fresh([batch[0] for batch in second + third])
        assert rank["skipped"] == [3, second[2:], third]
        assert rank["loaded"] == [[second[2:], third]] * 2
        for length, *steps in rank["sounds"]:
            assert len(steps) == length and sorted(itertools.chain(*steps)) == list(range(13))
        assert rank["unprepared"] == [2, 0, 4, 2, 2, 1]


def test_two_ranks_under_lightning(under):
    first, second = ranks = under("lit")
    for name in "own", "distributed", "weighted", "batches":
        for whole, after_three, after_four in (rank[name] for rank in ranks):
            assert (len(whole), after_three, after_four) == (9, whole[3:], whole[4:]), name
        assert are_fresh(first[name][0], second[name][0]), name
        orders = [
            [
                row
                for rank in ranks
                for batch in rank[name][0][start : start + 3]
                for row, _ in batch
            ]
            for start in (0, 3, 6)
        ]
        assert all(sorted(rows) == list(range(12)) for rows in orders), name
        assert orders[0] != orders[1], name
    assert sorted(first["validated"] + second["validated"]) == sorted([*range(9)] * 3)
    assert sorted(itertools.chain(*first["predicted"], *second["predicted"])) == list(range(9))
    trained, predicted = zip(*(rank["sounds"] for rank in ranks), strict=True)
    assert sorted(itertools.chain(*trained[0], *trained[1])) == sorted([*range(13)] * 3)
    assert sorted(itertools.chain(*predicted[0], *predicted[1])) == list(range(13))


@pytest.mark.parametrize("holder", ["batches", "torch.batches"])
def test_the_interpreter_exits_in_the_middle_of_a_pass(videos, holder):
    script = (
        f"import torch; from avdec.data import *; dataset = ClipDataset({str(videos)!r}, num=2); "
        f"{holder} = iter(ClipLoader(dataset, 1)); next({holder})"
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


def test_accelerate_skips_batches_of_a_loader_that_it_has_not_prepared(videos):
    from accelerate import skip_first_batches
    from accelerate.data_loader import prepare_data_loader

    whole, resumed = (ClipLoader(ClipDataset(videos, **RANDOM), 3) for _ in range(2))
    for count in 2, 4, 0:
        assert_same(list(skip_first_batches(resumed, count)), list(whole)[count:])
    with pytest.raises(TypeError, match="Accelerator's prepare"):
        prepare_data_loader(whole)


def test_a_trace_of_a_loader_can_be_replayed(videos, tmp_path, capsys):
    script = (
        f"from avdec.data import *; dataset = ClipDataset({str(videos)!r}, repeats=(2, 1), "
        f"**{RANDOM}); loader = ClipLoader(dataset, 5); list(loader), list(loader)"
    )
    environment = os.environ | {"AVDEC_TRACE": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    requests = read_trace([str(tmp_path)]).requests
    assert [(each.method, len(each.kwargs["indices"])) for each in requests] == [("frames", 6)] * 20
    assert main(["replay", str(tmp_path), "--speed", "0"]) == 0
