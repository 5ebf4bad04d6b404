"""Fitting on a local Dask cluster and on local Spark, beside each one's own library. Needs dask-ml as well."""

import os
import pickle
import sys
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from timing import print_header, print_row, race

import evenscale as es

PARTITIONS, COPIES = 8, 4
HEADINGS = ["job", "evenscale ms", "peer ms", "ratio", "evenscale rank error", "peer rank error"]


def _rows(data: np.ndarray) -> np.ndarray:
    return np.concatenate([data * (1 + copy / 10) for copy in range(COPIES)])


def _rank_error(rows: np.ndarray, medians: Any) -> str:
    return f"{abs((rows < np.asarray(medians)).mean(axis=0) - 0.5).max():.0e}"


def on_dask(data: np.ndarray, rounds: int, only: str) -> None:
    import dask.array as da
    from dask_ml import preprocessing
    from distributed import LocalCluster, wait

    rows = _rows(data)
    print_header(f"Fitting {rows.shape} on two Dask workers, against dask-ml", HEADINGS)
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, cluster.get_client() as client:
        blocks = client.scatter(np.split(rows, PARTITIONS))
        shape = (len(rows) // PARTITIONS, rows.shape[1])
        wait(array := da.concatenate([da.from_delayed(block, shape, rows.dtype) for block in blocks]).persist())
        for name in ("StandardScaler", "RobustScaler"):
            if only in name:
                ours, theirs = getattr(es, name)(), getattr(preprocessing, name)()
                ms = race({"ours": partial(ours.fit, array), "theirs": partial(theirs.fit, array)}, rounds, budget=10)
                np.testing.assert_allclose(ours.scale_, theirs.scale_, rtol=0.2 if name == "RobustScaler" else 1e-9)
                errors = [_rank_error(rows, own.center_) if hasattr(own, "center_") else None for own in (ours, theirs)]
                print_row([name, ms["ours"], ms["theirs"], ms["theirs"] / ms["ours"], *errors])


def on_spark(data: np.ndarray, rounds: int, only: str) -> None:
    from pyspark.ml.feature import RobustScaler, VectorAssembler
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    options = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false", "spark.driver.memory": "8g"}
    spark = SparkSession.builder.master("local[2]").config(map=options).getOrCreate()
    rows = _rows(data)
    table = pa.table({f"c{position}": column for position, column in enumerate(rows.T)})
    frame = spark.createDataFrame(table).repartition(PARTITIONS).cache()
    vectors = VectorAssembler(inputCols=frame.columns, outputCol="x").transform(frame).select("x").cache()
    assert vectors.count() == len(rows)
    ours, theirs, models = es.RobustScaler(), RobustScaler(inputCol="x", outputCol="y", relativeError=1e-4), []
    jobs = {"ours": partial(ours.fit, frame), "theirs": lambda: models.append(theirs.fit(vectors))}
    ms = race(jobs, rounds, budget=25)
    print_header(f"Fitting {rows.shape} on two Spark cores, against Spark ML at a relative error of 1e-4", HEADINGS)
    errors = [_rank_error(rows, medians) for medians in (ours.center_, models[-1].median.toArray())]
    print_row(["RobustScaler", ms["ours"], ms["theirs"], ms["theirs"] / ms["ours"], *errors])
    spark.stop()


def summaries(data: np.ndarray, rounds: int, only: str) -> None:
    from evenscale.scaling.settings import Settings
    from evenscale.scaling.surveyor import survey_of
    from evenscale.tables.wrap import as_table

    sizes = [len(data) // 100, len(data) // 10, len(data)]
    print_header("Bytes for each column in one partition's summary", ["method", *(f"{size:,} rows" for size in sizes)])
    for method in ("standard", "robust"):
        surveys = (survey_of(as_table(data[:size]), Settings.of(method)) for size in sizes)
        print_row([method, *(len(pickle.dumps(survey)) / data.shape[1] for survey in surveys)])
