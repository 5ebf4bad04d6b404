"""Files as people save them give the result of the clean file, or a message that names the cause."""

import gzip
import io
import json
import re
import sys
from datetime import date, time, timedelta
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from xopen import xopen

from evenscale.files import options

HEADER = ["town", "price", "area"]
ROWS = [["Zürich", "1200.5", "10"], ["NA", "-3400.25", "30"], ["São Paulo", "", "20"], ["Zürich", "1100000.75", "40"]]


def text(rows=(HEADER, *ROWS), separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def with_prices(*prices, separator=","):
    return text([HEADER, *([row[0], price, row[2]] for row, price in zip(ROWS, prices, strict=True))], separator)


CLEAN = text()
FORMS = {
    "semicolons": text(separator=";"),
    "tabs": text(separator="\t"),
    "pipes": text(separator="|"),
    "decimal commas": text(separator=";").replace(".", ","),
    "decimal commas and tabs": text(separator="\t").replace(".", ","),
    "quoted decimal commas": with_prices('"1200,5"', '"-3400,25"', "", '"1100000,75"'),
    "thousands": with_prices('"1,200.5"', '"-3,400.25"', "", '"1,100,000.75"'),
    "lakhs": with_prices('"1,200.5"', '"-3,400.25"', "", '"11,00,000.75"'),
    "thousands by points": with_prices("1.200,5", "-3.400,25", "", "1.100.000,75", separator=";"),
    "thousands by spaces": with_prices("1 200,5", "\u22123\u202f400,25", "", "1\u00a0100\u00a0000,75", separator=";"),
    "thousands by apostrophes": with_prices("1'200.5", "-3'400.25", "", "1'100'000.75"),
    "currency": with_prices('"$1,200.50"', '"($3,400.25)"', "", "$ 1100000.75"),
    "currency after": with_prices("1200,5 €", "-3400,25 €", "", "1100000,75 €", separator=";"),
    "percent": with_prices("1200.5%", "-3400.25%", "", "1100000.75%"),
    "exponents": with_prices("1.2005E3", "-3.40025e+3", "", "+1100000.75"),
    "all quoted": text([[f'"{cell}"' for cell in row] for row in (HEADER, *ROWS)]),
    "spaces around cells": text(separator=" , "),
    "space before quotes": text([[f'"{cell}"' for cell in row] for row in (HEADER, *ROWS)], ", "),
    "accents apart": CLEAN.replace("ü", "u\u0308", 1),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": text(separator="\t", end="\r\n").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "utf-16 big end first": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "crlf": text(end="\r\n"),
    "cr": text(end="\r"),
    "mixed line ends": CLEAN.replace("10\n", "10\r").replace("30\n", "30\r\n"),
    "no last line end": CLEAN.rstrip(),
    "titles": "Prices, by town\nmade up\n\n" + CLEAN,
    "titles padded by a spreadsheet": "Prices,,\nYear,2024,\n,,\n" + CLEAN,
    "a title as wide as the table": "Prices, by town, 2024\n\n" + CLEAN,
    "tabs, and more commas than tabs": with_prices("1,200.5", "-3,400.25", "", "1,100,000.75", separator="\t"),
    "an accountant's format": with_prices('" $ 1,200.50 "', '" $ (3,400.25)"', "", '" $ 1,100,000.75 "'),
    "currency in letters": with_prices("CHF 1200.5", "CHF -3400.25", "", "CHF 1100000.75"),
    "reais": with_prices("R$ 1.200,5", "-R$ 3.400,25", "", "R$ 1.100.000,75", separator=";"),
    "separator line": "sep=;\n" + text(separator=";"),
    "empty rows": "\n" + CLEAN.replace("10\n", "10\n\n,,\n  \n") + "\n,,\n",
    "empty columns": text(end=",,\n"),
    "separator after the rows only": text([HEADER]) + text(ROWS, end=",\n"),
    "separator after the header only": text([HEADER], end=",\n") + text(ROWS),
    **{
        f"missing as {mark!r}": CLEAN.replace(",,", f",{mark},")
        for mark in ("?", "NA", "n/a", "#N/A", "null", " ", "NaN", '""')
    },
    "compressed but not so named": gzip.compress(CLEAN.encode()),
}


def write(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


@pytest.fixture
def scaled(cli):
    """Fit and transform the same files, and give the CSV that comes out."""

    def run(*arguments):
        cli("fit", *arguments, "--method", "minmax", "-o", "scaler.json")
        return cli("transform", "scaler.json", *arguments).out

    return run


EXPECTED = (
    "town_NA,town_São Paulo,town_Zürich,price,area\n"
    f"0,0,1,{4600.75 / 1103401},0.0\n1,0,0,0.0,{2 / 3}\n0,1,0,,{1 / 3}\n0,0,1,1.0,1.0\n"
)


@pytest.mark.parametrize("content", [CLEAN, *FORMS.values()], ids=["clean", *FORMS])
def test_each_form_gives_the_clean_result(scaled, content):
    assert scaled(write("table.csv", content)) == EXPECTED


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compressed_in_and_out(cli, scaled, suffix):
    with xopen(f"table.csv.{suffix}", "wb", threads=0) as file:
        file.write(CLEAN.encode())
    assert scaled(f"table.csv.{suffix}") == EXPECTED
    cli("transform", "scaler.json", f"table.csv.{suffix}", "-o", f"out.csv.{suffix}")
    with xopen(f"out.csv.{suffix}", "rb", threads=0) as file:
        assert file.read().decode() == EXPECTED


@pytest.mark.parametrize(
    "writer",
    ["write_parquet", "write_ipc", "write_ipc_stream", "write_ndjson", "write_json", "write_excel", "write_csv"],
)
def test_every_format_from_a_file_and_from_standard_input(cli, scaled, monkeypatch, writer):
    with Path("table").open("wb") as file:
        getattr(pl.read_csv(CLEAN.encode()), writer)(file)
    assert scaled("table") == EXPECTED
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("table").read_bytes())))
    assert cli("transform", "scaler.json", "-").out == EXPECTED


