"""Small random tables, and ways to train on them below the level of a whole run."""

import numpy as np
import polars as pl
import torch

from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.task import load_task
from npcbrain.training.defaults import complete
from npcbrain.training.fit import Fitter
from npcbrain.training.settings import preset
from npcbrain.training.spec import FitSpec
from npcbrain.training.untrained import make_data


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
        "mixed": {
            "y0": np.array(["a", "b", "c"])[x[:, :3].argmax(axis=1)],
            "y1": np.where(x[:, 1] >= np.sort(x[:, 1])[-3], "rare", "usual"),
            "y2": x[:, 2] >= np.sort(x[:, 2])[-3],
            "y3": 5 * x[:, 1] + x[:, 2],
        },
    }[kind]
    pl.DataFrame(columns | targets).write_csv(folder / "rows.csv")
    return load_dataset(load_task(folder / "rows.csv", {"weight": "weight", "target": [*targets]}))


def prepare(dataset, name, model=None, accelerator="cpu", **train):
    train = {"early_stop": False} | train
    changes = {"model": model or {}, "train": train, "trainer": {"accelerator": accelerator}}
    settings = preset(name, changes)
    data = make_data(dataset, settings)
    return data, complete(data, settings, len(data))


def fit(data, settings, starts=(0,)):
    rows = np.arange(len(data))
    specs = [FitSpec("test", settings, n, rows) for n in starts]
    return [history for _, history in Fitter(data).fit(specs)]


def flat(layers):
    return torch.cat(
        [torch.as_tensor(part).flatten() for layer in layers for part in layer]
    ).numpy()
