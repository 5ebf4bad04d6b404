"""The main job, end to end."""

import json
import re
import sys
from pathlib import Path

import duckdb
import numpy as np
import onnxruntime
import polars as pl
import pytest
from numpy.testing import assert_allclose

import evenscale as es
from evenscale.cli.main import run

HOUSES = Path(__file__).parents[1] / "examples" / "houses.csv"


def parts(folder="out"):
    return [pl.read_csv(f"{folder}/{name}.csv") for name in ("train", "test")]


def test_both_parts_carry_the_training_rows_parameters(cli):
    outcome = cli("scale", HOUSES, "--target", "price", "--method", "standard", "-o", "out")
    assert outcome.out == ""
    assert re.search(r"area_m2 +number +standard +center=", outcome.err)
    source, (train, test) = pl.read_csv(HOUSES), parts()
    assert (len(train), len(test)) == (160, 40)
    assert sorted([*train["house_id"], *test["house_id"]]) == source["house_id"].to_list()
    learned = source.filter(pl.col("house_id").is_in(train["house_id"].to_list()))["area_m2"]
    for part in (train, test):
        raw = source[part["house_id"] - 1]
        assert part["price"].equals(raw["price"])
        assert_allclose(part["area_m2"], (raw["area_m2"] - learned.mean()) / learned.std(ddof=0))
        assert_allclose(es.load("out/scaler.json").transform(raw)["built"], part["built"], rtol=0)


def test_the_test_rows_have_no_say(cli):
    cli("scale", HOUSES, "-o", "out")
    held = pl.col("house_id").cast(int).is_in(parts()[1]["house_id"].to_list())
    changed = pl.read_csv(HOUSES, infer_schema=False).with_columns(
        area_m2=pl.when(held).then(pl.lit("1e9")).otherwise("area_m2"),
        district=pl.when(held).then(pl.lit("moon")).otherwise("district"),
    )
    changed.write_csv("changed.csv")
    assert "'district' has 'moon' in 40" in cli("scale", "changed.csv", "-o", "again").err
    assert Path("again/scaler.json").read_bytes() == Path("out/scaler.json").read_bytes()


def test_the_split_follows_its_seed(cli):
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        cli("scale", HOUSES, "--seed", seed, "--test-size", 0.35, "-o", folder)
    assert len(parts("a")[1]) == 70
    assert parts("a")[1].equals(parts("b")[1])
    assert not parts("a")[1].equals(parts("c")[1])


@pytest.mark.parametrize("labels", [["a", "b", "c"], [0, 1, 2]])
@pytest.mark.parametrize("seed", range(3))
def test_classes_are_split_in_proportion_and_a_lone_one_is_kept_for_training(cli, labels, seed):
    pl.DataFrame({"x": np.arange(101), "y": np.repeat(labels, [90, 10, 1])}).write_csv("t.csv")
    cli("scale", "t.csv", "--target", "y", "--seed", seed, "-o", "out")
    assert [(parts()[1]["y"] == label).sum() for label in labels] == [19, 2, 0]


@pytest.mark.parametrize("pattern", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d-%b-%Y %H:%M", "%Y-%m-%dT%H:%M:%SZ", "%s"])
def test_order_by_holds_out_the_latest_and_keeps_a_day_together(cli, rng, pattern):
    days = rng.permutation(np.repeat(np.arange(20), 3))
    stamps = pl.Series(np.datetime64("2023-12-20", "ms") + days * np.timedelta64(1, "D")).dt.strftime(pattern)
    pl.DataFrame({"at": stamps, "day": days, "x": rng.normal(size=60)}).write_csv("t.csv")
    cli("scale", "t.csv", "--order-by", "at", "--keep", "day", "--test-size", 0.17, "-o", "out")
    assert sorted(parts()[1]["day"]) == sorted([16, 17, 18, 19] * 3)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/02/2024", "02/01/2024"], "more than one order"),
        (["23/12/31", "24/01/01"], "more than one order"),
        (["2024-01-01", ""], "row 2"),
        (["2024-01-01", "soon"], "'soon'"),
    ],
)
def test_order_by_never_guesses(cli, cells, cause):
    Path("t.csv").write_text("at,x\n" + "".join(f"{cell},{row + 2}\n" for row, cell in enumerate(cells)))
    assert cause in cli("scale", "t.csv", "--order-by", "at", "-o", "out", status=1).err


