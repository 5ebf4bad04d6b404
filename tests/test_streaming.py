"""The commands give the same result whether a file is one batch or many, here or on a cluster."""

import gzip
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import stats

from evenscale.cli.splitting.shuffle import shuffled
from evenscale.files.spans import cut
from evenscale.scaling.passes import FAN_IN, merged

ROWS = 3000


@pytest.fixture
def small_batches(monkeypatch):
    return lambda: monkeypatch.setattr("evenscale.files.options.batch_rows", lambda columns: 300)


@pytest.fixture
def table(rng):
    late = np.arange(ROWS) >= 2500
    return pl.DataFrame(
        {
            "row_id": np.arange(ROWS),
            "size": rng.lognormal(3, 1, ROWS).round(2),
            "whole at first": np.where(late, 0.5, 0) + rng.integers(2, 90, ROWS),
            "empty at first": pl.Series(np.where(late, rng.normal(size=ROWS).round(4), np.nan)).fill_nan(None),
            "city": np.where(late, "Rome", rng.choice(["Cork", "Oslo"], ROWS)),
            "note": [f'said "{number}",\nthen left' for number in range(ROWS)],
            "day": pl.Series(np.datetime64("2020-01-01") + rng.integers(0, 700, ROWS)).dt.strftime("%d/%m/%Y"),
            "label": rng.choice(["no", "yes", "rare"], ROWS, p=[0.7, 0.29, 0.01]),
        }
    )


def csv(table):
    return table.write_csv().replace(".0,", ",")


FORMS = {
    "t.csv": lambda table: csv(table).encode(),
    "t.csv.gz": lambda table: gzip.compress(csv(table).encode()),
    "titled.csv": lambda table: ("Survey\n\n" + table.write_csv(separator=";", decimal_comma=True)).encode("utf-16"),
    "returns.csv": lambda table: table.write_csv(line_terminator="\r").encode(),
    "t.jsonl": lambda table: "".join(
        json.dumps({name: cell for name, cell in row.items() if cell is not None or not row["row_id"]}) + "\n"
        for row in table.iter_rows(named=True)
    ).encode(),
}
READERS = {
    "csv": pl.read_csv,
    "gz": pl.read_csv,
    "jsonl": pl.read_ndjson,
    "parquet": pl.read_parquet,
    "arrow": pl.read_ipc,
}


def read(path):
    kind = str(path).rpartition(".")[2]
    return READERS[kind](path, **{} if kind in ("parquet", "arrow") else {"infer_schema_length": None})


def save(table, name):
    if name in FORMS:
        Path(name).write_bytes(FORMS[name](table))
    else:
        (table.write_parquet if name.endswith("parquet") else table.write_ipc)(name)


def outputs(folder):
    return [read(path) for part in ("train", "test") for path in Path(folder).glob(f"{part}.*")]


@pytest.mark.parametrize("name", [*FORMS, "t.parquet", "t.arrow"])
def test_scale_gives_the_same_in_batches(cli, table, small_batches, name):
    save(table, name)
    call = ["scale", name, "--target", "label", "--method", "robust", "--no-report", "-o"]
    cli(*call, "whole")
    small_batches()
    assert "held out 600" in cli(*call, "batched").err
    for whole, batched in zip(outputs("whole"), outputs("batched"), strict=True):
        assert_frame_equal(whole, batched)
    owed = {label: count / 5 for label, count in Counter(table["label"]).items()}
    assert Counter(batched["label"]) == pytest.approx(owed, abs=1)


@pytest.mark.parametrize(
    "options",
    [["--order-by", "day"], ["--by", "city", "--column", "size=winsorize,standard", "--impute", "median"]],
    ids=str,
)
def test_so_do_its_other_splits_and_further_passes(cli, table, small_batches, options):
    save(table, "t.csv")
    call = ["scale", "t.csv", "--method", "standard", "--no-report", *options, "-o"]
    cli(*call, "whole")
    small_batches()
    cli(*call, "batched")
    for whole, batched in zip(outputs("whole"), outputs("batched"), strict=True):
        assert_frame_equal(whole, batched)


@pytest.mark.parametrize("output", ["o.csv", "o.csv.gz", "o.parquet", "o.arrow", "o.jsonl"])
def test_transform_and_inverse_widen_a_type_that_a_later_batch_needs(cli, table, small_batches, output):
    save(table, "t.csv")
    small_batches()
    cli("fit", "t.csv", "--method", "minmax", "-o", "s.json")
    cli("transform", "s.json", "t.csv", "-o", "scaled.csv")
    cli("inverse", "s.json", "scaled.csv", "-o", output)
    assert_frame_equal(read(output), table)


