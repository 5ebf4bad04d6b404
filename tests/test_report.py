"""The report, read back as HTML and opened in a browser."""

import html
import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import evenscale as es
from evenscale import methods
from evenscale.methods.registry import BY_NAME
from evenscale.page import plan_table, report_page
from evenscale.plot.sample import MOST_ROWS
from evenscale.redundancy.plans import without_redundant
from evenscale.tables.wrap import as_table

PICTURES = runpy.run_path(Path(__file__).parents[1] / "examples" / "make_pictures.py")
HOSTILE = ['<b>"bold"</b>', "$x^{$", "</style><script>alert(1)</script>", "{{ 7 * 7 }}"]
# Text that overlaps other text, or leaves the page or its own card, in a frame of each width.
MEASURE = """<script>
function faults(frame) {
  const page = frame.contentDocument, walker = page.createTreeWalker(page.body, NodeFilter.SHOW_TEXT);
  const boxes = [], found = [];
  page.querySelectorAll("details").forEach(part => part.open = true);
  while (walker.nextNode()) {
    const node = walker.currentNode, range = page.createRange();
    const room = (node.parentElement.closest("article") || page.body).getBoundingClientRect();
    range.selectNodeContents(node);
    const clipped = getComputedStyle(node.parentElement).overflowX == "hidden";
    for (const box of node.data.trim() ? (clipped ? node.parentElement : range).getClientRects() : []) {
      const hits = old => Math.min(old.right, box.right) - Math.max(old.left, box.left) > 1
        && Math.min(old.bottom, box.bottom) - Math.max(old.top, box.top) > 3;
      if (box.left < room.left || box.right > room.right || boxes.some(hits)) found.push(node.data);
      boxes.push(box);
    }
  }
  return {found, measured: boxes.length > 200, scrolls: page.documentElement.scrollWidth > frame.clientWidth};
}
onload = () => document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(faults));
</script>"""


@pytest.fixture
def written(tmp_path):
    def write(data, test=None, method="standard", **settings):
        scaler = es.Scaler(method, **settings).fit(data)
        return es.report(scaler, data, tmp_path / "report.html", test).read_text("utf-8")

    return write


@pytest.fixture
def odd(people):
    rows = np.arange(60)
    return people.assign(
        same=7.0,
        empty=np.nan,
        huge=np.linspace(-1e303, 1e303, 60),
        vast=np.linspace(-1, 1, 60) * 1.7e308,
        tiny=rows * 1e-300,
        stamp=rows % 7 + (1 << 62),
        wait=pd.to_timedelta(rows, "min"),
        zeros=np.maximum(rows - 50.0, 0),
        lists=[[1]] * 60,
        yes=rows % 3 == 0,
        **{"W" * 90: rows**2.0, HOSTILE[0]: np.resize([*HOSTILE, "M" * 70], 60)},
    )


def words(page, section):
    markup = re.search(rf'<(section|article) id="{section}">(.*?)</\1>', page, re.DOTALL)[2]
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", markup)).split())


def test_what_was_done_and_each_columns_numbers(people, written):
    page = written(people, keep="remark")
    assert re.findall('<section id="(.*?)"', page) == ["done", "attention", "columns", "distances", "features"]
    assert "60 training rows. Columns: 8 in, 10 out. 4 left unchanged 2 scaled by standard" in words(page, "done")
    age, scaled = people.age, (people.age - people.age.mean()) / people.age.std(ddof=0)
    card = words(page, "column-1")
    assert f"Before, median {age.quantile(0.5, 'lower')} {age.min()} {age.max()}" in card
    assert f"{scaled.min():.3g} {scaled.max():.3g}" in card
    assert es.Scaler("standard").fit(people).explain()["age"].reason in card
    assert "Cork 25% Oslo 25% Rome 25% (missing) 25%" in words(page, "column-5")
    assert "age <0.1% 44.4% member <0.1% 11.1%" in words(page, "distances")  # Variances of 1, 1 and 1/4.


def test_what_needs_attention(rng, written):
    train, test = (pd.DataFrame(rng.normal(50, 5, (400, 4)), columns=["fine", "coded", "gaps", "far"]) for _ in "ab")
    assert "Nothing was found" in words(written(train, test), "attention")
    train.loc[:19, "coded"], train.loc[:39, "gaps"], train.loc[0, "far"] = -200, np.nan, 1e6
    attention = words(written(train.assign(same=1.5), test.assign(same=1.5, far=test.far + 20)), "attention")
    for finding in ("coded : -200 in 20 of 400", "gaps : 10% missing", "far : reaches 20", "same : one value"):
        assert finding in attention
    assert re.search("test rows differ.* far : ", attention)
    assert "fine" not in attention
    assert not re.search("coded|gaps", words(written(train, missing=-200, impute="mean"), "attention"))


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("rows", [1, 60])
def test_odd_columns_are_all_shown(odd, written, container, rows):
    chosen = {"joined": "standard", "wait": "minmax", "zeros": methods.Bins(4, encode="onehot", ties="jitter")}
    page = written(container(odd[:rows]), container(odd[-2:]), columns=chosen, by="sex", keep="vast")
    assert page.count('<article id="column-') == odd.shape[1]
    assert "2024-01-01" in words(page, "column-6")
    assert not re.search(r"\b(nan|inf)\b", page)