def test_a_ready_split_may_lack_the_target(cli):
    Path("a.csv").write_text("x,z,y\n2,10,7\n4,30,9\n")
    Path("b.csv").write_text("Z,x\n50,3\n")
    cli("scale", "a.csv", "--test", "b.csv", "--target", "y", "--method", "minmax", "-o", "out")
    assert Path("out/test.csv").read_text() == "x,z\n0.5,2.0\n"
    assert "from an earlier run" in cli("scale", "a.csv", "--test-size", 0, "-o", "out").err


def test_one_row(cli):
    Path("t.csv").write_text("x,y\n5,7\n")
    assert "--test-size 0" in cli("scale", "t.csv", "-o", "out", status=1).err
    cli("scale", "t.csv", "--test-size", 0, "-o", "out")
    assert Path("out/train.csv").read_text() == "x,y\n0.0,0.0\n"


def test_the_options_give_what_python_gives(cli):
    columns = [
        "--column",
        "area_m2+plot_m2=log,minmax(feature_range=(-1,1),clip=True)",
        "--column",
        "price=bins(3,kmeans,onehot)",
    ]
    cli("fit", HOUSES, "--method", "power(2)", *columns, "--by", "district", "--impute", "median", "-o", "s.json")
    methods = {
        ("area_m2", "plot_m2"): ["log", es.methods.MinMax((-1, 1), True)],
        "price": es.methods.Bins(3, "kmeans", "onehot"),
    }
    scaler = es.Scaler("square", columns=methods, by="district", impute="median")
    expected = scaler.fit_transform(pl.read_csv(HOUSES))
    assert es.load("s.json").get_params() == scaler.get_params()
    assert pl.read_csv(cli("transform", "s.json", HOUSES).out.encode()).rows() == expected.rows()


def test_a_scaler_learned_from_an_array_goes_by_position(cli):
    es.Scaler("minmax").fit([[2.0, 10.0], [4.0, 30.0]]).save("s.json")
    Path("t.csv").write_text("a,b\n3,50\n")
    assert cli("transform", "s.json", "t.csv").out == "a,b\n0.5,2.0\n"


def test_explain_prints_text_or_json(cli):
    cli("fit", HOUSES, "-o", "s.json")
    assert re.search(r"plot_m2 +number +taper .*skew", cli("explain", "s.json").out)
    assert [row["kind"] for row in json.loads(cli("explain", "s.json", "--json").out)][:3] == [
        "identifier",
        "date",
        "category",
    ]


def test_names_stay_text_on_a_terminal(cli, monkeypatch):
    Path("t.csv").write_text("[bold]x\x1b[2J\n2\n4\n")
    cli("fit", "t.csv", "-o", "s.json")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "200")
    assert r"[bold]x\x1b[2J" in cli("explain", "s.json").out


