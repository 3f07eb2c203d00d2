"""What each of two ranks does under a host: `python rank_programs.py HOST VIDEOS`. Prints JSON."""

import itertools
import json
import os
import sys
import threading
import warnings

import torch
from torch.utils.data import DataLoader, DistributedSampler, RandomSampler, Subset

from avdec.data import AudioDataset, ClipDataset, ClipLoader

RANK = int(os.environ["RANK"])


def clips(count=9, **options):
    paths = sorted(os.path.join(f, n) for f, _, names in os.walk(sys.argv[2]) for n in names)
    rows = [(paths[row % len(paths)], row % 2) for row in range(count)]
    size = {"width": 8, "height": 8, "dtype": "float32"}
    return ClipDataset(rows, num=2, stride=1, crop="random_resized", **size, **options)


def sounds(**options):
    """A loader of 13 rows, in batches of unlike sizes."""
    path = os.path.join(sys.argv[2], "even", "0.mp4")
    rows = [{"path": path, "offset": 0, "duration": (row + 1) / 20} for row in range(13)]
    return ClipLoader(AudioDataset(rows, sample_rate=8000), batch_seconds=1, **options)


def summary(batch):
    """Each sample's row, and a number that tells its clip."""
    return list(
        zip(batch["index"].tolist(), batch["video"].flatten(1).sum(1).tolist(), strict=True)
    )


def plain():
    training, evaluation = ClipLoader(clips(), 2), ClipLoader(clips(), 2, shuffle=False)
    torch.distributed.init_process_group("gloo")
    epochs = []
    for _ in range(2):
        epochs.append([])
        for batch in training:  # this would hang if the ranks' batches differed in count or size
            rows = [torch.empty_like(batch["index"]) for _ in range(2)]
            torch.distributed.all_gather(rows, batch["index"])
            epochs[-1] += torch.cat(rows).tolist()
    evaluated = [batch["index"].tolist() for batch in evaluation]
    return {"training": [len(training), epochs, training.state_dict()], "evaluated": evaluated}


def stateful():
    from torchdata.stateful_dataloader import StatefulDataLoader
    from torchdata.stateful_dataloader.sampler import StatefulDistributedSampler

    torch.distributed.init_process_group("gloo")

    def run(epochs, state=None):
        dataset = clips(12)
        sampler = StatefulDistributedSampler(dataset)
        loader = StatefulDataLoader(dataset, 2, sampler=sampler, num_workers=1)
        loader.load_state_dict(state or {})
        for epoch in epochs:
            sampler.set_epoch(epoch)  # and not the data set's
            for batch in loader:
                yield summary(batch), loader.state_dict()

    batches, states = zip(*run(range(3)), strict=True)
    return {"whole": batches, "resumed": [batch for batch, _ in run([1, 2], states[3])]}


def accelerated():
    from accelerate import Accelerator, DataLoaderConfiguration

    def train(kind, count, drop_last=False, **configuration):
        settings = DataLoaderConfiguration(**configuration)
        accelerator = Accelerator(
            cpu=True, gradient_accumulation_steps=2, dataloader_config=settings
        )
        loader, model = (
            kind(clips(count), 2, shuffle=True, drop_last=drop_last),
            torch.nn.Linear(1, 1),
        )
        optimizer, steps = torch.optim.SGD(model.parameters(), 1.0), 2 * len(loader)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / steps)
        model, optimizer, loader, schedule = accelerator.prepare(model, optimizer, loader, schedule)
        log = [steps, len(loader), loader.total_batch_size]
        for _ in range(2):
            rows = []
            for batch in loader:
                with accelerator.accumulate(model):
                    accelerator.backward(model(torch.ones(1)).sum())
                    optimizer.step()
                    schedule.step()
                rows += accelerator.gather_for_metrics(batch["index"]).tolist()
                log.append(
                    [len(batch["video"]), accelerator.sync_gradients, schedule.get_last_lr()]
                )
            log.append(len(set(rows)) if drop_last else sorted(rows))
        return log

    def evaluate(kind, **order):
        accelerator = Accelerator(cpu=True)
        loader = accelerator.prepare(kind(clips(), 2, **order))
        return [accelerator.gather_for_metrics(batch["index"]).tolist() for batch in loader]

    found = {"beside torch": {}}
    for name, run in {
        "odd": lambda kind: train(kind, 17),
        "even": lambda kind: train(kind, 12),
        "dropped": lambda kind: train(kind, 15, drop_last=True),
        "split": lambda kind: train(kind, 9, split_batches=True),
        "evaluation": lambda kind: evaluate(kind, shuffle=False),
        "sampler": lambda kind: evaluate(kind, sampler=[8, 1, 4, 0, 3]),
    }.items():
        found["beside torch"][name] = [run(ClipLoader), run(DataLoader)]
    generator = torch.Generator().manual_seed(RANK)
    found["random"] = [
        evaluate(ClipLoader, sampler=RandomSampler(range(9), generator=each))
        for each in (None, generator)
    ]

    def prepared(**configuration):
        accelerator = Accelerator(
            cpu=True, dataloader_config=DataLoaderConfiguration(**configuration)
        )
        dataset = clips(20, transform=lambda s, _: s | {"by": threading.current_thread().name})
        return accelerator, accelerator.prepare(ClipLoader(Subset(dataset, range(1, 18)), 2))

    def with_ends(accelerator, loader):
        assert_ours = lambda batch: all(name.startswith("avdec") for name in batch["by"])  # noqa: E731
        return [
            [summary(b), accelerator.gradient_state.end_of_dataloader, assert_ours(b)]
            for b in loader
        ]

    accelerator, loader = prepared()
    found["whole"] = [with_ends(accelerator, loader) for _ in range(3)][1:]
    accelerator, loader = prepared()
    loader.set_epoch(1)
    rest = accelerator.skip_first_batches(loader, 2)
    found["skipped"] = [len(rest), with_ends(accelerator, rest), with_ends(accelerator, loader)]

    accelerator = Accelerator(cpu=True)
    training, evaluation = accelerator.prepare(sounds(), sounds(shuffle=False))
    found["sounds"] = [
        [len(loader)] + [accelerator.gather_for_metrics(b["index"].tolist(), True) for b in loader]
        for loader in (training, evaluation)
    ]

    found["loaded"] = []
    for is_stateful in False, True:
        for is_resuming in False, True:
            accelerator, loader = prepared(use_stateful_dataloader=is_stateful)
            if not is_stateful:
                accelerator.register_for_checkpointing(loader)
            if is_resuming:
                accelerator.load_state(f"state-{is_stateful}")
                found["loaded"].append([with_ends(accelerator, loader) for _ in range(2)])
            else:
                list(itertools.islice(itertools.chain(loader, loader), 7))
                accelerator.save_state(f"state-{is_stateful}")
                accelerator.wait_for_everyone()

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found["unprepared"] = [len(list(ClipLoader(clips(8), 2))), len(caught)]
        loader = ClipLoader(clips(8), 2)
        found["unprepared"] += [len(loader), len(list(loader)), len(loader), len(caught)]
    return found


