"""Every method through every target, on the real engines, against `transform`."""

import json
import os
import runpy
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import date, datetime, timedelta
from functools import cache
from itertools import count
from pathlib import Path

import array_api_strict as xp
import duckdb
import numpy as np
import onnx
import onnxruntime
import polars as pl
import psycopg
import pytest
from msgspec.structs import replace
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper, numpy_helper
from polars.testing import assert_frame_equal
from scipy import special

import evenscale as es
from evenscale import methods
from evenscale.core.steps import Bucket
from evenscale.exports import graph, python_function, tracing

TABLE = runpy.run_path(str(Path(__file__).with_name("test_methods.py")))["TABLE"]
METHODS = [
    *(row.method for row in TABLE),
    methods.Bins(40),
    methods.Bins(3, encode="onehot"),
    methods.Power(0.5, signed=True),
    ["standard", "bins"],
    ["log", methods.Bins(12)],
    [methods.Power(-1), "bins"],
    ["yeo-johnson", "quantile"],
]
ENGINES = ["duckdb", "sqlite", "postgres", "spark"]
TABLES = [*ENGINES, "polars", "onnx"]
TARGETS = [*TABLES, "array", "dict"]
NUMBERS = count()


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@pytest.fixture(scope="session")
def postgres():
    """A connection to a throwaway server on loopback."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        pytest.skip("the PostgreSQL server is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [Path(found).resolve().with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, capture_output=True)

        call("initdb", "--username=tests", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        call("pg_ctl", "start", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {port} -k ''")
        try:
            with psycopg.connect(host="127.0.0.1", port=port, user="tests", dbname="postgres", autocommit=True) as link:
                yield link
        finally:
            call("pg_ctl", "stop", "-m", "immediate")


def frame_of(names, rows):
    return pl.DataFrame([pl.Series(name, cells, strict=False) for name, *cells in zip(names, *rows, strict=True)])


def in_database(link, mark, table, frame, query):
    types = {
        pl.Float64: "double precision",
        pl.Float32: "real",
        pl.Int64: "bigint",
        pl.Boolean: "boolean",
        pl.Date: "date",
    }
    columns = ", ".join(f"{quoted(name)} {types.get(dtype, 'text')}" for name, dtype in frame.schema.items())
    link.execute(f"create table {quoted(table)} ({columns})")
    link.cursor().executemany(f"insert into {quoted(table)} values ({','.join([mark] * frame.width)})", frame.rows())
    cursor = link.execute(query)
    return frame_of([entry[0] for entry in cursor.description], cursor.fetchall())


def session(model):
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def in_onnx(model, frame):
    runtime = session(model)
    feeds = {
        entry.name: (column.fill_null("") if "string" in entry.type else column.cast(float)).to_numpy()[:, None]
        for entry in runtime.get_inputs()
        for column in [frame.get_column(entry.name)]
    }
    results = dict(zip([entry.name for entry in runtime.get_outputs()], runtime.run(None, feeds), strict=True))
    names = json.loads(runtime.get_modelmeta().custom_metadata_map["evenscale.outputs"])
    numbers = dict(zip(names, results.pop(next(iter(results))).T, strict=True)) if names else {}
    return pl.DataFrame(
        numbers | {name.removesuffix("_label"): [t or None for t in text[:, 0]] for name, text in results.items()}
    )


@pytest.fixture
def serve(request, target):
    """Run a scaler's export on a Polars frame."""
    engine = request.getfixturevalue(target) if target in ("postgres", "spark") else None

    def run(scaler, frame, inverse=False, **options):
        options["inverse"] = inverse
        if target == "polars":
            return frame.select(scaler.to_polars(**options))
        if target == "onnx":
            return in_onnx(scaler.to_onnx(**options), frame)
        if target == "dict" and not inverse:
            rows = [scaler.transform_one(row) for row in frame.iter_rows(named=True)]
            return frame_of(rows[0], [row.values() for row in rows])
        if target in ("array", "dict"):
            call = scaler.inverse_transform if inverse else scaler.transform
            matrix = frame.to_numpy().astype(float)
            whole = (
                np.from_dlpack(call(xp.asarray(matrix)))
                if target == "array"
                else [call(row[None])[0] for row in matrix]
            )
            return pl.DataFrame(
                np.array(whole),
                list(scaler.feature_names_in_ if inverse else scaler.get_feature_names_out()),
                orient="row",
            )
        table = f"rows{next(NUMBERS)}" if target == "spark" else f'it\'s "rows" {next(NUMBERS)}'
        query = scaler.to_sql(table, dialect=target, **options)
        if target == "spark":
            engine.createDataFrame(frame.to_arrow()).coalesce(1).localCheckpoint().createOrReplaceTempView(table)
            return pl.from_arrow(engine.sql(query).toArrow())
        if target == "postgres":
            return in_database(engine, "%s", table, frame, query)
        with closing(duckdb.connect() if target == "duckdb" else sqlite3.connect(":memory:")) as link:
            if target == "duckdb":
                return link.register(table, frame).sql(query).pl()
            return in_database(link, "?", table, frame.cast({pl.Date: pl.String}), query)

    return run


