"""What "auto" or "tuned" gains over scikit-learn's StandardScaler, for three models on held-out rows.

    python benchmarks/choice.py auto --classes wine.csv glass.csv --quantities concrete.csv

Each file has a column `target`. Without files, scikit-learn's bundled data sets are used.
"""

import argparse
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evenscale as es
from evenscale.advice.models import SCORING, Task, build_model

FAMILIES = ("knn", "svm", "linear")
MOST_ROWS = 2000
BUNDLED: dict[str, Task] = {
    "iris": "classification",
    "wine": "classification",
    "breast_cancer": "classification",
    "digits": "classification",
    "diabetes": "regression",
}


def gains(method: str, table: pd.DataFrame, task: Task, seed: int) -> dict[str, float]:
    rows = table.sample(min(len(table), MOST_ROWS), random_state=seed)
    x, y = rows.drop(columns="target").select_dtypes("number").to_numpy(float), rows["target"].to_numpy()
    folds = (KFold if task == "regression" else StratifiedKFold)(5, shuffle=True, random_state=seed)

    def score(scaler: Any, family: str) -> float:
        pipeline = make_pipeline(SimpleImputer(strategy="median"), scaler, build_model(family, task, len(x)))
        return float(np.mean(cross_val_score(pipeline, x, y, scoring=SCORING[task], cv=folds, error_score="raise")))

    return {name: score(es.Scaler(method, model=name), name) - score(StandardScaler(), name) for name in FAMILIES}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("method")
    parser.add_argument("--classes", nargs="+", type=Path, default=[], help="files whose target is a class")
    parser.add_argument("--quantities", nargs="+", type=Path, default=[], help="files whose target is a quantity")
    parser.add_argument("--seed", type=int, default=0, help="draws the rows and the folds")
    options = parser.parse_args()
    files: dict[Task, list[Path]] = {"classification": options.classes, "regression": options.quantities}
    sets = {path.stem: (pd.read_csv(path), task) for task, paths in files.items() for path in paths} or {
        name: (getattr(datasets, f"load_{name}")(as_frame=True).frame, task) for name, task in BUNDLED.items()
    }
    warnings.simplefilter("ignore")
    table = pd.DataFrame({name: gains(options.method, *entry, options.seed) for name, entry in sets.items()}).T
    print(pd.concat([table, table.agg(["mean", "min"])]).round(4).to_string())
    print(f"mean gain {table.to_numpy().mean():+.4f}, worst {table.to_numpy().min():+.3f}")


if __name__ == "__main__":
    main()
