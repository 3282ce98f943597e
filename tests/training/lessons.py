"""Small random tables, and ways to train on them below the level of a whole run."""

import numpy as np
import polars as pl
import torch

from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.task import load_task
from npcbrain.training.attempt import Job
from npcbrain.training.coach import Coach
from npcbrain.training.draft import make_lesson
from npcbrain.training.recipes import complete
from npcbrain.training.settings import preset


def random_dataset(folder, kind, rows=50, inputs=4):
    """Weighted rows, with a category among the inputs and a rare one among the buttons."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, inputs))
    columns = {f"x{i}": column for i, column in enumerate(x.T)}
    columns |= {"foe": random.choice(["elf", "orc"], rows), "weight": random.uniform(0.5, 2, rows)}
    targets = {
        "actions": {"y": x[:, :3].argmax(axis=1)},
        "two actions": {"y": x[:, 0] > x[:, 1]},
        "buttons": {"y0": x[:, 0] > 0, "y1": x[:, 1] >= np.sort(x[:, 1])[-3], "y2": x[:, 2] > 0},
        "axes": {"y0": np.tanh(x[:, 0]), "y1": 5 * x[:, 1] + x[:, 2]},
    }[kind]
    pl.DataFrame(columns | targets).write_csv(folder / "rows.csv")
    return load_dataset(load_task(folder / "rows.csv", {"weight": "weight", "target": [*targets]}))


def prepare(dataset, name, model=None, accelerator="cpu", **train):
    train = {"early_stop": False} | train
    changes = {"model": model or {}, "train": train, "trainer": {"accelerator": accelerator}}
    settings = preset(name, changes)
    lesson = make_lesson(dataset, settings)
    return lesson, complete(lesson, settings, len(lesson))


def fit(lesson, settings, starts=(0,)):
    jobs = [Job("test", settings, n, np.arange(len(lesson)), ensemble=True) for n in starts]
    return [attempt for _, attempt in Coach(lesson).each(jobs)]


def flat(layers):
    return torch.cat(
        [torch.as_tensor(part).flatten() for layer in layers for part in layer]
    ).numpy()