def on(targets):
    return pytest.mark.parametrize("target", targets)


def assert_same(result, expected, names=None):
    for name in names or expected.columns:
        ours, theirs = result.get_column(name), expected.get_column(name)
        if theirs.dtype.is_float():
            assert_allclose(ours.cast(float).to_numpy(), theirs.to_numpy(), rtol=1e-9, atol=1e-9, err_msg=name)
        else:
            ours = ours.fill_nan(None) if ours.dtype.is_float() else ours
            assert ours.cast(theirs.dtype).to_list() == theirs.to_list(), name


def column_for(position):
    return f'{position} it\'s "a" `b`; --'


@cache
def everything():
    """A column for each method. The later rows hold gaps, bin edges, tied knots and values beyond the range."""
    rng, train, later = np.random.default_rng(0), {}, {}
    for position, method in enumerate(METHODS):
        values = rng.lognormal(2, 0.6, 1500)
        values[::2] = np.ceil(values[::2])
        signed = any(word in str(method).lower() for word in ("yeo", "arcsinh", "signed=true"))
        train[column_for(position)] = values - 6 * signed
    scaler = es.Scaler(columns=dict(zip(train, METHODS, strict=True))).fit(pl.DataFrame(train))
    for column in scaler.plan_.columns:
        values = train[column.name]
        edges = np.array(column.steps[0].edges if column.steps[:1] and type(column.steps[0]) is Bucket else values[:1])
        beyond = [values.min(), values.max(), values.min() - 0.9 * abs(values.min()), values.max() * 30, np.nan]
        later[column.name] = np.resize([*beyond, *edges, *np.nextafter(edges, 0), *values[:60]], 150)
    later = pl.DataFrame(later, nan_to_null=True)
    return scaler, later, scaler.transform(later)


SERVED = {}


@pytest.mark.parametrize("position", range(len(METHODS)), ids=list(map(str, METHODS)))
@on(TARGETS)
def test_every_method_gives_the_numbers_of_transform(serve, target, position):
    scaler, later, scaled = everything()
    if target not in SERVED:  # One query serves all methods, as engines are slow to start one.
        SERVED[target] = None
        SERVED[target] = serve(scaler, later), serve(scaler, scaled, inverse=True), scaler.inverse_transform(scaled)
    result, restored, expected = SERVED[target]
    assert result.columns == scaled.columns
    assert_same(result, scaled, scaler.plan_.columns[position].outputs)
    assert_same(restored, expected, [column_for(position)])


@pytest.mark.parametrize(
    "values",
    [[7.5] * 6, [np.nan] * 6, [2.0, 2, 2, 2, 2, 3], np.arange(1, 7) * 1e-30, np.arange(1, 7) * 1e30],
    ids=["constant", "empty", "two values", "tiny", "huge"],
)
@on([target for target in TARGETS if target != "spark"])
def test_every_method_on_an_odd_column(serve, values):
    frame = pl.DataFrame({str(position): np.array(values) for position in range(len(METHODS))})
    scaler = es.Scaler(columns=dict(zip(frame.columns, METHODS, strict=True))).fit(frame)
    later = pl.concat([frame, frame.fill_nan(2) * 1.01, frame.fill_nan(2) * 0.99])
    scaled = scaler.transform(later)
    assert_same(serve(scaler, later), scaled)
    assert_same(serve(scaler, scaled, inverse=True), scaler.inverse_transform(scaled))


