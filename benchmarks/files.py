"""CSV files: the reader beside Polars alone, and whole commands beside the scripts that they replace."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl
from timing import print_header, print_row, race

from evenscale.files.expectations import Expectations
from evenscale.files.options import ReadOptions
from evenscale.files.read import open_table

PANDAS = """
import sys, pandas as pd
from sklearn.preprocessing import StandardScaler
StandardScaler().set_output(transform="pandas").fit_transform(pd.read_csv(sys.argv[1])).to_csv(sys.argv[2], index=False)
"""
POLARS = """
import sys, polars as pl
x = pl.all()
pl.read_csv(sys.argv[1]).select((x - x.mean()) / x.std(ddof=0)).write_csv(sys.argv[2])
"""
# A process's peak memory counts its parent's at the fork, so a small one stands between.
MEASURE = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3)
"""


def _numbers(data: np.ndarray) -> pl.DataFrame:
    return pl.from_numpy(np.concatenate([data, data[::-1]]).round(4))


def reading(data: np.ndarray, rounds: int, only: str) -> None:
    numbers = _numbers(data)
    words = pl.Series(["north", "south", "east", "west"]).sample(len(numbers), with_replacement=True, seed=0)
    mixed = numbers.with_columns(id=pl.int_range(len(numbers)), region=words, column_0=pl.col("column_0") > 1)
    print_header("Reading CSV", ["file", "evenscale ms", "Polars ms", "ratio"])
    with TemporaryDirectory() as name:
        source = Path(name, "table.csv")

        def read() -> float:
            first, batches = open_table([source], ReadOptions(), Expectations({}, "infer"), Path(name))
            return first.values["column_1"].sum() + sum(own.load().values["column_1"].sum() for own in batches[1:])

        for kind, table in (("numbers", numbers), ("with an identifier and text", mixed)):
            table.write_csv(source)
            if only in (label := f"{source.stat().st_size / 1e6:.0f} MB, {kind}"):
                np.testing.assert_allclose(read(), table["column_1"].sum())
                ms = race({"ours": read, "theirs": partial(pl.read_csv, source)}, rounds, budget=5)
                print_row([label, ms["ours"], ms["theirs"], ms["theirs"] / ms["ours"]])


def commands(data: np.ndarray, rounds: int, only: str) -> None:
    numbers = _numbers(data)
    print_header("CSV to CSV, as whole processes", ["rows", "job", "seconds", "peak MB"])
    with TemporaryDirectory() as name:
        folder, source = Path(name), Path(name, "table.csv")
        scale = ["-m", "evenscale", "scale", source, "-o", folder / "out"]
        calls = {
            "`scale`, standard, no split, no report": [*scale, "--method=standard", "--test-size=0", "--no-report"],
            "Polars script": ["-c", POLARS, source, folder / "polars.csv"],
            "pandas and scikit-learn script": ["-c", PANDAS, source, folder / "pandas.csv"],
            "`scale --no-report`": [*scale[:-1], folder / "auto", "--no-report"],
            "`scale`": [*scale[:-1], folder / "auto"],
        }
        for table, copies in ((numbers.head(200), 1), (numbers, 1), (numbers, 10)):
            if only not in (rows := f"{len(table) * copies:,}"):
                continue
            with source.open("wb") as file:
                for copy in range(copies):
                    table.write_csv(file, include_header=not copy)
            os.sync()
            chosen = {job: call for job, call in calls.items() if copies == 1 or "script" not in job}
            memory: dict[str, float] = {}
            jobs = {
                job: partial(_run, call, job, memory) for job, call in chosen.items() if copies == 1 or "-no" not in job
            }
            for job, ms in race(jobs, rounds, budget=10).items():
                print_row([rows, job, ms / 1000, memory[job]])
            ours, *theirs = (
                pd.read_csv(folder / own, nrows=200)
                for own in ("out/train.csv", "polars.csv", "pandas.csv")[: 3 if copies == 1 else 1]
            )
            for other in theirs:
                np.testing.assert_allclose(ours, other, atol=1e-9)


def _run(call: list[object], job: str, memory: dict[str, float]) -> None:
    done = subprocess.run([sys.executable, "-S", "-c", MEASURE, *map(str, call)], check=True, stdout=subprocess.PIPE)
    memory[job] = float(done.stdout)
