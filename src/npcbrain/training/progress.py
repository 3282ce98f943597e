"""The progress bar, on stderr."""

import sys
from typing import Any

from lightning import Callback, Trainer
from tqdm import tqdm


class ProgressBar(Callback):
    """Counts the table's epochs, where Lightning's own bar would count rounds."""

    bar: "tqdm[Any] | None" = None

    def on_train_start(self, trainer: Trainer, trainee: Any) -> None:
        if trainer.is_global_zero:
            live = sys.stderr.isatty()
            pause = 0.1 if live else 2.0  # A log file gets fewer updates, and none for a short fit.
            self.bar = tqdm(
                desc=trainee.job.label,
                total=trainee.job.epochs,
                initial=trainee.epoch,
                leave=not live,  # A log cannot be wiped, so its line is ended.
                mininterval=pause,
                delay=0 if live else pause,
                miniters=0,
                bar_format="{desc} {percentage:3.0f}%|{bar:24}| epoch {n:.0f}/{total} "
                "[{elapsed}<{remaining}{postfix}]",
            )

    def on_train_batch_end(self, trainer: Trainer, trainee: Any, *step: Any) -> None:
        if self.bar is not None:
            done = min(trainee.round_epochs * (step[-1] + 1) / trainee.steps, len(trainee.rates))
            curves = trainee.attempts[0].curves
            side = "validation" if "validation_loss" in curves else "train"
            self.bar.set_postfix_str(f"{side} loss {curves[f'{side}_loss'][-1]:.4f}", refresh=False)
            self.bar.update(trainee.epoch + done - self.bar.n)

    def on_train_end(self, *_: Any) -> None:
        if self.bar is not None:
            self.bar.close()

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()