CITIES = ["O'Hare", 'say "hi"', "back\\slash", "Tromsø\n%s ?", "x'); drop table t; --"]


@pytest.fixture
def shops(rng):
    rows = 240
    return pl.DataFrame(
        {
            "shop_id": np.arange(rows),
            "units": np.where(np.arange(rows) % 17 == 0, -200, rng.integers(1, 90, rows)),
            "price": pl.Series(np.where(np.arange(rows) % 11 == 0, np.nan, rng.lognormal(size=rows)), nan_to_null=True),
            "city": [[*CITIES, None, "?"][n % 7] for n in range(rows)],
            "open": [["no", "yes", "yes", None][n % 4] for n in range(rows)],
            "size": [[10, 20, 30, -200, None][n % 5] for n in range(rows)],
            "member": [[True, False, None][n % 3] for n in range(rows)],
        }
    )


@pytest.mark.filterwarnings("ignore::evenscale.UnseenCategoryWarning")
@pytest.mark.parametrize("impute", [None, "median"])
@on([*TABLES, "dict"])
def test_gaps_codes_categories_and_integers(serve, target, shops, impute):
    scaler = es.Scaler("minmax", columns={"size": "onehot"}, impute=impute, missing=[-200, "?"]).fit(shops)
    new = pl.DataFrame([[999, 7, np.nan, "Lima", "maybe", 40, True]], shops.schema, orient="row")
    later = pl.concat([shops[:40], new])
    scaled = scaler.transform(later)
    result = serve(scaler, later)
    assert result.columns == scaled.columns[target == "onnx" :]
    assert_same(result, scaled, result.columns)
    if target != "dict":
        scores = scaled.with_columns(pl.col("^(city|size)_.*$", "open") * 0.7 + pl.int_range(pl.len()) % 2 * 0.1)
        restored = serve(scaler, scores, inverse=True)
        assert_same(restored, scaler.inverse_transform(scores), shops.columns[1:])


@on(TARGETS)
def test_groups(serve, target, rng):
    rows = 700
    north, south = ("north", "o'south") if target not in ("array", "dict") else (0.5, -3.0)
    train = pl.DataFrame({"store": rng.integers(0, 12, rows) * 3, "zone": rng.choice([north, south], rows)})
    chains = {
        "a": "standard",
        "b": "yeo-johnson",
        "c": "quantile",
        "d": methods.Bins(3, encode="onehot"),
        "e": ["log", "bins"],
    }
    for name in chains:
        values = np.ceil(rng.lognormal(2, 1, rows)) + (train["store"].to_numpy() - 20) * 2 * (name != "e")
        train = train.with_columns(pl.when(pl.col("store") == 6).then(5.0).otherwise(pl.Series(values)).alias(name))
    scaler = es.Scaler(columns=chains, by=["store", "zone"], impute="mean").fit(train)
    strangers = train[:4].with_columns(
        store=pl.Series([1, None, 99, 3]), zone=pl.Series([north, south, north, None]), a=None
    )
    later = pl.concat([train[:120], strangers], how="vertical_relaxed")
    scaled, outputs = scaler.transform(later), list(scaler.get_feature_names_out())[2:]
    assert_same(serve(scaler, later), scaled, outputs)
    assert_same(serve(scaler, scaled, inverse=True), scaler.inverse_transform(scaled), list(chains))


@on([*ENGINES, "polars", "dict"])
def test_groups_of_days(serve):
    frame = pl.DataFrame(
        {"day": [date(2024, 1, 1 + n % 2) for n in range(12)], "x": [n + 100.0 * (n % 2) for n in range(12)]}
    )
    scaler = es.Scaler("standard", by="day").fit(frame)
    assert_same(serve(scaler, frame), scaler.transform(frame), ["x"])