def test_a_bad_cell_far_down_is_named_by_its_line_and_nothing_is_written(cli, small_batches):
    small_batches()
    Path("t.csv").write_text("a,b\n" + "1.5,2\n3.5,4\n" * 1000 + "oops,5\n" + "1.5,2\n" * 10)
    assert "t.csv, line 2002, column 'a': 'oops' is not a number" in cli("scale", "t.csv", "-o", "out", status=1).err
    assert [path.name for path in Path().iterdir()] == ["t.csv"]


def test_the_first_batch_settles_the_decimal_mark_and_the_text(cli, small_batches):
    small_batches()
    Path("t.csv").write_text("a;code\n" + "1,5;x\n" * 1000 + "1.234;7\n" * 1000)
    cli("fit", "t.csv", "--method", "minmax", "-o", "s.json")
    a, code = json.loads(cli("explain", "s.json", "--json").out)
    assert (a["parameters"]["steps"][0]["scale"], code["parameters"]["categories"]) == (1232.5, ["7", "x"])


def test_values_in_a_column_that_was_dropped_as_empty_are_not_lost(cli, small_batches):
    small_batches()
    Path("t.csv").write_text("a,b,\n" + "1,2,\n3,4,\n" * 1000 + "1,2,9\n")
    assert "values for 'unnamed_3' only far down" in cli("fit", "t.csv", "-o", "s.json", status=1).err


def test_a_footer_and_unseen_categories_concern_the_whole_file(cli, small_batches):
    Path("few.csv").write_text("a,k\n1,x\n2,y\n3,z\n")
    cli("fit", "few.csv", "-o", "s.json")
    small_batches()
    Path("t.csv").write_text("a,k\n" + "1,x\n2,new\n" * 1000 + "made up\n")
    done = cli("transform", "s.json", "t.csv", "--footer-rows", "1")
    assert len(done.out.splitlines()) == 2001
    assert re.findall("'new' in (\\d+)", done.err) == ["1000"]


def test_a_terminal_gets_a_progress_bar(cli, table, small_batches, monkeypatch):
    save(table, "t.csv")
    small_batches()
    assert "Learning" not in cli("fit", "t.csv", "-o", "s.json").err
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert "Learning" in cli("fit", "t.csv", "-o", "s.json").err


def test_a_cluster_writes_the_same_bytes(cli, table, small_batches, cluster):
    for number, part in enumerate(table.iter_slices(1000)):
        Path(f"part{number}.csv.gz").write_bytes(FORMS["t.csv.gz"](part))
    small_batches()
    for folder, where in (("here", []), ("there", ["--scheduler", cluster.scheduler.address])):
        cli("scale", "part*.gz", "--target", "label", "--method", "robust", "--no-report", "-o", folder, *where)
        cli("transform", "here/scaler.json", "part*.gz", "-o", f"{folder}/all.parquet", *where)
    for name in ("train.csv.gz", "test.csv.gz", "all.parquet"):
        assert read(f"here/{name}").equals(read(f"there/{name}"))
    assert set(cluster.run(lambda: __import__("polars").thread_pool_size()).values()) == {1}
    Path("part3.csv.gz").write_bytes(gzip.compress(csv(table).replace("\n2999,", "\nx,").encode()))
    assert "column 'row_id': 'x' is not" in cli("fit", "part*.gz", "-o", "s.json", *where, status=1).err


@given(
    st.lists(st.sampled_from(['"a\nb"', '"say ""x""\n"', "5", "", '"\n\n"']), min_size=1, max_size=40),
    st.integers(2, 30),
)
def test_a_span_never_ends_inside_a_cell(tmp_path_factory, cells, size):
    records = [f"1,{cell}\n".encode() for cell in cells]
    (path := tmp_path_factory.getbasetemp() / "spans").write_bytes(b"".join(records))
    spans = cut(path, size, re.compile(rb'(?:[^"]++|"(?:[^"]++|"")*+")*+'))
    assert b"".join(span.read() for span in spans) == path.read_bytes()
    assert {span.stop for span in spans} <= set(np.cumsum(list(map(len, records))))


def test_an_inch_mark_does_not_hide_the_line_ends(cli, small_batches):
    small_batches()
    Path("t.csv").write_text("a,part\n" + '1,5" pipe\n' + "2,bolt\n3,nut\n" * 1000)
    assert "from 2001 rows" in cli("fit", "t.csv", "-o", "s.json").err


@given(st.lists(st.integers(0, 200), min_size=1, max_size=4), st.integers(0, 99))
def test_the_shuffle_is_one_to_one_in_each_class(sizes, seed):
    classes, ranks = np.repeat(np.arange(len(sizes)), sizes), np.concatenate([np.arange(size) for size in sizes])
    places = shuffled(ranks, classes, np.array(sizes), seed)
    assert sorted(zip(classes, places, strict=True)) == list(zip(classes, ranks, strict=True))


