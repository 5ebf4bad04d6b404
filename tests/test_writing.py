"""Cells keep their content, and outputs appear whole or not at all."""

import os
import subprocess
import sys
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenscale.files.expectations import Expectations
from evenscale.files.options import ReadOptions
from evenscale.files.read import open_table
from evenscale.files.write import writing_table

PASSED_THROUGH = (
    "order_id,zip,phone,day,country,price,flag,formula,amount\n"
    "9007199254740993123,02134,+35312345678,5/1/24,NA,485100,1.0,=1+1,10.50\n"
    "9007199254740993124,10001,+35387654321,06/01/2024,IE,0.1,0.0,https://a.example,7.00\n"
    "19007199254740993125,00501,,7 Jan 2024,NA,22,1.0, padded ,1e3\n"
)
KEEP = [word for name in ("zip", "phone", "country", "formula", "amount") for word in ("--keep", name)]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def test_scaling_and_undoing_it_gives_back_the_very_file(cli):
    Path("t.csv").write_text(PASSED_THROUGH)
    cli("scale", "t.csv", *KEEP, "--test-size", 0, "-o", "out")
    assert pl.read_csv("out/train.csv")["price"].mean() == pytest.approx(0)
    assert cli("inverse", "out/scaler.json", "out/train.csv").out == PASSED_THROUGH


def test_typed_outputs_get_numbers_only_where_nothing_is_lost(cli):
    Path("t.csv").write_text(PASSED_THROUGH.replace("19007", "1007"))
    cli("fit", "t.csv", *KEEP, "-o", "s.json")
    cli("transform", "s.json", "t.csv", "-o", "out.parquet")
    assert pl.read_parquet("out.parquet").drop("price").row(0) == (
        9007199254740993123,
        "02134",
        "+35312345678",
        "5/1/24",
        "NA",
        1,
        "=1+1",
        10.5,
    )
    cli("transform", "s.json", "t.csv", "-o", "out.xlsx")
    cells = openpyxl.load_workbook("out.xlsx").active[2]
    assert [(cells[at].value, cells[at].data_type) for at in (0, 1, 7, 8)] == [
        ("9007199254740993123", "s"),
        ("02134", "s"),
        ("=1+1", "s"),
        (10.5, "n"),
    ]


@pytest.mark.parametrize(
    "method", ["standard", "minmax", "robust", "log1p,standard", "yeo-johnson", "quantile-normal", "squash"]
)
@pytest.mark.parametrize("between", ["csv", "xlsx"])
def test_the_inverse_writes_the_decimals_that_were_typed(cli, rng, method, between):
    columns = {
        "price": rng.lognormal(12, 0.6, 300).round(-2).astype(int).tolist(),
        "rate": [f"{value:g}" for value in rng.exponential(3, 300).round(3) * (rng.random(300) < 0.8)],
    }
    pl.DataFrame(columns).write_csv("t.csv")
    cli("fit", "t.csv", "--method", method, "-o", "s.json")
    cli("transform", "s.json", "t.csv", "-o", f"scaled.{between}")
    assert cli("inverse", "s.json", f"scaled.{between}").out == Path("t.csv").read_text()


def test_parquet_types_are_kept(cli):
    table = pl.DataFrame(
        {
            "x": pl.Series([2.5, None, 4.1], dtype=pl.Float32),
            "n": [3, 5, 9],
            "tags": [[1], [], None],
            "id": ["1", "2", "3"],
        }
    )
    table.write_parquet("t.parquet")
    cli("scale", "t.parquet", "--test-size", 0, "-o", "out")
    cli("inverse", "out/scaler.json", "out/train.parquet", "-o", "back.arrow")
    assert pl.read_ipc("back.arrow").schema == table.schema
    assert pl.read_ipc("back.arrow").equals(table)
    assert "cannot be written" in cli("inverse", "out/scaler.json", "out/train.parquet", "-o", "back.csv", status=1).err


WORDS = st.text(st.sampled_from("abé日 ,;|\t\"\n='#0"), max_size=6).map(lambda middle: f"w{middle}z")
CELLS = {
    pl.Float64: st.floats(allow_nan=False, allow_infinity=False),
    pl.Int64: st.integers(-(2**63) + 1, 2**63 - 1),
    pl.String: WORDS,
}


@st.composite
def tables(draw):
    rows = draw(st.integers(1, 6))
    names = draw(st.lists(WORDS, min_size=1, max_size=4, unique=True))
    dtypes = [draw(st.sampled_from(list(CELLS))) for _ in names]
    cells = [draw(st.lists(CELLS[dtype] | st.none(), min_size=rows, max_size=rows)) for dtype in dtypes]
    table = pl.DataFrame(cells, dict(zip(names, dtypes, strict=True)), orient="col")
    return table.with_columns(last=pl.int_range(rows) + 0.5)