@on(["sqlite"])
def test_sqlite_finds_a_day_that_pandas_wrote_with_its_midnight(serve):
    frame = pl.DataFrame({"day": [datetime(2024, 1, 1 + n % 2) for n in range(12)], "x": np.arange(12.0) ** 2})
    scaler = es.Scaler("standard", by="day").fit(frame)
    stored = frame.with_columns(pl.col("day").dt.to_string("%F %T"))
    assert_same(serve(scaler, stored), scaler.transform(frame), ["x"])


@on([*TABLES, "dict"])
def test_many_groups_of_words_and_truths(serve, rng):
    frame = pl.DataFrame({"shop": [f"it's {n % 41}" for n in range(600)], "sale": np.arange(600) % 2 > 0})
    frame = frame.with_columns(x=rng.normal(size=600))
    scaler = es.Scaler("robust", by=["shop", "sale"]).fit(frame.filter(pl.col("shop") != "it's 7"))
    assert_same(serve(scaler, frame[:90]), scaler.transform(frame[:90]), ["x"])


@on(TABLES)
def test_what_transform_rejects_becomes_missing_and_is_never_filled(serve):
    train = pl.DataFrame({"a": [1.0, 2.0, 9.0], "b": [1.0, 2.0, 9.0], "c": [1.0, 2.0, 9.0]})
    scaler = es.Scaler(columns={"a": "log", "b": methods.MinMax(clip=True), "c": "sigmoid"}, impute=3).fit(train)
    later = pl.DataFrame(
        {"a": [0.0, -1.0, np.inf, np.nan], "b": [np.inf, -np.inf, 1e300, np.nan], "c": [1e9, -1e9, 4, 4]}
    )
    expected = {"a": [None, None, None, np.log(3)], "b": [None, None, 1, 0.25], "c": [1, 0, 0.5, 0.5]}
    assert_same(serve(scaler, later), pl.DataFrame(expected, strict=False))


@on(TABLES)
def test_the_inverse_of_one_column_and_a_dropped_feature(serve, shops):
    scaler = es.Scaler(["log", "standard"], keep="shop_id").fit(train := shops["shop_id", "price", "city"])
    predictions = pl.DataFrame({"price": [-1.0, 0.5, None]})
    assert_same(serve(scaler, predictions, inverse=True, columns=["price"]), scaler.inverse_transform(predictions))
    *others, city = scaler.plan_.columns
    scaler.plan_ = replace(scaler.plan_, columns=(*others, replace(city, kind="dropped")))
    assert serve(scaler, train.drop("city")).columns[-1] == "price"
    assert serve(scaler, train["city", "price"], columns=["city", "price"]).columns == ["price"]
    assert list(scaler.transform_one(train.row(1, named=True))) == ["shop_id", "price"]
    assert list(scaler.transform_one({"price": 2.0})) == ["price"]


@on([*ENGINES, "polars"])
def test_integers_too_large_for_a_float_keep_their_differences(serve):
    frame = pl.DataFrame({"stamp": [2**62 + 1, 2**62 + 2, 2**62 + 5, None]})
    scaler = es.Scaler("minmax").fit(frame)
    scaled = serve(scaler, frame)
    assert scaled["stamp"].to_list() == [0, 0.25, 1, None]
    assert_frame_equal(serve(scaler, scaled, inverse=True), frame)


@on(["duckdb", "sqlite", "postgres", "polars", "onnx"])
def test_every_bit_of_an_edge_reaches_the_engine(serve, rng):
    values = np.sort(rng.lognormal(0, 30, 4001))
    scaler = es.Scaler(methods.Bins(4000)).fit(pl.DataFrame({"x": values}))
    edges = np.array(scaler.plan_.columns[0].steps[0].edges)
    later = pl.DataFrame({"x": [*edges, *np.nextafter(edges, 0)]})
    assert_array_equal(serve(scaler, later)["x"], scaler.transform(later)["x"])