@pytest.mark.parametrize(
    ("call", "status", "message"),
    [
        (["scale", HOUSES, "--target", "prise", "-o", "out"], 2, "Did you mean 'price'?"),
        (["scale", HOUSES, "--method", "robst", "-o", "out"], 2, "Did you mean 'robust'?"),
        (["scale", HOUSES, "--method", "bins(count=3)", "-o", "out"], 2, "Its options are 'n_bins'"),
        (["scale", HOUSES, "--method", "minmax(clip=__import__('os'))", "-o", "out"], 2, "is not valid"),
        (["scale", HOUSES, "--column", "price", "-o", "out"], 2, "price=log"),
        (["scale", HOUSES, "--column", "district=log", "-o", "out"], 1, "is not a number"),
        (["scale", HOUSES, "--method", "standard,log", "-o", "out"], 1, "yeo-johnson"),
        (["scale", HOUSES, "--test-size", 20, "-o", "out"], 2, "such as 0.2"),
        (["scale", HOUSES, "--test", HOUSES, "--test-size", 0.1, "-o", "out"], 2, "a split already"),
        (["scale", HOUSES, "--encoding", "klingon", "-o", "out"], 2, "no encoding 'klingon'"),
        (["scale", HOUSES], 2, "Missing option"),
        (["scale", "absent.csv", "-o", "out"], 1, "no file absent.csv"),
        (["scale", ".", "-o", "out"], 1, "is a folder"),
        (["transform", "absent.json", HOUSES], 1, "absent.json: No such file"),
        (["transform", HOUSES, HOUSES], 1, "not a saved scaler"),
        (["transform", "s.json", HOUSES, "-o", "out.doc"], 2, "End it with one of .csv"),
        (["sacle"], 2, "No such command"),
    ],
)
def test_a_mistake_gets_one_line_and_no_output(cli, call, status, message):
    (line,) = cli(*call, status=status).err.splitlines()
    assert message in line
    assert list(Path().iterdir()) == []


def test_help_and_version(cli):
    assert "--order-by" in cli("scale", "--help").out
    assert cli("--version").out == f"evenscale {es.__version__}\n"


@pytest.mark.parametrize("extension", ["csv", "xlsx", "parquet"])
def test_names_that_look_like_patterns_are_only_names(cli, extension):
    content = "*,^a.*$,^y$,^t$,^n$\n" + "".join(
        f"{n + 2},{'xy$'[n % 3]},{n % 2},2024-01-1{n},{n / 2:g}\n" for n in range(6)
    )
    Path("t.csv").write_text(content)
    cli("scale", "t.csv", "t.csv", "--target", "^y$", "--test", "t.csv", "-o", "out")
    cli("scale", "t.csv", "--target", "^y$", "-o", "classes")
    cli("scale", "t.csv", "--order-by", "^t$", "-o", "times")
    cli("transform", "out/scaler.json", "t.csv", "-o", f"scaled.{extension}")
    assert cli("inverse", "out/scaler.json", f"scaled.{extension}").out == content


@pytest.mark.parametrize(
    "cells", [["11.2023", "12.2023", "01.2024"], ["08", "09", "10"], ["30/12/23", "31/12/23", "01/01/24"]]
)
def test_order_by_reads_months_padded_numbers_and_short_years(cli, cells):
    pl.DataFrame({"at": cells, "row": [2, 3, 4], "x": 5}).write_csv("t.csv")
    cli("scale", "t.csv", "--order-by", "at", "--keep", "row", "-o", "out")
    assert parts()[1]["row"].to_list() == [4]


def test_the_inverse_says_which_columns_it_left(cli):
    cli("fit", HOUSES, "-o", "s.json")
    Path("t.csv").write_text("built,predicted price\n0,0.5\n")
    assert "does not know 'predicted price'" in cli("inverse", "s.json", "t.csv").err


def test_compare_scores_each_method_against_no_scaling(cli):
    call = [
        "compare",
        HOUSES,
        "--target",
        "price",
        "--model",
        "linear",
        "--method",
        "log,standard",
        "--method",
        "robust",
    ]
    assert re.search(r"robust +0\.\d+", cli(*call).out)
    found = json.loads(cli(*call, "--json").out)
    expected = es.compare(pl.read_csv(HOUSES), "price", "linear", methods=["robust"]).to_dict()
    scores = [{row["method"]: row["score"] for row in result["methods"]}["robust"] for result in (found, expected)]
    assert scores[0] == pytest.approx(scores[1])


@pytest.fixture
def twins(cli, rng):
    a, c = rng.normal(size=(2, 400))
    table = pl.DataFrame({"a": a, "b": 3 * a + rng.normal(0, 0.5, 400), "c": c, "y": a + rng.normal(0, 0.1, 400)})
    table.write_csv("t.csv")
    return table


