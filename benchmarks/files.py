"""CSV files: the reader beside Polars alone, and the whole command beside a pandas and scikit-learn script."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl
from timing import print_header, print_row, race

from evenscale.files.options import ReadOptions
from evenscale.files.read import Expectations, read_files

SCRIPT = """
import sys, pandas as pd
from sklearn.preprocessing import StandardScaler
StandardScaler().set_output(transform="pandas").fit_transform(pd.read_csv(sys.argv[1])).to_csv(sys.argv[2], index=False)
"""


def csv(data: np.ndarray, rounds: int, only: str) -> None:
    numbers = pl.from_numpy(np.concatenate([data, data[::-1]]).round(4))
    words = pl.Series(["north", "south", "east", "west"]).sample(len(numbers), with_replacement=True, seed=0)
    mixed = numbers.with_columns(id=pl.int_range(len(numbers)), region=words, column_0=pl.col("column_0") > 1)
    print_header("CSV files", ["job", "evenscale ms", "peer", "peer ms", "ratio"])
    with TemporaryDirectory() as name:
        folder = Path(name)
        source = folder / "table.csv"

        def read() -> pl.DataFrame:
            return read_files([source], ReadOptions(), Expectations({}, "infer"), folder).values

        for kind, table in (("numbers", numbers), ("with an identifier and text", mixed)):
            table.write_csv(source)
            if only in (label := f"read {source.stat().st_size / 1e6:.0f} MB, {kind}"):
                assert read()["column_1"].equals(table["column_1"])
                ms = race({"ours": read, "theirs": partial(pl.read_csv, source)}, rounds, budget=10)
                print_row([label, ms["ours"], "Polars", ms["theirs"], ms["theirs"] / ms["ours"]])

        command = ["-m", "evenscale", "scale", source, "--method", "standard", "--test-size", "0", "-o", folder]
        calls = {"ours": command, "theirs": ["-c", SCRIPT, source, folder / "theirs.csv"]}
        jobs = {
            who: partial(subprocess.run, [sys.executable, *call], check=True, capture_output=True)
            for who, call in calls.items()
        }
        for table in (numbers.head(200), numbers):
            if only in (label := f"scale {len(table):,} rows, whole process"):
                table.write_csv(source)
                ms = race(jobs, rounds, budget=10)
                np.testing.assert_allclose(
                    *(pd.read_csv(folder / f"{part}.csv", nrows=200) for part in ("train", "theirs")), atol=1e-9
                )
                print_row([label, ms["ours"], "pandas, scikit-learn", ms["theirs"], ms["theirs"] / ms["ours"]])