def test_json_lines_as_python_writes_them(scaled):
    lines = [json.dumps({"town": town, "price": float(price or "nan"), "area": area}) for town, price, area in ROWS]
    assert scaled(write("table.jsonl", "\r\n".join(lines))) == EXPECTED


def test_several_files_and_patterns_are_one_table(scaled):
    write("part[1].csv", text([HEADER, *ROWS[:2]]))
    write("part2.csv", text([[" AREA", "Price ", "town"], ROWS[2][::-1]], ";"))
    write("part3.csv", text(ROWS[3:]))
    assert scaled("part[1].csv", "part?.csv") == EXPECTED


def test_a_later_file_may_differ_in_order_case_and_spaces(cli, scaled):
    scaled(write("table.csv", CLEAN))
    later = write("later.csv", "Area ,note,PRICE,Town\n20,hi,-3400.25,NA\n")
    assert cli("transform", "scaler.json", later).out.splitlines()[1] == f"{1 / 3},hi,0.0,1,0,0"


def test_no_header(cli, scaled):
    assert scaled(write("bare.csv", text(ROWS))) == EXPECTED.replace("town", "column_1").replace(
        "price,area", "column_2,column_3"
    )
    scaled(write("table.csv", CLEAN))
    assert cli("transform", "scaler.json", "bare.csv").out == EXPECTED


def test_repeated_and_blank_names(scaled):
    assert (
        scaled(write("t.csv", ",a,a,a_2\n0,2,4,6\n1,3,5,7\n")) == "unnamed_1,a,a_3,a_2\n0,0.0,0.0,0.0\n1,1.0,1.0,1.0\n"
    )


def test_quotes_and_line_breaks_in_text(cli):
    content = 'x,note\n2,5 ft 10" tall\n3,"said ""hi"",\nthen left"\n4,6" nail\n'
    cli("scale", write("t.csv", content), "--keep", "note", "--test-size", 0, "-o", "out")
    assert pl.read_csv("out/train.csv")["note"].to_list() == ['5 ft 10" tall', 'said "hi",\nthen left', '6" nail']


def test_other_code_pages(cli, scaled):
    content = "город,цена\nМосква и область,2\nНижний Новгород,4\nКазань,3\n"  # noqa: RUF001
    assert "город_Казань" in scaled(write("t.csv", content.encode("cp1251")))
    assert "a_Łódź" in scaled(write("t.csv", "a,b\nŁódź,2\nx,4\ny,3\n".encode("cp1250")), "--encoding", "cp1250")