def test_the_shuffle_favours_no_row_and_no_pattern():
    def held(rows, seed):
        return shuffled(np.arange(rows), np.zeros(rows, int), np.array([rows]), seed) < rows // 5

    assert stats.chisquare(sum(held(10, seed) for seed in range(500))).pvalue > 0.01
    for seed in range(3):
        chosen = held(100_000, seed) - 0.2
        assert max(abs(chosen[lag:] @ chosen[:-lag]) / (chosen @ chosen) for lag in (*range(1, 33), 256, 1024)) < 0.02


@pytest.mark.parametrize("count", [1, 16, 17, 256, 300])
def test_merging_in_turn_follows_the_clusters_tree(count):
    class Part(tuple):
        def merge(self, other):
            return Part([self, other])

    level = parts = [None if number % 7 == 3 else Part([number]) for number in range(count)]
    while len(level) > 1:
        level = [merged(level[first : first + FAN_IN]) for first in range(0, len(level), FAN_IN)]
    assert merged(parts) == level[0]


def test_the_other_commands_read_in_batches_too(cli, table, small_batches):
    save(table.with_columns(twin=pl.col("size") * 2 + pl.col("row_id") % 3), "t.csv")
    whole = json.loads(cli("map", "t.csv", "--target", "label", "--json").out)
    small_batches()
    batched = json.loads(cli("map", "t.csv", "--target", "label", "--json").out)
    assert batched["kept"] == whole["kept"]
    assert batched["edges"][0] == pytest.approx(whole["edges"][0])
    cli("scale", "t.csv", "--target", "label", "--drop-redundant", "-o", "out")
    assert "2,400 training rows" in Path("out/report.html").read_text("utf-8")
    assert "No drift in 3,000 rows" in cli("check", "out/scaler.json", "t.csv").out
    assert (
        json.loads(cli("compare", "t.csv", "--target", "label", "--method", "robust", "--folds", "2", "--json").out)[
            "rows"
        ]
        > 1900
    )


def rows_of(*runs):
    return "x,c\n" + "".join(f"{number % 7}.5,{cell}\n" for cell in runs for number in range(900))


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["NA", "NA", "US"], []),
        (["", "NA", "US"], []),
        (["NA", "", "4"], ["--keep", "c"]),
        (["4", "NA", "5"], ["--keep", "c"]),
        (["10000", "20000", "00003"], ["--by", "c"]),
        (['"5"" pipe"', '5" pipe', '"b\n,""c"', '5" pipe', '"b\n,""c"'], []),
    ],
    ids=str,
)
@pytest.mark.parametrize("output", ["o.csv", "o.parquet"])
def test_what_a_column_is_does_not_depend_on_its_first_batch(cli, small_batches, cells, options, output):
    Path("t.csv").write_text(rows_of(*cells))
    results = []
    for _ in range(2):
        cli("fit", "t.csv", *options, "-o", "s.json")
        cli("transform", "s.json", "t.csv", "-o", output)
        results.append(pl.read_parquet(output) if "parquet" in output else pl.read_csv(output, infer_schema=False))
        small_batches()
    assert_frame_equal(*(result.cast({"x": float}) for result in results))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$5", "$6", "€5"], "differs in its unit"),
        (["5%", "6%", "0.05"], "differs in its unit"),
        (["0.5", "0.6", "5%"], "differs in its unit"),
        (['"2,001"', '"8,700"', '"3,5"'], "'3,5' is not a number"),
    ],
    ids=str,
)
def test_a_later_file_cannot_change_the_notation(cli, small_batches, cells, message):
    for number, cell in enumerate(cells):
        Path(f"t{number}.csv").write_text(rows_of(cell))
    small_batches()
    assert message in cli("fit", "t?.csv", "-o", "s.json", status=1).err


def test_order_by_compares_times_in_any_unit_and_huge_whole_numbers(cli, small_batches):
    days = pl.Series(np.datetime64("2020-01-01") + np.arange(1500))
    table = pl.DataFrame({"x": np.arange(1500.0), "stamp": 17 * 10**17 + np.arange(1500), "day": days})
    table[:700].cast({"day": pl.Datetime("ns")}).write_parquet("a.parquet")
    table[700:].write_parquet("b.parquet")
    small_batches()
    for name in ("day", "stamp"):
        cli("scale", "?.parquet", "--order-by", name, "--keep", "x", "--no-report", "-o", "out")
        assert read("out/test.parquet")["x"].to_list() == list(range(1200, 1500))


def test_a_command_is_its_own_client(cli, table, cluster):
    save(table, "t.csv")
    code = "import evenscale.files.options as o, evenscale.cli.main as m; o.batch_rows = lambda _: 300; m.main()"
    call = [sys.executable, "-c", code, "fit", "t.csv", "-o", "s.json", "--scheduler", cluster.scheduler.address]
    assert "from 3000 rows" in subprocess.run(call, capture_output=True, text=True, timeout=100).stderr