def test_map_names_the_stand_in(cli, twins):
    found = json.loads(cli("map", "t.csv", "--target", "y", "--json").out)
    correlation = np.corrcoef(twins["a"], twins["b"])[0, 1]
    assert found["kept"] == ["a", "c"]
    assert found["dropped"] == {"b": {"stand_in": "a", "correlation": pytest.approx(correlation)}}
    assert "keeps 3 of 3" in cli("map", "t.csv", "--ignore", "y", "--threshold", "0.999", "--method", "spearman").out


def test_a_dropped_column_is_saved_explained_and_not_needed_later(cli, twins):
    cli("scale", "t.csv", "--target", "y", "--drop-redundant", "-o", "out")
    assert pl.read_csv("out/test.csv").columns == ["a", "c", "y"]
    assert re.search(r"b +dropped .*'a' stands in", cli("explain", "out/scaler.json").out)
    assert "dropped as redundant" in Path("out/report.html").read_text("utf-8")
    twins.drop("b").write_csv("later.csv")
    assert cli("transform", "out/scaler.json", "later.csv").out.startswith("a,c,y\n")
    cli("check", "out/scaler.json", "later.csv")


def test_the_report_is_written_unless_refused(cli, twins):
    cli("scale", "t.csv", "-o", "out")
    assert "320 training rows" in Path("out/report.html").read_text("utf-8")
    assert "report.html is from an earlier run" in cli("scale", "t.csv", "-o", "out", "--no-report").err
    cli("scale", "t.csv", "-o", "bare", "--no-report")
    assert not Path("bare/report.html").exists()


def test_check_exits_with_1_on_drift(cli, twins, capfd):
    cli("fit", "t.csv", "-o", "s.json")
    assert "No drift in 400 rows" in cli("check", "s.json", "t.csv").out
    twins.with_columns(c=pl.col("c") * 1000).write_csv("new.csv")
    assert run(["check", "s.json", "new.csv", "--json"]) == 1
    found = json.loads(capfd.readouterr().out)
    assert [column["column"] for column in found["columns"] if column["drifted"]] == ["c"]
    assert es.load("s.json").check(pl.scan_csv("new.csv")).to_dict()["verdict"] == found["verdict"]


def test_the_model_guides_the_choice(cli, twins):
    assert "trees use only" in cli("fit", "t.csv", "--model", "tree", "-o", "s.json").err
    assert "needs the target" in cli("fit", "t.csv", "--method", "tuned", "-o", "s.json", status=2).err
    cli("fit", "t.csv", "--method", "tuned", "--model", "knn", "--target", "y", "-o", "s.json")
    assert_allclose(es.load("s.json").transform(twins), es.Scaler("tuned", model="knn").fit_transform(twins, "y"))


def test_export_writes_a_query_and_a_model_that_run(cli, twins):
    cli("fit", "t.csv", "-o", "s.json")
    expected = es.load("s.json").transform(twins)
    query = cli("export", "s.json", "--to", "sql", "--table", "twins").out
    assert_allclose(duckdb.sql(query).fetchall(), expected)
    back = cli("export", "s.json", "--to", "sql", "--table", "expected", "--inverse", "--column", "y").out
    assert_allclose(np.ravel(duckdb.sql(back).fetchall()), twins["y"])
    assert "-o scaler.onnx" in cli("export", "s.json", "--to", "onnx", status=2).err
    cli("export", "s.json", "--to", "onnx", "-o", "s.onnx")
    inputs = {name: twins[name].to_numpy()[:, None] for name in twins.columns}
    assert_allclose(onnxruntime.InferenceSession("s.onnx").run(None, inputs)[0], expected)


def test_a_missing_extra_gets_its_install_command(cli, twins, monkeypatch):
    cli("fit", "t.csv", "-o", "s.json")
    monkeypatch.delitem(sys.modules, "evenscale.exports.sql", raising=False)
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    assert "pip install '.[sql]'" in cli("export", "s.json", "--to", "sql", status=1).err


def test_a_stray_word_in_the_target_does_not_make_it_classes(cli, twins):
    Path("t.csv").write_text(twins.write_csv() + "1,2,3,$\n")
    assert "column 'y': '$' is not a number" in cli("compare", "t.csv", "--target", "y", status=1).err
