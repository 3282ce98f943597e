"""scikit-learn's net and histogram boosting, each with a random search that is given a time."""

from __future__ import annotations

import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.stats import loguniform
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import KFold, ParameterSampler, StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler

SMALL_TABLE = 2000  # Up to here all five parts validate in turn, as they do for npcbrain.
_ENDLESS = 10**9


@dataclass(frozen=True)
class Table:
    inputs: pl.DataFrame
    answers: np.ndarray[Any, Any]

    @classmethod
    def read(cls, file: Path) -> Table:
        """The last column holds the answers. A column with any word in it is a category."""
        frame = pl.read_csv(file, infer_schema_length=None)
        inputs = frame[:, :-1].with_columns(pl.exclude(pl.String).cast(pl.Float32))
        return cls(inputs, frame[:, -1].cast(pl.String).to_numpy())

    def columns(self, categories: bool) -> list[str]:
        schema = self.inputs.schema
        return [name for name in schema if (schema[name] == pl.String) == categories]


def net(table: Table, seed: int) -> Pipeline:
    """The default `MLPClassifier`. It is given float32, on which it runs faster."""
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), table.columns(True)),
        (StandardScaler(), table.columns(False)),
    )
    narrow = FunctionTransformer(lambda features: np.asarray(features, np.float32))
    return make_pipeline(make_pipeline(encode, narrow), MLPClassifier(random_state=seed))


def net_settings(table: Table, seed: int) -> Iterator[dict[str, Any]]:
    rows = len(table.answers)
    shared = {"activation": ["relu", "tanh"]}
    if rows > SMALL_TABLE:  # Few epochs at a higher rate: 200 would leave no time for a second try.
        sizes = [(32,), (100,), (256,), (64, 64), (128, 128), (256, 128)]
        adam = {"learning_rate_init": loguniform(1e-3, 1e-2), "max_iter": [600_000 // rows + 1]}
        spaces = [shared | adam | {"hidden_layer_sizes": sizes, "alpha": loguniform(1e-5, 1)}]
    else:  # scikit-learn's manual recommends L-BFGS for small tables.
        sizes = [(8,), (16,), (32,), (100,), (32, 32), (64, 64)]
        small = shared | {"hidden_layer_sizes": sizes, "alpha": loguniform(1e-4, 10)}
        adam = {"learning_rate_init": loguniform(3e-3, 5e-2), "max_iter": [300]}
        spaces = [small | adam, small | {"solver": ["lbfgs"]}]
    yield from ParameterSampler(spaces, _ENDLESS, random_state=seed)


def boosting(table: Table, seed: int) -> Pipeline:
    categories = table.columns(True)
    encode = make_column_transformer(
        (OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan), categories),
        ("passthrough", table.columns(False)),
    )
    native = np.arange(table.inputs.width) < len(categories)
    trees = HistGradientBoostingClassifier(categorical_features=native, random_state=seed)
    return make_pipeline(encode, trees)


def boosting_settings(table: Table, seed: int) -> Iterator[dict[str, Any]]:
    """Its defaults come first, since they are hard to beat."""
    space = {
        "learning_rate": loguniform(0.03, 0.5),
        "max_iter": [30, 100, 200],
        "max_leaf_nodes": [4, 8, 16, 31, 63],
        "min_samples_leaf": [1, 2, 5, 10, 20],
        "l2_regularization": loguniform(1e-3, 10),
        "max_features": [0.3, 0.6, 1.0],
    }
    yield {}
    yield from ParameterSampler(space, _ENDLESS, random_state=seed)


def folds(table: Table, in_time_order: bool, seed: int) -> list[tuple[Any, Any]]:
    """Five parts, or only the last of them. A recording is cut into unbroken stretches."""
    cutter = KFold(5) if in_time_order else StratifiedKFold(5, shuffle=True, random_state=seed)
    parts = list(cutter.split(table.answers, table.answers))
    return parts if len(table.answers) <= SMALL_TABLE else parts[-1:]


def fit(model: Any, inputs: Any, answers: Any) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The net rarely converges within its epochs.
        return model.fit(inputs, answers)


def search(
    peer: Pipeline,
    candidates: Iterator[dict[str, Any]],
    table: Table,
    parts: list[tuple[Any, Any]],
    seconds: float,
) -> tuple[Pipeline, int]:
    """The best candidate, fitted to all rows, and how many were tried in that CPU time.

    The candidate that is running when time is up may finish, and the last fit comes on top.
    """
    deadline = time.process_time() + seconds
    features, answers = clone(peer[0]).fit_transform(table.inputs), table.answers
    tried: list[tuple[float, dict[str, Any]]] = []
    for settings in candidates:
        model = clone(peer[-1]).set_params(**settings)
        scores = [
            fit(model, features[seen], answers[seen]).score(features[held], answers[held])
            for seen, held in parts
        ]
        tried.append((float(np.mean(scores)), settings))
        if time.process_time() >= deadline:
            break
    peer[-1].set_params(**max(tried, key=lambda trial: trial[0])[1])
    return fit(peer, table.inputs, answers), len(tried)
