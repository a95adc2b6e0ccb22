"""Real photos with whole days held out, beside extra trees on the same folds. Needs AIRSWARM_DATA."""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import airswarm
from airswarm.environment.aqi import category_of
from airswarm.learning.vision.features import haze_features
from airswarm.learning.vision.photos import load_photo

labels = Path(os.environ["AIRSWARM_DATA"]) / "photos" / "labels.csv"
table = pd.read_csv(labels)


def row(name, scores):
    print(f"| {name} | {scores['rmse']:.1f} | {scores['category_accuracy']:.0%} |")


print("| Model and split | RMSE (AQI) | Right class |\n|---|---|---|")
started = time.process_time()
central = airswarm.vision_train(labels, "fold").summary
seconds = time.process_time() - started
row("airswarm, whole days", central["validation"])
row(
    "airswarm federated by site, whole days",
    airswarm.vision_train(labels, "fold", federate="site").summary["validation"],
)
bands = np.array([haze_features(load_photo(labels.parent / file)) for file in table["file"]]).reshape(
    len(table), 4, -1, 6
)
x = np.array([np.append(one.mean(axis=1), one.std(axis=1)) for one in bands])
trees = cross_val_predict(ExtraTreesRegressor(300, random_state=0), x, table["aqi"], cv=PredefinedSplit(table["fold"]))
right = np.mean(category_of(trees) == category_of(table["aqi"]))
row("Extra trees, whole days", {"rmse": np.sqrt(np.mean((trees - table["aqi"]) ** 2)), "category_accuracy": right})
row("Mean label, whole days", central["mean_baseline"])
row("airswarm, random split", central["random_split"])
sites = airswarm.vision_train(labels, "site").summary
row("airswarm, whole sites", sites["validation"])
row("Mean label, whole sites", sites["mean_baseline"])
print(f"\nReading {len(table)} photos and training took {seconds:.0f} s of CPU.")
