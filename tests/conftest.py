import os
import shutil
import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from evenscale.cli.main import run

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Run a command in a fresh folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        outcome = Outcome(run([str(argument) for argument in arguments]), *capfd.readouterr())
        assert outcome.status == status, outcome.err
        if status:
            assert outcome.err.splitlines()[-1].startswith("error: ")
        return outcome

    return call


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """Spark in local mode, on loopback."""
    if not shutil.which("java"):
        pytest.skip("Spark needs Java, which is not installed")
    sql = pytest.importorskip("pyspark.sql")
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    options = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = sql.SparkSession.builder.master("local[2]").config(map=options).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client of two Dask worker processes, on loopback."""
    distributed = pytest.importorskip("distributed")
    folder = tmp_path_factory.mktemp("dask")
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": folder, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as local, local.get_client() as client:
        yield client


@pytest.fixture
def people(rng):
    """A mixed table with one column of each kind."""
    rows = 60
    return pd.DataFrame(
        {
            "person_id": np.arange(rows) + 100,
            "age": rng.integers(18, 80, rows),
            "income": np.where(np.arange(rows) % 10 == 3, np.nan, rng.lognormal(10, 0.5, rows).round(2)),
            "member": np.arange(rows) % 2,
            "sex": np.resize(["f", "m", "m"], rows),
            "city": np.resize(["Cork", "Oslo", "Rome", None], rows),
            "joined": pd.date_range("2024-01-01", periods=rows),
            "remark": [f"remark {number}" for number in range(rows)],
        }
    )