@on(["duckdb", "sqlite", "postgres", "polars", "onnx", "array"])
def test_the_last_digit_of_a_curve_moves_no_value_across_a_jump(serve, rng):
    firsts = ["standard", "log", "arcsinh", "yeo-johnson", "box-cox", "sigmoid", methods.Power(-0.3)]
    chains = [
        [first, last]
        for first in firsts
        for last in (methods.Bins(12, "uniform"), "bins", methods.Quantile(n_quantiles=50))
    ]
    values = {
        str(n): rng.permutation(np.resize(3.0 ** np.arange(13) if n % 6 else np.arange(1.0, 14), 90)) for n in range(21)
    }
    scaler = es.Scaler(columns=dict(zip(values, chains, strict=True))).fit(frame := pl.DataFrame(values))
    later = pl.concat([frame, frame * (1 + 2.0**-52), frame * (1 - 2.0**-53)])
    assert_same(serve(scaler, later), scaler.transform(later))


@on(["duckdb", "sqlite", "postgres", "polars"])
def test_numbers_that_come_as_text(serve):
    frame = pl.DataFrame({"x": ["1", "?", "3.5", "2", None]})
    assert serve(es.Scaler("minmax", missing="?").fit(frame), frame)["x"].to_list() == [0, None, 1, 0.4, None]


@on(["sqlite"])
def test_sqlite_makes_nothing_of_a_word_or_an_absent_column(serve):
    scaler = es.Scaler("minmax").fit(pl.DataFrame({"x": [1.0, 3.0]}))
    assert serve(scaler, pl.DataFrame({"x": ["two", "2"]}))["x"].to_list() == [None, 0.5]
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        serve(scaler, pl.DataFrame({"y": [2.0]}))


@on(["spark"])
def test_spark_takes_no_label_for_a_variable(serve):
    frame = pl.DataFrame({"word": ["${spark.master}", "plain"]})
    assert serve(es.Scaler().fit(frame), frame)["word"].to_list() == [0, 1]


@on([*ENGINES, "polars", "onnx"])
def test_names_that_look_like_the_exports_own(serve, rng):
    names = ["_v0", "_s1", "t", "v0", "scaled", "evenscale/0", "^a.*$", "*", "a.b", "result"]
    frame = pl.DataFrame({name: rng.lognormal(size=9) for name in names})
    scaler = es.Scaler("squash").fit(frame)
    assert_same(serve(scaler, frame), scaler.transform(frame))


