"""What TensorBoard shows of the finished brain."""

from __future__ import annotations

import re
import shutil
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont
from torch.utils.tensorboard.summary import hparams

from npcbrain.brain.record import Record
from npcbrain.nets.bpn import BPN
from npcbrain.results import Fitted
from npcbrain.training.data import TrainingData
from npcbrain.training.reporting.curves import log_curves, log_histograms, named_logger, run_name
from npcbrain.training.run_folder import TENSORBOARD_FOLDER
from npcbrain.training.selection import Selection


def _used_settings(data: TrainingData, selected: Selection, result: Fitted) -> dict[str, Any]:
    """Those that had a say in the brain, with what was picked in place of what was left open."""
    settings = selected.spec.settings
    model, train = settings.model, settings.train
    values = {
        f"{group}.{key}": value if isinstance(value, int | float | str | None) else str(value)
        for group in ("model", "train")
        for key, value in getattr(settings, group).model_dump(mode="json").items()
    } | {"model.loss": data.rule, "train.engine": result.engine}
    used = {
        "model.init": False,
        "model.activation": model.hidden,
        "model.hidden": model.name in ("bpn", "mlp"),
        "model.units_per_action": model.name == "competitive",
        "model.margin": data.rule == "winner",
        "model.steepness": data.rule == "glvq",
        "train.clip": not train.is_plain,
        "train.patience": train.early_stop,
        "train.shrink": len({str(trial["hidden"]) for trial in selected.search}) > 1,
        "train.validation": selected.validated,
        "train.retrain": selected.validated,
    }
    trained = model.weights is None
    return {"task": data.record.name, "kept": selected.spec.label, "seed": settings.seed} | {
        key: value
        for key, value in values.items()
        if value is not None and used.get(key, True) and (trained or key.startswith("model."))
    }


def log_net(writer: Any, record: Record, settings: dict[str, Any]) -> None:
    """The graph and the settings."""
    sizes = [record.layers[0].inputs, *(layer.units for layer in record.layers)]
    with torch.random.fork_rng(devices=[]):  # nn.Linear draws from the caller's generator.
        net = BPN(sizes, record.layers[0].activation, record.layers[-1].activation)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        writer.add_graph(torch.nn.Sequential(net), torch.zeros(1, sizes[0]))
    # The first summary, which `log_hyperparams` writes too, would fix one list of scores for
    # all runs that are open. Without it, TensorBoard shows each run's own.
    for summary in hparams(settings, {})[1:]:
        writer._get_file_writer().add_summary(summary)


def write_summary(
    folder: Path, record: Record, data: TrainingData, selected: Selection, result: Fitted
) -> None:
    """The kept fit's curves and the saved weights; under `brain`, graph, settings and scores."""
    side, score = result.side, result.score
    assert score
    for earlier in (folder / TENSORBOARD_FOLDER).glob("kept_*"):
        shutil.rmtree(earlier)  # A resumed run may keep another start.
    logger = named_logger(folder, f"kept_{run_name(selected.spec)}")
    log_curves(logger, selected.history)
    log_histograms(logger, [layer.arrays() for layer in record.layers], selected.history.kept_epoch)
    logger.finalize("success")
    with named_logger(folder, "brain").experiment as writer:
        log_net(writer, record, _used_settings(data, selected, result))
        kept = f"`{run_name(selected.spec)}`, at epoch {selected.history.kept_epoch:,}"
        if result.is_repaired:
            kept += ", and then repaired. The curves end before that"
        writer.add_text("kept", f"The saved brain is the net of {kept}.")
        for key in ("accuracy", "balanced_accuracy", "r2"):
            if (figure := getattr(score, key)) is not None:
                writer.add_scalar(f"result/{side}_{key}", figure, 0)
        for group, own in score.choices.items():
            tag = f"confusion/{side}_{group}" if group else f"confusion/{side}"
            counts = np.array(own.confusion)
            writer.add_image(tag, confusion_picture(own.names, counts), dataformats="HWC")
            writer.add_text(tag, confusion_text(own.names, counts))


def confusion_text(names: list[str], counts: np.ndarray[Any, Any]) -> str:
    """Markdown, which the browser draws in any script. As entities, names stay text."""
    labels = [
        f"{number} " + re.sub(r"[^\w ]|_", lambda sign: f"&#{ord(sign[0])};", name)
        for number, name in enumerate(names)
    ]
    rows = [["the table's action ↓ the brain's →", *labels], ["---", *["---:"] * len(names)]]
    rows += [[label, *map(str, row)] for label, row in zip(labels, counts.tolist(), strict=True)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def confusion_picture(names: list[str], counts: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """RGB [height, width, 3]. Drawn directly: a plotting library would outlast the training."""
    cell = int(np.clip(900 // len(names), 4, 72))
    font = ImageFont.load_default(min(16, max(cell // 3, 9)))
    # The built-in font has only ASCII, so every name comes with its number in the text's table.
    labels = [
        f"{i} {name[:18] if name.isascii() else '(see the Text tab)'}"
        for i, name in enumerate(names)
    ]
    left, top = int(max(map(font.getlength, labels))) + 20, 56
    size = (max(left + cell * len(names) + 10, 400), top + cell * len(names) + 10)
    image = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(image)
    draw.text((10, 6), "rows: the table's action; columns: the brain's", "black", font)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    for (row, column), share in np.ndenumerate(shares):
        x, y = left + column * cell, top + row * cell
        colour = tuple(int(243 + share * (tone - 243)) for tone in (30, 90, 170))
        draw.rectangle((x, y, x + cell - 2, y + cell - 2), colour)
        middle = cell // 2
        if cell >= 24 and counts[row, column]:
            ink = "white" if share > 0.5 else "black"
            draw.text((x + middle, y + middle), str(counts[row, column]), ink, font, "mm")
        if cell >= 12 and row == column:
            draw.text((10, y + middle), labels[row], "black", font, "lm")
            draw.text((x + middle, top - 12), str(column), "black", font, "mm")
    return np.asarray(image)