@pytest.mark.parametrize("extension", ["csv", "tsv", "csv.gz", "parquet", "arrow", "jsonl", "xlsx"])
@given(tables())
def test_any_table_written_and_read_back_is_unchanged(tmp_path, extension, table):
    if extension == "xlsx":  # A cell holds sixteen digits.
        table = table.with_columns(
            pl.col(pl.Float64).clip(-1e300, 1e300).map_elements(lambda x: float(f"{x:.15g}"), pl.Float64)
        )
    with writing_table(tmp_path / f"t.{extension}", tmp_path) as writer:
        writer.add(table)
    back = open_table([tmp_path / f"t.{extension}"], ReadOptions(), Expectations({}, "infer"), tmp_path).first.as_typed
    assert back.columns == table.columns
    assert back.rows() == table.rows()


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_a_row_with_only_missing_values_is_not_lost(cli, extension):
    Path("t.csv").write_text("x\n2\n?\n4\n")
    cli("fit", "t.csv", "-o", "s.json")
    cli("transform", "s.json", "t.csv", "-o", f"scaled.{extension}")
    assert cli("inverse", "s.json", f"scaled.{extension}").out == "x\n2\nNA\n4\n"


def test_an_output_may_not_be_an_input(cli):
    Path("train.csv").write_text("x\n2\n4\n")
    Path("link.csv").symlink_to("train.csv")
    cli("fit", "train.csv", "-o", "s.json")
    for call in (
        ["scale", "train.csv", "-o", "."],
        ["fit", "link.csv", "-o", "train.csv"],
        ["transform", "s.json", "train.csv", "-o", "link.csv"],
    ):
        assert "is also an input" in cli(*call, status=2).err
    assert Path("train.csv").read_text() == "x\n2\n4\n"


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


@pytest.fixture
def earlier(cli, rng):
    """The outputs of an earlier run, and a new table that makes larger ones."""
    Path("old.csv").write_text("x\n2\n4\n8\n")
    cli("scale", "old.csv", "-o", "out")
    pl.DataFrame({"x": rng.normal(size=50_000)}).write_csv("t.csv")
    return contents("out")


def in_a_process(before, *arguments, **options):
    code = f"{before}\nfrom evenscale.cli.main import main\nmain()"
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], text=True, stderr=subprocess.PIPE, timeout=100, **options
    )


@posix_only
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
def test_a_signal_between_two_files_leaves_the_earlier_outputs(earlier, name, status):
    before = (
        "import os, signal, time, evenscale.scaling.saved as saved\n"
        f"saved.encode = lambda *_: (os.kill(os.getpid(), signal.{name}), time.sleep(20))"
    )
    done = in_a_process(before, "scale", "t.csv", "-o", "out")
    assert (done.returncode, done.stderr.strip()) == (status, "")
    assert contents("out") == earlier
    assert name == "SIGKILL" or len(list(Path("out").iterdir())) == 4


@posix_only
@pytest.mark.parametrize("output", ["train.csv", "t.parquet", "t.xlsx", "t.csv.gz"])
def test_a_full_disk_leaves_the_earlier_outputs(earlier, output):
    # A limit on file size makes a write fail part-way, as a full disk does.
    before = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))"
    done = in_a_process(before, "transform", "out/scaler.json", "t.csv", "-o", f"out/{output}")
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1
    assert "File too large" in done.stderr
    assert contents("out") == earlier


def test_a_bad_test_file_leaves_the_earlier_outputs(cli, earlier):
    Path("bad.csv").write_text("x\n2\noops\n")
    assert "bad.csv, row 2 (line 3)" in cli("scale", "t.csv", "--test", "bad.csv", "-o", "out", status=1).err
    assert contents("out") == earlier


@posix_only
@pytest.mark.parametrize("call", [["transform", "out/scaler.json", "t.csv"], ["explain", "out/scaler.json"]])
def test_a_closed_pipe_ends_quietly(earlier, call):
    reader, writer = os.pipe()
    os.close(reader)
    done = in_a_process("", *call, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    "cells",
    [
        ["192.168.100.101", "192.168.100.102"],
        ["555 123 456", "555 123 457"],
        ["1,2", "3,4"],
        ["9934567890123456781", "12"],
        ["05", "1234"],
    ],
)
@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_kept_text_that_resembles_numbers_stays_as_typed(cli, cells, output):
    pl.DataFrame({"x": [2.5, 4], "kept": cells}).write_csv("t.csv")
    cli("fit", "t.csv", "--keep", "kept", "-o", "s.json")
    cli("transform", "s.json", "t.csv", "-o", output)
    result = pl.read_csv(output, infer_schema=False) if output == "out.csv" else pl.read_parquet(output)
    assert result["kept"].to_list() == cells


def test_a_target_with_decimal_commas_gets_the_notation_of_the_output(cli):
    Path("t.csv").write_text("x;y\n2;1.200,50\n?;?\n4;3,5\n")
    cli("scale", "t.csv", "--target", "y", "--test-size", 0, "-o", "out")
    assert cli("inverse", "out/scaler.json", "out/train.csv").out == "x,y\n2,1200.50\nNA,\n4,3.5\n"


def test_bytes_cannot_be_json(cli):
    pl.DataFrame({"x": [2, 4], "raw": [b"a", b"b"]}).write_parquet("t.parquet")
    cli("fit", "t.parquet", "-o", "s.json")
    assert "'raw' holds bytes" in cli("transform", "s.json", "t.parquet", "-o", "out.jsonl", status=1).err