@pytest.mark.parametrize(
    ("name", "reference", "values"),
    [
        ("log1p", np.log1p, [-1 + 1e-16, -0.5, -1e-9, 1e-300, 3e-17, 1e-8, 2, 1e300]),
        ("expm1", np.expm1, [-1e9, -30, -1, -1e-9, 1e-300, 1e-8, 0.99, 1, 700]),
        ("tanh", np.tanh, [-1e9, -3, 1e-300, 1e-8, 0.4, 19, 400]),
        ("arctanh", np.arctanh, [-1 + 1e-16, -0.5, 1e-300, 1e-8, 0.999999]),
        ("sinh", np.sinh, [-700, -1, 1e-300, 1e-8, 3]),
        ("arcsinh", np.arcsinh, [-1e300, -1e8, -2, 1e-300, 1e-8, 1.1e8]),
        ("normal_quantile", special.ndtri, np.linspace(1e-7, 1 - 1e-7, 500)),
        ("normal_level", special.ndtr, np.linspace(-5.2, 5.2, 500)),
        ("rint", np.rint, [-2.5, -1.5, -0.4, 0.49999999999999994, 0.5, 1.5, 2.5, 2.51, 2.0**52 + 1]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_function_built_from_others_keeps_its_digits(name, reference, values):
    function = python_function.compiled([getattr(tracing.Tracer("", ()), name)(graph.Node("column", 0))])
    floor = 1e-16 if name == "normal_level" else 0
    assert_allclose([function([float(value)])[0] for value in values], reference(values), rtol=1e-14, atol=floor)


def test_a_query_grows_in_step_with_its_chain(rng):
    x = rng.normal(size=1000)
    short, long = (len(es.Scaler(["yeo-johnson", "squash"] * n).fit(x).to_sql("t")) for n in (2, 6))
    assert long < 4 * short


def test_a_straight_line_is_a_plain_select():
    query = es.Scaler("standard", impute="mean").fit(pl.DataFrame({"x": [1, 3]})).to_sql("shop.sales", "postgres")
    assert query.count("SELECT") == 1
    assert query.endswith('FROM "shop"."sales" AS t')


TIMES = pl.DataFrame({"when": [datetime(2024, 1, 1), datetime(2024, 3, 1, 12), None]})
JITTER = es.Scaler(methods.Bins(2, ties="jitter")), pl.DataFrame({"x": [1.0, 2, 2, 2, 2, 3]})


@pytest.mark.parametrize(
    ("scaler", "frame", "export", "message"),
    [
        (*JITTER, lambda s: s.to_sql("t"), "'x' breaks ties.*DuckDB cannot.*ties='share'"),
        (*JITTER, lambda s: s.to_onnx(), "'x' breaks ties.*ONNX"),
        (*JITTER, lambda s: s.to_polars(), "'x' breaks ties.*Polars"),
        (*JITTER, lambda s: s.transform(xp.ones(3)), "'x' breaks ties.*an array"),
        (es.Scaler(columns={"when": "minmax"}), TIMES, lambda s: s.to_sql("t", "spark"), "'when' holds times"),
        (es.Scaler(), {"n": [2**62, 2**62 + 3]}, lambda s: s.to_onnx(), "'n' holds whole numbers"),
        (es.Scaler(), {"c": ["a", "A", "b"]}, lambda s: s.to_sql("t"), "'c_A', 'c_a': it ignores case"),
        (es.Scaler(), {"c" * 64: [1, 5]}, lambda s: s.to_sql("t", "postgresql"), "63 bytes"),
        (es.Scaler(), {"${x}": [1, 5]}, lambda s: s.to_sql("t", "spark"), "variable"),
        (es.Scaler(), {"c": ["a", "b"]}, lambda s: s.to_onnx(matrix=True), "cannot hold the text of 'c'"),
        (es.Scaler(), {"c": ["a", "b"]}, lambda s: s.transform(xp.ones(3)), "'c' holds 'a', 'b'"),
        (es.Scaler(), {"x": [1, 5]}, lambda s: s.to_sql("t", "duck"), "Did you mean 'duckdb'"),
        (es.Scaler(), {"x": [1, 5]}, lambda s: s.to_sql(""), "table is ''"),
        (es.Scaler(), {"x": [1, 5]}, lambda s: s.to_onnx(dtype="int8"), "dtype is 'int8'"),
        (es.Scaler(), {"x": [1, 5]}, lambda s: s.to_polars(columns=["y"]), "lacks 'x'"),
        (es.Scaler(), {"x": [1, 5]}, lambda s: s.to_polars(columns="x"), "Give a list"),
        (es.Scaler(), {"x": [1, 5]}, lambda s: s.to_polars(inverse=True, columns=["X"]), "Did you mean 'x'"),
        (es.Scaler(), {"c": list("abc")}, lambda s: s.to_polars(inverse=True, columns=["c_a"]), "lacks 'c_b', 'c_c'"),
        (es.Scaler(), {"c": list("abc")}, lambda s: s.to_polars(columns=["c", "c_a"]), "already has 'c_a'"),
    ],
)
def test_refusals_say_why(scaler, frame, export, message):
    with pytest.raises(es.EvenscaleError, match=message):
        export(scaler.fit(pl.DataFrame(frame)))


@pytest.mark.parametrize(("library", "module", "extra"), [("sqlglot", "sql", "sql"), ("onnx", "onnx_model", "onnx")])
def test_an_absent_extra_is_named(monkeypatch, library, module, extra):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"evenscale.exports.{module}", raising=False)
    scaler = es.Scaler().fit([1.0, 5.0])
    with pytest.raises(ImportError, match=rf"needs {library}.*\[{extra}\]"):
        scaler.to_sql("t") if extra == "sql" else scaler.to_onnx()


def test_polars_expressions_are_native_and_stream(shops):
    shops = shops.with_columns(pl.col("city").cast(pl.Categorical))
    scaler = es.Scaler("quantile-normal", by="open").fit(shops)
    query = shops.lazy().select(scaler.to_polars())
    assert "python" not in query.explain().lower()
    assert_frame_equal(query.collect(engine="streaming"), scaler.transform(shops), abs_tol=1e-9)
    assert shops[:0].select(scaler.to_polars()).shape == (0, len(scaler.get_feature_names_out()))
    mixed = pl.DataFrame({"x": [1.0, np.nan, None, 3.0]})
    assert_frame_equal(
        mixed.select(es.Scaler("minmax").fit(mixed).to_polars()),
        pl.DataFrame({"x": [0, np.nan, None, 1]}, strict=False),
    )


def test_polars_scales_times_and_groups_by_them():
    frame = TIMES.with_columns(
        zoned=pl.col("when").dt.replace_time_zone("Europe/Oslo").dt.cast_time_unit("ns"),
        day=pl.col("when").dt.date(),
        wait=pl.Series([timedelta(1), None, timedelta(seconds=5)]),
    )
    scaler = es.Scaler(columns=dict.fromkeys(frame.columns, "standard")).fit(frame)
    scaled = frame.select(scaler.to_polars())
    assert_frame_equal(scaled, scaler.transform(frame))
    assert_frame_equal(scaled.select(scaler.to_polars(inverse=True)).cast(frame.schema), frame)
    for key in ("when", "zoned"):
        rows = pl.concat([frame.select(key)] * 6).with_columns(x=pl.int_range(18) % 3 * 100.0 + pl.int_range(18))
        grouped = es.Scaler("standard", by=key).fit(rows)
        assert_frame_equal(rows.select(grouped.to_polars()), grouped.transform(rows))


def linear_model(weights, opset=15):
    nodes = [helper.make_node("MatMul", ["X", "weights"], ["y"])]
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, size])]
        for name, size in zip("Xy", weights.shape, strict=True)
    ]
    body = helper.make_graph(nodes, "linear", *ends, [numpy_helper.from_array(weights.astype(np.float32), "weights")])
    return helper.make_model_gen_version(body, opset_imports=[helper.make_opsetid("", opset)])


