import polars as pl
import pytest

import npcbrain


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("there is no CUDA GPU")


@pytest.fixture
def table(tmp_path):
    """Trains on columns that are given by keyword."""

    def train(*overrides, **columns):
        if columns:
            pl.DataFrame(columns).write_csv(tmp_path / "rows.csv")
        return npcbrain.train(tmp_path / "rows.csv", overrides, tmp_path / "run")

    return train