def lit():
    import lightning

    class Model(lightning.LightningModule):
        def __init__(self, new_loader):
            super().__init__()
            self.layer, self.new_loader = torch.nn.Linear(1, 1), new_loader
            self.trained, self.validated = [], []

        def train_dataloader(self):
            return self.new_loader()

        def val_dataloader(self):
            return ClipLoader(clips(), 2, shuffle=False)

        predict_dataloader = val_dataloader

        def training_step(self, batch):
            self.trained.append(summary(batch))
            return self.layer(torch.ones(1)).sum()

        def validation_step(self, batch):
            self.validated += batch["index"].tolist()
            self.log("mean", batch["video"].mean(), sync_dist=True, batch_size=len(batch["video"]))

        def predict_step(self, batch):
            return batch["index"].tolist()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    class Listener(Model):
        val_dataloader = validation_step = None

        def predict_dataloader(self):
            return sounds(shuffle=False)

        def training_step(self, batch):
            self.trained.append(batch["index"].tolist())
            return self.layer(torch.ones(1)).sum()

    def trainer(folder):
        saver = lightning.pytorch.callbacks.ModelCheckpoint(
            folder, "{step}", every_n_train_steps=1, save_top_k=-1
        )
        quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
        ranks = {"accelerator": "cpu", "devices": 2, "strategy": "ddp"}
        return lightning.Trainer(
            max_epochs=3, callbacks=saver, num_sanity_val_steps=0, **ranks, **quiet
        )

    class Batches(torch.utils.data.BatchSampler):
        pass

    def distributed():
        return ClipLoader(clips(12), 2, sampler=DistributedSampler(range(12)))

    lightning.seed_everything(1)
    found = {}
    weights = [1] * 12
    for name, new_loader in {
        "own": lambda: ClipLoader(clips(12), 2),
        "distributed": distributed,
        "weighted": lambda: ClipLoader(
            clips(12), 2, sampler=torch.utils.data.WeightedRandomSampler(weights, 12, False)
        ),
        "batches": lambda: ClipLoader(clips(12), batch_sampler=Batches(range(12), 2, False)),
    }.items():
        models = {steps: Model(new_loader) for steps in (0, 3, 4)}
        for steps, model in models.items():
            trainer(name).fit(model, ckpt_path=f"{name}/step={steps}.ckpt" if steps else None)
        found[name] = [model.trained for model in models.values()]
    listener = Listener(sounds)
    trainer("sounds").fit(listener)
    found["sounds"] = [listener.trained, trainer("sounds").predict(listener)]
    found["validated"] = models[0].validated
    found["predicted"] = trainer("predicted").predict(models[0])
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(
        json.dumps(
            {each.__name__: each for each in (plain, stateful, accelerated, lit)}[sys.argv[1]]()
        )
    )
    torch.distributed.destroy_process_group()
