"""The market model's peer: LightGBM on ln price, with neighbors' prices among its features."""

import sys

import lightgbm
import numpy as np
import optuna
import pandas as pd
from scipy.spatial import KDTree

from benchmarks.counties import COUNTIES

NEIGHBORS = (5, 15, 30)
TRIALS = 25
_FIXED = {"objective": "huber", "bagging_freq": 1, "max_bin": 511, "num_threads": 1, "verbose": -1}
# Tuned for King, and for Ames with 8 leaves and 2,800 trees.
PUBLISHED = {
    "alpha": 0.08,
    "learning_rate": 0.02,
    "num_leaves": 31,
    "num_iterations": 5_000,
    "feature_fraction": 0.36,
    "bagging_fraction": 0.75,
    "min_data_in_leaf": 10,
    "lambda_l2": 1.5,
}
SMALL = PUBLISHED | {"num_leaves": 8, "num_iterations": 2_800}
# From: python -m benchmarks.boosting seattle charlottesville milwaukee
_TUNED = {
    "charlottesville": (0.1789, 0.03882, 9, 0.6206, 0.7475, 26, 0.0118, 1484),
    "milwaukee": (0.1357, 0.02699, 11, 0.3644, 0.9653, 13, 0.01249, 2560),
    "seattle": (0.04617, 0.04157, 84, 0.8192, 0.7087, 4, 3.41, 3835),
}
_TUNED_KEYS = (
    "alpha",
    "learning_rate",
    "num_leaves",
    "feature_fraction",
    "bagging_fraction",
    "min_data_in_leaf",
    "lambda_l2",
    "num_iterations",
)
SETTINGS = {"ames": SMALL, "king": PUBLISHED} | {
    name: dict(zip(_TUNED_KEYS, values, strict=True)) for name, values in _TUNED.items()
}
_AREAS = ("Gr Liv Area", "sqft_living", "tot_sf", "SquareFootageFinishedLiving", "FinishedSqft")


class Peer:
    def __init__(self, sales, spec):
        self.spec, self.sales = spec, sales
        self.y = np.log(sales[spec["price"]].to_numpy(float))
        self.columns = {term.removeprefix("category(").strip("[])"): term for term in spec["terms"]}
        self.levels = {
            name: pd.Index(sales[name].dropna().unique())
            for name, term in self.columns.items()
            if term.startswith("category(") or not pd.api.types.is_numeric_dtype(sales[name])
        }
        self.x = self.features(sales, is_training=True)

    def points(self, rows):
        squeeze = np.cos(np.radians(self.sales[self.spec["latitude"]].mean()))
        return 111 * np.c_[rows[self.spec["longitude"]] * squeeze, rows[self.spec["latitude"]]]

    def features(self, rows, is_training=False):
        columns = {
            name: self.levels[name].get_indexer(rows[name]) if name in self.levels else rows[name]
            for name in self.columns
        }
        columns["day"] = (rows["day"] - pd.Timestamp(0)).dt.days
        if "latitude" in self.spec:
            points = self.points(rows)
            for turn in np.radians([0, 30, 45, 60, 90, 120, 135, 150]):
                columns[f"turned {turn}"] = points @ [np.cos(turn), np.sin(turn)]
            columns |= self.neighbors(points, is_training)
        return np.column_stack(list(columns.values())).astype(float)

    def neighbors(self, points, is_training):
        """Inverse-distance means of ln price and of ln price a square foot."""
        sold = self.points(self.sales)
        placed, asked = (np.flatnonzero(~np.isnan(array[:, 0])) for array in (sold, points))
        distance, near = KDTree(sold[placed]).query(points[asked], max(NEIGHBORS) + is_training)
        near = placed[near]
        if is_training:
            others = np.argsort(near == asked[:, None], axis=1, kind="stable")[:, :-1]
            distance, near = (np.take_along_axis(array, others, 1) for array in (distance, near))
        area = next(self.sales[name] for name in _AREAS if name in self.sales).to_numpy(float)
        columns = {}
        for name, values in (("price", self.y), ("rate", self.y - np.log(np.maximum(area, 1)))):
            for k in NEIGHBORS:
                columns[f"{name} {k}"] = mean = np.full(len(points), np.nan)
                mean[asked] = np.average(values[near[:, :k]], 1, 1 / (distance[:, :k] + 0.05))
        return columns

    def dataset(self, rows=slice(None), **more):
        categories = [at for at, name in enumerate(self.columns) if name in self.levels]
        return lightgbm.Dataset(self.x[rows], self.y[rows], categorical_feature=categories, **more)

    def tune(self):
        """Optuna, stopping early on a fifth of the training sales. Returns the best settings."""
        testing = np.arange(len(self.y)) % 5 == 0

        def error(trial):
            settings = {
                "alpha": trial.suggest_float("alpha", 0.03, 0.5, log=True),
                "learning_rate": trial.suggest_float("learning_rate", 0.015, 0.1, log=True),
                "num_leaves": trial.suggest_int("num_leaves", 6, 96, log=True),
                "feature_fraction": trial.suggest_float("feature_fraction", 0.2, 0.9),
                "bagging_fraction": trial.suggest_float("bagging_fraction", 0.6, 1),
                "min_data_in_leaf": trial.suggest_int("min_data_in_leaf", 4, 60, log=True),
                "lambda_l2": trial.suggest_float("lambda_l2", 0.01, 20, log=True),
            }
            training = self.dataset(~testing)
            booster = lightgbm.train(
                _FIXED | settings | {"metric": "l1"},
                training,
                5_000,
                [self.dataset(testing, reference=training)],
                callbacks=[lightgbm.early_stopping(100, verbose=False)],
            )
            trial.set_user_attr("trees", booster.best_iteration)
            return booster.best_score["valid_0"]["l1"]

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
        study.optimize(error, TRIALS)
        return study.best_params | {"num_iterations": study.best_trial.user_attrs["trees"]}

    def fit(self, settings):
        self.booster = lightgbm.train(_FIXED | settings, self.dataset())
        return self

    def value(self, rows):
        return np.exp(self.booster.predict(self.features(rows), num_threads=1))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        sales, spec = COUNTIES[name]()
        print(name, Peer(sales[sales.index % 5 != 4], spec).tune(), flush=True)