@pytest.mark.parametrize(
    ("content", "cause", "option", "least"),
    [
        ('a,b\n"1,234",5\n"2,500",6\n', r"'1,234' could have a decimal mark or a thousands", ["--decimal", "."], 1234),
        ("a;b\n1,234;5\n2,500;6\n", "--decimal", ["--decimal", ","], 1.234),
        ("a;b\n1.234;5\n2.500;6\n", "--decimal", ["--decimal", ","], 1234),
        ('a,b\n1.234,"5,5"\n2.500,"6,5"\n', "--decimal", ["--decimal", ".", "--text", "b"], 1.234),
        ("2019,2020\n5,6\n7,9\n", "header or data. Set --header or --no-header", ["--header"], 5),
        ("2019,2020\n5,6\n7,9\n", "--no-header", ["--no-header"], 5),
        ("0,1,2\n5.5,6,3\n7,9,4\n", "--header", ["--header"], 5.5),
        ("x\n1,5\n2,5\n", "--separator", ["--separator", ";"], 1.5),
        ("a,b\n2,x\n4,y\n6,z\n12,Total\n", "--footer-rows 1", ["--footer-rows", 1], 2),
        ("a,b\n2,5\n4,6\nmade up\n", r"line 4 has 1 cells \('made up'\)", ["--footer-rows", 1], 2),
        (
            "a,b\n2,5\n4,6\n8,3\nn.d.,7\n",
            r"row 4 \(line 5\), column 'a': 'n.d.' is not a number",
            ["--missing", "n.d."],
            2,
        ),
        ("by,me\na,b\n2,5\n4,6\n8,3\n", "'a' is not a number", ["--skip-rows", 1], 2),
    ],
)
def test_doubt_is_named_with_the_option_that_settles_it(cli, content, cause, option, least):
    assert re.search(cause, cli("fit", write("t.csv", content), "-o", "s.json", status=1).err)
    cli("fit", "t.csv", *option, "--method", "minmax", "-o", "s.json")
    assert json.loads(Path("s.json").read_text())["plan"]["columns"][0]["steps"][0]["center"] == pytest.approx(least)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ("\n \n", "it is empty"),
        ("a,b\n", "a header but no rows"),
        ("day\n2024-01-05\n2024-01-06\n", "no numeric column"),
        ("a,b\n2,5\n3,6,7\n4,8\n", "line 3 has 3 cells"),
        ("a,b,c\n2,5,1\n3,6\n4,8,2\n", "line 3 has 2 cells"),
        ('a,b\n2,"open\n3,x\n', "quotes"),
        ("a\n$5\n$6\n€7\n", "row 3 .* differs in its unit"),
        ("a\n5%\n6%\n0.07\n", "row 3 .* differs in its unit"),
        ("a;b\n1,5;2\n2,5;3\n3.5;4\n", "'3.5' is not a number"),
        ("a,b\n2,5\n\n3,inf\n", r"row 2 \(line 4\), column 'b': the value is inf"),
        ("a,b\n2,#DIV/0!\n3,#DIV/0!\n4,7\n", "'#DIV/0!' is not a number"),
        ('{"a": 1}\n{"a": \n', "line 2 is not one JSON object"),
        (b"PAR1\x15" + bytes(40), "damaged"),
        (b"PK\x03\x04" + bytes(40), "not a workbook"),
        (gzip.compress(CLEAN.encode())[:-12], "cannot be unpacked"),
        (bytes(range(256)) * 4, "not text"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_cannot_be_read_is_named(cli, content, cause):
    assert re.search(cause, cli("fit", write("t.csv", content), "-o", "s.json", status=1).err)
    assert not Path("s.json").exists()


def test_limits(cli):
    wide = ",".join(["c"] * (options.MOST_COLUMNS + 1)) + "\n"
    assert "the limit is 50000" in cli("fit", write("t.csv", wide * 2), "-o", "s.json", status=1).err
    endless = b"x" * (options.MOST_LINE_BYTES + 1)
    for content in (endless, gzip.compress(endless, 1), b"a,b\n" + b"2,x\n3,y\n" * 500 + b"4," + endless):
        assert "longer than the limit" in cli("fit", write("t.csv", content), "-o", "s.json", status=1).err


LONG = "n,x,code\n" + "".join(f"{row},{row / 8},0{row % 7}\n" for row in range(2, 90_002))


@pytest.mark.parametrize(
    ("last_line", "x"),
    [
        ("1,?,01", None),
        ("1.5,8,01", 8),
        ('1,"1,000.5",01', 1000.5),
        ("1, 8 ,01", 8),
        ("1,8,é".encode("cp1252"), 8),
        ("\n1,8,", 8),
    ],
)
def test_a_long_file_that_changes_near_its_end(cli, last_line, x):
    write("t.csv", LONG.encode() + (last_line if isinstance(last_line, bytes) else last_line.encode()))
    cli("scale", "t.csv", "--method", "minmax(bounds=(0,1))", "--keep", "code", "--test-size", 0, "-o", "out")
    result = pl.read_csv("out/train.csv", schema_overrides={"code": pl.String})
    assert (len(result), result["x"][-1], result["code"][0]) == (90_001, x, "02")


@pytest.mark.parametrize(
    ("last_line", "cause"),
    [("1,oops,01", "row 90001 (line 90002), column 'x': 'oops'"), ("1,8", "line 90002 has 2 cells")],
)
def test_a_bad_cell_near_the_end_of_a_long_file_is_named(cli, last_line, cause):
    assert cause in cli("fit", write("t.csv", LONG + last_line), "-o", "s.json", status=1).err


def test_a_declared_code_is_remembered(cli):
    cli(
        "fit",
        write("t.csv", "a;b\n2,5;x\n-200,0;?!\n4,5;y\n"),
        "--missing=-200",
        "--missing=?!",
        "--method",
        "minmax",
        "-o",
        "s.json",
    )
    assert (
        cli("transform", "s.json", write("u.csv", "a,b,c\n-200,y,-200\n?!,?!,2\n3.5,x,3\n")).out
        == "a,b,c\n,1,-200\n,,2\n0.5,0,3\n"
    )


def test_a_workbook_as_people_keep_it(cli):
    book = openpyxl.Workbook()
    book.active.append(["Made-up readings"])
    sheet = book.create_sheet("data")
    for row in (
        ["Readings"],
        [],
        [None, "day", "hour", "code", "tiny", "mixed"],
        [None, date(2024, 1, 5), time(18), "007", 1.23456789012345e-12, 1.234],
        [],
        [None, date(2024, 1, 6), time(19), "010", 2.5e-12, "n/a"],
        [None, date(2024, 1, 7), None, "011", 1.234, "2.5"],
    ):
        sheet.append(row)
    book.save("book.xlsx")
    assert "'data'" in cli("fit", "book.xlsx", "--method", "none", "--keep", "code", "-o", "s.json").err
    cli("transform", "s.json", "book.xlsx", "--sheet", "data", "-o", "out.parquet")
    assert pl.read_parquet("out.parquet").rows() == [
        (date(2024, 1, 5), time(18), "007", 1.23456789012345e-12, 1.234),
        (date(2024, 1, 6), time(19), "010", 2.5e-12, None),
        (date(2024, 1, 7), None, "011", 1.234, 2.5),
    ]
    assert "Did you mean 'data'" in cli("fit", "book.xlsx", "--sheet", "dta", "-o", "s.json", status=2).err


def test_a_kept_column_of_nothing_but_na_is_not_taken_for_missing(cli):
    cli("fit", write("t.csv", "x,country\n2,NA\n4,IE\n"), "--keep", "country", "-o", "s.json")
    assert cli("transform", "s.json", write("u.csv", "x,country\n3,NA\n")).out == "x,country\n0.0,NA\n"


def test_a_comma_among_dollars_marks_thousands(scaled):
    assert scaled(write("t.csv", 'a\n"$1,200"\n$200\n$700\n')) == "a\n1.0\n0.0\n0.5\n"


def learned(cli, *arguments):
    """Each numeric column's name, least value and range, and the number of rows."""
    cli("fit", *arguments, "--method", "minmax", "-o", "s.json")
    plan = json.loads(Path("s.json").read_text())["plan"]
    numbers = [column for column in plan["columns"] if column["kind"] == "number"]
    return {column["name"]: (column["steps"][0]["center"], column["steps"][0]["scale"]) for column in numbers}, plan[
        "rows"
    ]


@pytest.mark.parametrize(
    ("content", "extra", "expected"),
    [
        ("v\tname\n" + "".join(f"{n}\tSt {n}, Town, CA\n" for n in range(60)), [], ({"v": (0, 59)}, 60)),
        ("1,234,567\t2,345,000\n1,234,568\t2,345,002\n", [], ({"column_1": (1234567, 1), "column_2": (2345000, 2)}, 2)),
        ("x,tags\n2,a;b;c\n4,c;d;e\n", [], ({"x": (2, 2)}, 2)),
        ("x\n0,5\n2,5\n", ["--decimal", ","], ({"x": (0.5, 2)}, 2)),
        ("red,NA\nblue,3\nred,5\n", [], ({"column_2": (3, 2)}, 3)),
        ("M,9\n2,3\n4,6\n", ["--missing", "M"], ({"column_1": (2, 2), "column_2": (3, 6)}, 3)),
        ("Exported Monday, March 3, 2025\nv,a,b,c\n2,x,x,x\n4,y,y,y\n", [], ({"v": (2, 2)}, 2)),
        ("v\n" + "".join(f"{n}\n" for n in range(90, 130)) + "05\n", [], ({"v": (5, 124)}, 41)),
    ],
    ids=lambda value: repr(value)[:25],
)
def test_files_that_invite_a_misreading(cli, content, extra, expected):
    assert learned(cli, write("t.csv", content), *extra) == expected


@pytest.mark.parametrize(
    "content", ["a,?\nb,3\nc,4\n", "sample,412,443,555\n" + "".join(f"s{n},0.{n},0.2,0.{n}5\n" for n in range(9))]
)
def test_a_doubtful_first_row_is_never_guessed(cli, content):
    assert "--header" in cli("fit", write("t.csv", content), "-o", "s.json", status=1).err


def test_several_files_are_read_as_their_concatenation_would_be(cli):
    write("1.tsv", "a\tb\n1.234\t3\n4\t5\n")
    assert learned(cli, "1.tsv", write("2.tsv", "a\tb\n1,5\t1\n"))[0]["a"] == (1.5, 1232.5)
    assert learned(cli, write("3.csv", "a,b\n0.5,1\n"), "2.tsv")[0]["a"] == (0.5, 1)
    for bad in (write("4.tsv", "a\tb\n7\t1\n8\t1\noops\t2\n"), write("4.csv", "a,b\n7,1\n8,1\noops,2\n")):
        assert f"{bad}, row 3 (line 4), column 'a': 'oops'" in cli("fit", "1.tsv", bad, "-o", "s.json", status=1).err


def test_spaced_json_is_recognised(cli):
    assert learned(cli, write("piped", '{ "a": 2, "b": 2 }\n{ "a": 4, "b": 3 }\n')) == ({"a": (2, 2), "b": (2, 1)}, 2)


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("book.xlsx")
    return "book.xlsx"


def test_a_stored_number_has_no_notation(cli):
    book = workbook(["a", "b"], [1.234, 2.125], [2.234, "NA"], [2.125, 4.125], ["1,5", 3.125])
    assert "'1,5' is not a number" in cli("fit", book, "-o", "s.json", status=1).err
    assert learned(cli, book, "--decimal", ",")[0] == {"a": (1.234, 1), "b": (2.125, 2)}


def test_a_workbooks_other_types_pass_through(cli):
    rows = [[2, True, timedelta(hours=30), date(2024, 1, 5)], [4, False, timedelta(hours=1), "n/a"]]
    cli("fit", workbook(["x", "on", "took", "day"], *rows), "--method", "minmax", "-o", "s.json")
    cli("transform", "s.json", "book.xlsx", "-o", "out.parquet")
    assert pl.read_parquet("out.parquet").rows() == [(0, *rows[0][1:]), (1, *rows[1][1:3], None)]


def test_a_column_that_the_first_file_leaves_empty_is_settled_by_the_next(cli):
    files = write("1.csv", "a,b\n,2\n,3\n"), write("2.tsv", "a\tb\n5\t2\n7\t3\n"), write("3.csv", "a,b\noops,2\n")
    assert "3.csv, row 1 (line 2), column 'a': 'oops'" in cli("fit", *files, "-o", "s.json", status=1).err


def test_an_unused_order_by_does_not_let_a_bad_cell_pass(cli):
    write("t.csv", "a,b\n2,5\n4,6\n8,3\noops,7\n")
    assert (
        "'oops' is not a number"
        in cli("scale", "t.csv", "--order-by", "a", "--test-size", 0, "-o", "out", status=1).err
    )
