"""Lazy frames, streams and clusters, on the real engines."""

import os
import signal
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal

import evenscale as es
from evenscale.kernels import threads

OPTIONS = {"columns": {"income": ["winsorize", "standard"]}, "by": "sex"}


@pytest.fixture
def table(people):
    return people.rename(columns={"age": "a.g`e"})


def same(left, right):
    pd.testing.assert_frame_equal(left, right, check_dtype=False, atol=1e-9)


def test_a_lazy_frame_gives_a_lazy_frame(table):
    frame = pl.from_pandas(table)
    scaler = es.Scaler(**OPTIONS)
    scaled, expected = scaler.fit_transform(frame.lazy()), es.Scaler(**OPTIONS).fit_transform(frame)
    assert scaled.collect_schema() == expected.schema
    assert_frame_equal(scaled.collect(), expected)
    chosen = scaled.filter(pl.col("income") > 0).select("city_Oslo").head(7)
    assert_frame_equal(chosen.collect(), expected.filter(pl.col("income") > 0).select("city_Oslo").head(7))
    assert_frame_equal(scaler.inverse_transform(scaled).collect(), scaler.inverse_transform(expected))


def test_nothing_runs_until_the_result_is_collected():
    scaler = es.Scaler("log").fit(pl.DataFrame({"a": [1.0, 2.0]}))
    lazy = scaler.transform(pl.LazyFrame({"a": [-1.0]}))
    with pytest.raises(es.EvenscaleError, match=r"'a', row 0 of a partition.*strictly positive"):
        lazy.collect()
    with pytest.raises(es.EvenscaleError, match="lacks 'a'"):
        scaler.transform(pl.LazyFrame({"b": [1.0]}))


def test_a_reader_gives_a_reader(table):
    arrow = pa.Table.from_pandas(table)
    scaler = es.Scaler("robust").fit(arrow.to_reader(7))
    assert scaler.plan_ == es.Scaler("robust").fit(arrow).plan_
    scaled = scaler.transform(arrow.to_reader(7))
    assert isinstance(scaled, pa.RecordBatchReader)
    same(scaler.inverse_transform(scaled).read_all().to_pandas(), table)
    with pytest.raises(es.EvenscaleError, match="only once"):
        scaler.fit_transform(arrow.to_reader())
    with pytest.raises(es.SettingsError, match="one pass"):
        es.Scaler(**OPTIONS).fit(arrow.to_reader())


def test_an_error_counts_rows_from_the_start_of_a_stream(monkeypatch):
    monkeypatch.setattr("evenscale.engines.arrow_streams.batch_rows", lambda columns: 4)
    with pytest.raises(es.CellError, match="row 10"):
        es.Scaler().fit(pa.table({"a": [*range(10), np.inf]}).to_reader(3))


def test_no_rows_is_an_error():
    for estimator in (es.Scaler(), es.RobustScaler()):
        with pytest.raises(es.EvenscaleError, match="0 rows"):
            estimator.fit(pl.LazyFrame(schema={"a": pl.Float64}))


