"""The progress bar, on stderr."""

import sys
from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import TQDMProgressBar
from tqdm.auto import tqdm


class EpochBar(TQDMProgressBar):
    """Lightning's bar, made to count the table's epochs of a whole fit, not a round's steps."""

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        live = sys.stderr.isatty()
        pause = 0.1 if live else 2.0  # A log file gets fewer updates, and none for a short fit.
        self.train_progress_bar = tqdm(
            desc=module.spec.label,
            total=module.spec.epochs,
            initial=module.epoch,
            disable=self.is_disabled,
            leave=not live,  # A log cannot be wiped, so its line is ended.
            mininterval=pause,
            delay=0 if live else pause,
            miniters=0,
            bar_format="{desc} {percentage:3.0f}%|{bar:24}| epoch {n:.0f}/{total} "
            "[{elapsed}<{remaining}{postfix}]",
        )

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        curves = module.histories[0].curves
        side = "validation" if "validation_loss" in curves else "train"
        loss = f"{side} loss {curves[f'{side}_loss'][-1]:.4f}"
        self.train_progress_bar.set_postfix_str(loss, refresh=False)

    def on_train_batch_end(self, trainer: Trainer, module: Any, *step: Any) -> None:
        done = module.epochs_now * (step[-1] + 1) / module.engine.steps(module.epochs_now)
        self.train_progress_bar.update(module.epoch + done - self.train_progress_bar.n)

    def on_train_epoch_end(self, *_: Any) -> None:
        """Lightning's would draw the bar after every round."""

    def on_exception(self, *_: Any) -> None:
        if self._train_progress_bar is not None:
            self.train_progress_bar.close()