def test_a_value_that_cannot_be_scaled_spoils_only_its_own_chart(people, written):
    page = written(people, people.assign(income=-people.income, city="Bern"), "log")
    assert "income : test rows. Row 0: " in words(page, "attention")
    assert "Bern 0% 100%" in words(page, "test")


def test_users_text_stays_text_and_nothing_is_fetched(rng, written):
    frame = pd.DataFrame(rng.normal(size=(50, 1)) + rng.normal(0, 0.1, (50, 4)), columns=HOSTILE)
    frame = frame.assign(**{"bell\a": np.resize(HOSTILE, 50)})
    for page in (written(frame, frame), plan_table(es.Scaler().fit(frame).plan_)):
        assert all(name in html.unescape(page) for name in [*HOSTILE, r"bell\x07"])
        assert not re.search(r'<b>"|<script|src=|url\(|href="[^#]|\a', page)


def test_dropped_columns_and_true_counts(people):
    people = people.assign(months=people.age.where(people.index > 0) * 12)
    found = es.FeatureMap().fit(people).map_
    plan = without_redundant(es.Scaler().fit(people).plan_, found)
    page = report_page(plan, as_table(people), as_table(people[:9]), train_rows=10**6, test_rows=500, redundancy=found)
    assert re.search("sample of 60 of 1,000,000 rows.* 1 dropped as redundant", words(page, "done"))
    assert "age months +1.00" in words(page, "features")
    assert "sample of 9 of the 500" in words(page, "test")
    assert "drops none" not in page


def test_a_long_table_is_sampled_alike_and_its_counts_stay_exact(rng, written):
    frame = pd.DataFrame({"x": rng.normal(size=20 * MOST_ROWS), "rare": 0.0})
    frame.loc[3], frame.loc[4] = np.nan, 1
    page = written(frame)
    assert page == written(frame)
    assert f"sample of {MOST_ROWS:,} of" in page
    assert "x : <0.1% missing" in words(page, "attention")
    assert "one value" not in page


def test_500_columns_are_folded(rng, written):
    values = np.repeat(rng.normal(size=(80, 50)), 10, axis=1) + rng.normal(0, 0.2, (80, 500))
    page = written(values, values)
    assert (page.count('<article id="column-'), page.count('<details class="batch">')) == (500, 11)
    assert "keeps 50 of 500" in page
    assert len(page) < 1.5e6


def test_errors_leave_no_file(people, tmp_path):
    scaler, path = es.Scaler().fit(people), tmp_path / "report.html"
    for arguments, message in [
        ((es.Scaler(), people), "fitted evenscale.Scaler"),
        ((scaler, people.drop(columns="age")), "lacks 'age'"),
        ((scaler, people[:0]), "no rows"),
    ]:
        with pytest.raises(es.EvenscaleError, match=message):
            es.report(*arguments, path)
    assert not path.exists()


def test_the_page_loads_no_heavy_library():
    code = """
import sys, polars as pl
from evenscale.page import report_page
from evenscale.redundancy.plans import plain_plan
from evenscale.tables.wrap import as_table
table = as_table(pl.DataFrame({"a": [1.0, 2, 4], "b": [2.0, 4, 7]}))
assert "keeps 1 of 2" in report_page(plain_plan(table), table, table)
print(sys.modules.keys() & {"sklearn", "pandas", "matplotlib", "networkx", "scipy.optimize"})
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"


@pytest.mark.skipif(PICTURES["BROWSER"] is None, reason="there is no chromium or google-chrome on the PATH")
def test_in_a_browser_no_text_overlaps_or_overflows(odd, written, tmp_path):
    page = html.escape(written(odd, odd[-20:], columns={"joined": "standard"}, keep="vast"))
    frames = "".join(f'<iframe width="{width}" srcdoc="{page}"></iframe>' for width in (320, 1280))
    (tmp_path / "frames.html").write_text(f'<meta charset="utf-8">{MEASURE}{frames}', "utf-8")
    result = re.search("<body>(.*)</body>", PICTURES["browse"](tmp_path / "frames.html", "--dump-dom"))[1]
    assert json.loads(html.unescape(result)) == [{"found": [], "measured": True, "scrolls": False}] * 2


@pytest.mark.parametrize("method", sorted(set(BY_NAME) - {"onehot", "tuned"}))
def test_every_method_is_saved_by_group_and_reported(method, people, tmp_path):
    scaler = es.Scaler(method, by="sex").fit(people)
    scaler.save(tmp_path / "scaler.json")
    loaded = es.load(tmp_path / "scaler.json")
    assert loaded.transform(people).equals(scaler.transform(people))
    page = es.report(loaded, people, tmp_path / "report.html").read_text("utf-8")
    assert loaded.explain()["income"].method in page
    assert "cannot be used" not in page