@pytest.mark.usefixtures("cluster")
class TestDask:
    def test_a_frame(self, table):
        frame = dd.from_pandas(table, npartitions=20)
        frame, table = frame[frame["person_id"] > 106], table[table["person_id"] > 106]  # Some partitions are empty.
        scaler = es.Scaler(**OPTIONS)
        scaled = scaler.fit_transform(frame)
        assert isinstance(scaled, dd.DataFrame)
        expected = es.Scaler(**OPTIONS).fit_transform(frame.compute())
        same(scaled.compute(), expected)
        same(scaler.inverse_transform(scaled).compute(), scaler.inverse_transform(expected))

    @pytest.mark.parametrize(
        "make",
        [es.StandardScaler, es.PowerTransformer, lambda: es.Scaler(es.methods.Bins(3, encode="onehot"))],
    )
    def test_an_array_in_any_blocks(self, make, rng):
        x = rng.lognormal(size=(500, 4)).astype(np.float32)
        scaler = make()
        scaled = scaler.fit_transform(da.from_array(x, chunks=(120, 3)))
        expected = make().fit_transform(x)
        assert (scaled.shape, scaled.dtype) == (expected.shape, np.float32)
        assert_allclose(scaled.compute(), expected, atol=1e-5)
        assert_allclose(scaler.inverse_transform(scaled).compute(), scaler.inverse_transform(expected), atol=1e-3)

    def test_a_bad_value_is_our_own_error(self):
        with pytest.raises(es.EvenscaleError, match="'x0', row 1 of a partition: the value is inf"):
            es.Scaler().fit(da.from_array(np.array([1, 2, 3, np.inf]), chunks=2))

    def test_a_task_starts_no_threads_of_its_own(self, cluster):
        es.RobustScaler().fit(da.random.default_rng(0).normal(size=(400_000, 4), chunks=(200_000, 4)))
        assert set(cluster.run(lambda: len(threads._pool._threads)).values()) == {0}

    def test_killing_a_worker_changes_no_bit(self, cluster, tmp_path):
        def block(number, marker):
            if number == 13 and marker and not Path(marker).exists():
                Path(marker).touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return np.random.default_rng(number).lognormal(size=(20_000, 2))

        def fitted(marker):
            numbers = da.arange(24, chunks=1)[:, None]
            rows = numbers.map_blocks(lambda n: block(n.item(), marker), chunks=(20_000, 2), meta=np.empty((0, 2)))
            return es.QuantileTransformer().fit(rows).quantiles_

        assert_array_equal(fitted(str(tmp_path / "killed")), fitted(None))
        assert (tmp_path / "killed").exists()
        cluster.wait_for_workers(2)


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
class TestSpark:
    def test_fit_on_spark_then_load_on_a_laptop(self, spark, table, tmp_path):
        arrow = pa.Table.from_pandas(table)
        frame = spark.createDataFrame(arrow).repartition(18)  # More than one merging task takes.
        es.Scaler("robust", by="sex").fit(frame).save(tmp_path / "scaler.json")
        scaler = es.load(tmp_path / "scaler.json")
        assert scaler.plan_ == es.Scaler("robust", by="sex").fit(arrow).plan_

        scaled = scaler.transform(frame.coalesce(2))
        assert scaled.schema["joined"].dataType == frame.schema["joined"].dataType
        rows = scaled.toArrow().sort_by("person_id").drop_columns("joined")
        same(rows.to_pandas(), scaler.transform(arrow).drop_columns("joined").to_pandas())
        back = scaler.inverse_transform(scaled).toArrow().sort_by("person_id").drop_columns("joined")
        same(back.to_pandas(), table.drop(columns="joined"))

    def test_a_bad_value_is_our_own_error(self, spark):
        with pytest.raises(es.EvenscaleError, match=r"'a'.*the value is inf"):
            es.RobustScaler().fit(spark.createDataFrame(pa.table({"a": [1.0, np.inf]})))

    def test_a_timestamp_passes_through_and_names_that_differ_in_case_are_refused(self, spark):
        frame = spark.range(3, numPartitions=1).selectExpr("double(id) x", "timestamp_seconds(id) t")
        scaled = es.Scaler("minmax").fit_transform(frame)
        assert scaled.collect() == frame.selectExpr("x / 2 x", "t").collect()
        cases = pa.table({"c": ["a", "A", "b"]})
        with pytest.raises(es.EvenscaleError, match="ignores case"):
            es.Scaler().fit(cases).transform(spark.createDataFrame(cases))


def test_set_output_does_not_gather_lazy_rows():
    with pytest.raises(es.SettingsError, match="would gather"):
        es.StandardScaler().set_output(transform="pandas").fit_transform(pl.LazyFrame({"a": [1.0, 2.0]}))


def test_a_reader_passes_a_run_end_encoded_column_through():
    table = pa.table({"c": pc.run_end_encode(pa.array([1.0, 1, 2, 2, 3, 3, 4, 4])), "x": np.arange(8.0)})
    assert es.Scaler().fit(table).transform(table.to_reader(3)).read_all()["c"].to_pylist() == table["c"].to_pylist()