def test_onnx_joins_in_front_of_a_model_and_behind_it(rng):
    x, prices, weights = rng.lognormal(size=(50, 3)), rng.lognormal(size=50), rng.normal(size=(3, 1)) / 3
    features, target = es.Scaler("yeo-johnson").fit(x), es.Scaler(["log", "standard"]).fit(prices)
    joined = target.to_onnx(inverse=True, model=features.to_onnx(model=linear_model(weights)))
    (result,) = session(joined).run(None, {"X": x})
    assert_allclose(result, target.inverse_transform(features.transform(x) @ weights), rtol=1e-5)
    with pytest.raises(es.SettingsError, match="3 columns"):
        features.to_onnx(model=linear_model(weights[:2]))


def test_onnx_joins_a_table_with_text_to_a_model(rng):
    frame = pl.DataFrame({"y": rng.normal(size=9), "X": list("abcabcabc")})
    scaler, weights = es.Scaler().fit(frame), rng.normal(size=(4, 1))
    feeds = {name: frame[name].to_numpy()[:, None] for name in frame.columns}
    (result,) = session(scaler.to_onnx(model=linear_model(weights, opset=9))).run(None, feeds)
    assert_allclose(result, scaler.transform(frame).to_numpy() @ weights, atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("settings", [{}, {"keep": 1}, {"columns": {0: "quantile-normal", 2: "log"}, "impute": "mean"}])
def test_onnx_takes_the_array_that_was_fitted(rng, dtype, settings):
    x = rng.lognormal(size=(200, 4)).astype(dtype)
    x[::7, 0] = np.nan
    scaler = es.Scaler("standard", **settings).fit(x)
    (result,) = session(scaler.to_onnx(dtype=dtype)).run(None, {"X": x})
    assert result.dtype == dtype
    assert_allclose(result, scaler.transform(x), rtol=1e-6 if dtype == np.float32 else 1e-9, atol=1e-12)


def test_onnx_does_not_grow_with_the_width(rng):
    models = [es.Scaler("standard").fit(rng.normal(size=(9, width))).to_onnx() for width in (2, 500)]
    assert len(models[0].graph.node) == len(models[1].graph.node)
